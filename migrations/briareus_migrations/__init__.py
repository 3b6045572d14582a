"""The database's schema versions, and the way to the newest."""

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection

from briareus_store.database import Database


def config(connection: Connection | None = None) -> Config:
    settings = Config(attributes={"connection": connection})
    settings.set_main_option("script_location", "briareus_migrations:.")
    return settings


def upgrade(database: Database) -> None:
    with database.write() as connection:
        command.upgrade(config(connection), "head")


def is_current(connection: Connection) -> bool:
    newest = ScriptDirectory.from_config(config()).get_current_head()
    return MigrationContext.configure(connection).get_current_revision() == newest
