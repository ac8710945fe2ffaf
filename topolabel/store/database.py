"""The SQLite file behind `--db`: sessions, verdicts, burn-ins, the quarantine's journal and unsent messages."""

import contextlib
import sqlite3
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, TypeVar

from topolabel.base.errors import InputError, SourceError, WriteError

Record = TypeVar("Record")

_APPLICATION_ID = 0x746F706F
# A small check can succeed on a file that is damaged or nearly full, so these count against it for a while.
_FAULTS_OF_THE_FILE = ("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_FULL", "SQLITE_IOERR")
_FAULT_LIFE = 60  # seconds
# A database of format N has had the first N of these. A released one is never edited; a change is a new one.
MIGRATIONS = [
    (
        "CREATE TABLE sessions (id TEXT PRIMARY KEY, workload TEXT NOT NULL, touched REAL NOT NULL)",
        "CREATE TABLE observations (id INTEGER PRIMARY KEY AUTOINCREMENT, session TEXT NOT NULL REFERENCES sessions "
        "ON DELETE CASCADE, digest TEXT NOT NULL, source TEXT NOT NULL, size INTEGER NOT NULL, entries TEXT NOT NULL, "
        "UNIQUE (session, digest))",
        "CREATE TABLE sightings (execution TEXT NOT NULL, job TEXT NOT NULL, user TEXT, time REAL NOT NULL, "
        "role TEXT NOT NULL, rule TEXT, node TEXT, gpu TEXT, link INTEGER, driver TEXT)",
        "CREATE INDEX sightings_by_execution ON sightings (execution)",
    ),
    (
        *(
            f"CREATE INDEX sightings_by_{column} ON sightings ({column})"
            for column in ("time", "node", "job", "driver")
        ),
        "CREATE TABLE verdicts (key TEXT PRIMARY KEY, id TEXT NOT NULL, state TEXT NOT NULL, user TEXT, start REAL, "
        "end REAL, node_count INTEGER NOT NULL, terminal_state TEXT NOT NULL, sub_domain TEXT NOT NULL, "
        "summary TEXT NOT NULL, time REAL NOT NULL, stored REAL NOT NULL, data TEXT NOT NULL)",
        *(f"CREATE INDEX verdicts_by_{column} ON verdicts ({column})" for column in ("time", "stored")),
        "CREATE TABLE faults (key TEXT NOT NULL REFERENCES verdicts ON DELETE CASCADE, job TEXT NOT NULL, "
        "job_start REAL, time REAL NOT NULL, part TEXT NOT NULL, kind TEXT NOT NULL, cause TEXT NOT NULL, "
        "confidence TEXT NOT NULL, rule TEXT NOT NULL, action TEXT NOT NULL, node TEXT, gpu TEXT, link INTEGER, "
        "domain TEXT, gpu_uuid TEXT, evidence TEXT)",
        "CREATE INDEX faults_by_key ON faults (key)",
        "CREATE TABLE journal (time REAL NOT NULL, scheduler TEXT NOT NULL, action TEXT NOT NULL, node TEXT NOT NULL, "
        "reason TEXT NOT NULL, evidence TEXT NOT NULL, fault_time REAL, is_done INTEGER NOT NULL)",
        "CREATE TABLE notices (cause TEXT PRIMARY KEY, seen REAL NOT NULL, body TEXT NOT NULL, "
        "attempts INTEGER NOT NULL, due REAL)",
    ),
    (
        "CREATE TABLE burn_in_runs (id TEXT PRIMARY KEY, recipe TEXT NOT NULL, workload TEXT NOT NULL, "
        "subjects TEXT NOT NULL, started REAL NOT NULL, ended REAL, rounds INTEGER)",
        "CREATE TABLE burn_in_tests (run TEXT NOT NULL REFERENCES burn_in_runs ON DELETE CASCADE, "
        "round INTEGER NOT NULL, number INTEGER NOT NULL, trial TEXT NOT NULL, outcome TEXT, "
        "PRIMARY KEY (run, round, number))",
        "CREATE TABLE burn_in_yardsticks (workload TEXT NOT NULL, likeness TEXT NOT NULL, speed REAL NOT NULL, "
        "tests INTEGER NOT NULL, time REAL NOT NULL)",
        "CREATE TABLE burn_in_nodes (node TEXT NOT NULL, result TEXT NOT NULL, reason TEXT, detail TEXT, "
        "planes TEXT NOT NULL, time REAL NOT NULL)",
        "CREATE INDEX burn_in_nodes_by_node ON burn_in_nodes (node, time)",
        "CREATE TABLE burn_in_faults (kind TEXT NOT NULL, plane TEXT NOT NULL, part TEXT NOT NULL, "
        "action TEXT NOT NULL, evidence TEXT NOT NULL, nodes TEXT NOT NULL, node TEXT, domain TEXT, switch TEXT, "
        "reason TEXT NOT NULL, time REAL NOT NULL, shown_by TEXT, answered REAL)",
        "ALTER TABLE journal ADD COLUMN burn_in_time REAL",
    ),
    (
        "ALTER TABLE sessions ADD COLUMN observation_count INTEGER NOT NULL DEFAULT 0",
        "ALTER TABLE sessions ADD COLUMN size INTEGER NOT NULL DEFAULT 0",
        "UPDATE sessions SET (observation_count, size) = "
        "(SELECT count(*), coalesce(sum(size), 0) FROM observations WHERE session = sessions.id)",
        "CREATE INDEX sessions_by_touched ON sessions (touched)",
        "ALTER TABLE observations ADD COLUMN later_parts INTEGER NOT NULL DEFAULT 0",
        "CREATE TABLE later_parts (observation INTEGER NOT NULL REFERENCES observations ON DELETE CASCADE, "
        "number INTEGER NOT NULL, entries TEXT NOT NULL, PRIMARY KEY (observation, number))",
    ),
]


