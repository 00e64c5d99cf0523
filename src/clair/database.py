"""A versioned SQLite file that threads and processes share."""

import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from clair.errors import DamageError, StorageError
from clair.home import home, state_path

_BUSY_SECONDS = 30
_POLL_SECONDS = 0.005
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


class Database:
    """`migrations[n]` is the script that takes format n to n + 1. A released script is never edited."""

    def __init__(self, name: str, migrations: Sequence[str]) -> None:
        self._name = name
        self._migrations = migrations
        self._lock = threading.RLock()
        self._connection: sqlite3.Connection | None = None

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        with self._lock:
            try:
                if self._connection is None:
                    self._connection = self._open()
                yield self._connection
            except (sqlite3.Error, OSError) as error:
                if getattr(error, "sqlite_errorcode", 0) & 0xFF in _DAMAGE or "no such table" in str(error):
                    raise self._damage(str(error)) from error
                # SQLite calls a full disk an I/O error where it cannot grow its shared-memory file.
                hint = ". The disk may be full: free some space." if "I/O error" in str(error) else ""
                raise StorageError(f"{state_path(self._name)}: {error}{hint}") from error

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """Run one transaction: all of it reaches the file, or none."""
        with self.reading() as connection, connection:
            # SQLite retries ever more rarely, so a writer that has waited long loses to each newcomer. With
            # this second lock, only one writer at a time waits for SQLite's, and the others retry evenly.
            with FileLock(home() / f"{self._name}.turn", _BUSY_SECONDS, poll_interval=_POLL_SECONDS):
                connection.execute("BEGIN IMMEDIATE")
            yield connection

    def check(self) -> None:
        """Read the whole file, if there is one, and raise StorageError if that fails."""
        if (home() / self._name).exists():
            with self.reading() as db:
                (verdict,) = db.execute("PRAGMA quick_check(1)").fetchone()
            if verdict != "ok":
                raise self._damage(" ".join(verdict.split()))

    def discard(self) -> None:
        """Delete the file, so that the next use starts an empty one."""
        path = state_path(self._name)
        try:
            with self._lock, FileLock(f"{path}.lock", _BUSY_SECONDS):
                self.close()
                for ending in ("-wal", "-shm", ""):
                    Path(f"{path}{ending}").unlink(missing_ok=True)
        except OSError as error:
            raise StorageError(f"cannot delete {path}: {error}. Stop CLAIR, and try again.") from error

    def close(self) -> None:
        with self._lock:
            if self._connection is not None:
                self._connection.close()
                self._connection = None

    def _damage(self, cause: str) -> DamageError:
        # The next use opens the file anew, and so finds the empty one that another process has started.
        self.close()
        return DamageError(
            f"{home() / self._name} is damaged ({cause}). To go on with an empty one, stop CLAIR and "
            "delete the file, with any -wal and -shm beside it."
        )

    def _open(self) -> sqlite3.Connection:
        path = state_path(self._name)
        path.touch(mode=0o600)
        connection = sqlite3.connect(path, _BUSY_SECONDS, isolation_level=None, check_same_thread=False)
        try:
            # SQLite does not wait for its own lock while it switches to WAL.
            with FileLock(f"{path}.lock", _BUSY_SECONDS):
                self._migrate(connection)
            connection.execute("PRAGMA synchronous = NORMAL")
        except BaseException:
            connection.close()
            raise
        return connection

    def _migrate(self, connection: sqlite3.Connection) -> None:
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        if version > len(self._migrations):
            raise StorageError(f"{self._name} has format {version}, from a newer CLAIR. Upgrade CLAIR.")
        if version == 0:
            connection.executescript("PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL")
        for number, script in enumerate(self._migrations[version:], version + 1):
            connection.executescript(f"BEGIN IMMEDIATE; {script}; PRAGMA user_version = {number}; COMMIT")
