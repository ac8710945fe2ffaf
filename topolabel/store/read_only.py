"""A database that is only read: it is never made, migrated or written."""

import os
import sqlite3
import threading
from pathlib import Path

from topolabel.base.errors import InputError
from topolabel.store.database import MIGRATIONS, Database


class ReadOnlyDatabase(Database):
    def __init__(self, path: str) -> None:
        """One of an older format is migrated in memory."""
        self.path = path
        self._lock = threading.Lock()
        if not os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises where a parent cannot be searched)
            raise InputError("no such database; `attribute --db` and `serve` make one", path)
        try:
            self._connection = _connect(Path(path).resolve())
            (self.stored_format,) = self._connection.execute("PRAGMA user_version").fetchone()
            if self.stored_format < len(MIGRATIONS):
                copy = sqlite3.connect(":memory:", isolation_level=None)
                self._connection.backup(copy)
                self._connection.close()
                self._connection = copy
            else:
                self._connection.execute("PRAGMA query_only = ON")
            self._connection.row_factory = sqlite3.Row
            self._migrate()
        except sqlite3.Error as error:
            raise InputError(f"cannot use it as a database: {error}", path) from None

    def close(self) -> None:
        self._connection.close()


def _connect(file: Path) -> sqlite3.Connection:
    """A reader that may not write would leave SQLite's side files behind as its own, and lock the writer out."""
    may_write = os.access(file, os.W_OK) and os.access(file.parent, os.W_OK)
    is_in_use = Path(f"{file}-wal").exists()
    mode = "mode=rw" if may_write else "mode=ro" if is_in_use else "immutable=1"
    return sqlite3.connect(f"{file.as_uri()}?{mode}", uri=True, timeout=30, isolation_level=None)
