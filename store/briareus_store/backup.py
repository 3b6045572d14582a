"""A copy of the embedded database, safe to take while the service runs."""

import sqlite3
from contextlib import closing
from pathlib import Path

from briareus.errors import InvalidOptions
from briareus_store.database import SQLITE_FILE
from briareus_store.settings import Settings


def back_up(settings: Settings, folder: Path) -> None:
    """The new folder is a data folder in its own right."""
    source = settings.data_dir / SQLITE_FILE
    if not settings.embedded:
        raise InvalidOptions("This command copies the embedded database; for PostgreSQL, use pg_dump.")
    if not source.exists():
        raise InvalidOptions(f"There is no database in {settings.data_dir}; name its folder with --data-dir.")
    try:
        folder.mkdir(mode=0o700, parents=True)
        # Under another name until it is whole, so that a backup cut short cannot pass for one.
        partial = folder / "partial"
        with closing(sqlite3.connect(source)) as connection:
            connection.execute("VACUUM INTO ?", [str(partial)])
        partial.rename(folder / SQLITE_FILE)
    except (OSError, sqlite3.OperationalError) as error:
        raise InvalidOptions(f"Cannot write the backup ({error}); name a new folder on a disk with room.") from None
