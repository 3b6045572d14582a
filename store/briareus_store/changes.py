"""Whether the database has changed, where that can be known without waiting."""

import sqlite3

from briareus_store.database import Database


class Changes:
    """For use by one thread at a time."""

    def __init__(self, database: Database) -> None:
        url, self._connection = database.engine.url, None
        if url.get_backend_name() == "sqlite":
            self._connection = sqlite3.connect(str(url.database), timeout=0, check_same_thread=False)

    def stamp(self) -> int | None:
        """Differs from the last if any process has committed since. None if there is no telling, as on PostgreSQL."""
        try:
            return self._connection.execute("PRAGMA data_version").fetchone()[0] if self._connection else None
        except sqlite3.Error:
            return None

    def close(self) -> None:
        if self._connection:
            self._connection.close()
