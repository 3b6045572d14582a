"""The database's schema versions, and the way to the newest."""

from functools import cache

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection

from briareus_store.database import Database, take_turn
from briareus_store.errors import NotMigrated, Unavailable


def config(connection: Connection | None = None) -> Config:
    settings = Config(attributes={"connection": connection})
    settings.set_main_option("script_location", "briareus_migrations:.")
    return settings


def upgrade(database: Database) -> None:
    """In one transaction, under a lock, so that any number may run at once."""
    with database.write() as connection:
        take_turn(connection, "migrations")
        if not _is_current(connection):
            command.upgrade(config(connection), "head")


def require_current(connection: Connection) -> None:
    if not _is_current(connection):
        raise NotMigrated


def _is_current(connection: Connection) -> bool:
    revision = MigrationContext.configure(connection).get_current_revision()
    if revision is not None and revision not in _revisions():
        raise Unavailable("The database was migrated by a newer Briareus; upgrade this one.")
    return revision == _revisions()[0]


@cache
def _revisions() -> list[str]:
    """Newest first."""
    return [script.revision for script in ScriptDirectory.from_config(config()).walk_revisions()]