class Database:
    _last_fault: tuple[float, str] | None = None
    _file = ""  # none while it is being opened, and for one in memory
    _inode: int | None = None

    def __init__(self, path: str) -> None:
        self.path = path
        self._lock = threading.Lock()
        try:
            self._connection = sqlite3.connect(path, timeout=30, isolation_level=None, check_same_thread=False)
            self._connection.row_factory = sqlite3.Row
            self._connection.execute("PRAGMA foreign_keys = ON")
            self._migrate()
            # FULL: a commit is on the disk before it is acknowledged.
            self._connection.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL")
            (self._file,) = self._connection.execute("SELECT file FROM pragma_database_list").fetchone()
            self._inode = _inode_of(self._file)
        except sqlite3.Error as error:
            raise InputError(f"cannot use it as a database: {error}", path) from None

    def _migrate(self) -> None:
        """In one transaction, so that a migration that fails or is killed leaves the old format whole."""
        if self._stored_format() == len(MIGRATIONS):
            return
        with self.transaction() as sql:
            stored_format = self._stored_format()  # another process may have migrated it meanwhile
            for number, statements in enumerate(MIGRATIONS[stored_format:], stored_format + 1):
                for statement in statements:
                    sql.execute(statement)
                sql.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
                sql.execute(f"PRAGMA user_version = {number}")

    def _stored_format(self) -> int:
        query = "SELECT *, EXISTS (SELECT 1 FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
        owner, stored_format, has_tables = self._connection.execute(query).fetchone()
        if owner != _APPLICATION_ID and (owner or stored_format or has_tables):
            raise InputError("not a topolabel database", self.path)
        if stored_format > len(MIGRATIONS):
            raise InputError(f"a database of format {stored_format} needs a newer topolabel", self.path)
        return int(stored_format)

    @contextlib.contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        if _inode_of(self._file) != self._inode:  # SQLite would go on writing to a file that no one can open again
            raise WriteError(f"the database {self.path} was deleted or replaced; restart topolabel")
        try:
            with self._lock, self._connection:
                self._connection.execute("BEGIN IMMEDIATE")
                yield self._connection
        except sqlite3.Error as error:
            raise WriteError(self._noted(error, "failed")) from None

    def _noted(self, error: sqlite3.Error, how: str) -> str:
        message = f"the database {self.path} {how}: {error}"
        if getattr(error, "sqlite_errorname", "").startswith(_FAULTS_OF_THE_FILE):
            self._last_fault = time.monotonic(), message
        return message

    def check(self) -> None:
        """Raises unless what is written now would be there after a restart."""
        if self._last_fault and time.monotonic() - self._last_fault[0] < _FAULT_LIFE:
            raise WriteError(self._last_fault[1])
        with self.transaction() as sql:
            sql.execute(f"PRAGMA user_version = {self._stored_format()}")  # a real write that changes nothing
            if self._file:
                _read_each_table(self._file)

    def records(self, kind: Callable[..., Record], query: str, *values: object) -> list[Record]:
        """The query's columns are named as the record's fields."""
        return [kind(**row) for row in self.select(query, *values)]

    def select(self, query: str, *values: object) -> list[Any]:
        """Takes no write lock, so it waits for no writer."""
        try:
            with self._lock:
                return self._connection.execute(query, storable(values)).fetchall()
        except sqlite3.Error as error:
            raise SourceError(self._noted(error, "cannot be read")) from None


def _inode_of(file: str) -> int | None:
    """A database in memory has no file."""
    try:
        return Path(file).stat().st_ino if file else None
    except OSError:
        return None


def _read_each_table(file: str) -> None:
    """Through a new connection, since an open one answers from its cache."""
    with contextlib.closing(sqlite3.connect(f"{Path(file).as_uri()}?mode=ro", uri=True)) as sql:
        for (table,) in sql.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
            sql.execute(f'SELECT 1 FROM "{table}" NOT INDEXED LIMIT 1').fetchall()


def storable(values: Iterable[object]) -> list[object]:
    """Text from a log can hold bytes that are no characters."""
    return [value.encode(errors="backslashreplace").decode() if isinstance(value, str) else value for value in values]


def insertion(table: str, columns: Iterable[str]) -> str:
    names = list(columns)
    return f"INSERT INTO {table} ({', '.join(names)}) VALUES ({', '.join('?' * len(names))})"
