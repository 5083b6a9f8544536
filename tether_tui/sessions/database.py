"""One SQLite connection, on a thread of its own so that the event loop never waits for the disk."""

import asyncio
import sqlite3
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Concatenate, ParamSpec, TypeVar

import msgspec

from tether_tui.core.errors import TetherError
from tether_tui.sessions.migrations import MIGRATIONS
from tether_tui.sessions.writers import Writers

P = ParamSpec("P")
T = TypeVar("T")

_APPLICATION_ID = 0x54455448  # "TETH"
_WRITE = "BEGIN IMMEDIATE"
_IMPATIENT_MS = 100
_HINTS = {
    sqlite3.SQLITE_FULL: "Free some disk space, then try again.",
    sqlite3.SQLITE_IOERR: "Check that the disk has space and is working, then try again.",
    sqlite3.SQLITE_BUSY: "Another program is holding it. Close that program, then try again.",
    sqlite3.SQLITE_CORRUPT: "It is damaged, and was left as it is. Move it aside to start afresh.",
    sqlite3.SQLITE_NOTADB: "It is damaged, and was left as it is. Move it aside to start afresh.",
}
_OTHER_HINT = "Check its permissions, choose another folder with --home, or use --no-save."


class Database:
    """Runs functions that take a connection, one at a time and in the order asked."""

    def __init__(self, path: Path | None, *, busy_seconds: float = 10) -> None:
        """With no `path`, it lives in memory."""
        self.path = path
        self.writers = Writers(path and path.with_name("locks"))
        self._busy_seconds = busy_seconds
        self._is_locked_out = False
        self._thread = ThreadPoolExecutor(1, "tether-database")
        self._connection: sqlite3.Connection | None = None

    async def read(
        self, query: Callable[Concatenate[sqlite3.Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        return await self._submit("BEGIN", lambda db: query(db, *args, **kwargs))

    async def write(
        self, change: Callable[Concatenate[sqlite3.Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """All of `change` is committed, or none of it."""
        return await self._submit(_WRITE, lambda db: change(db, *args, **kwargs))

    async def scrub(self) -> None:
        """Empties the write-ahead log, where deleted text would otherwise linger."""
        await self._submit(None, lambda db: db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall())

    async def close(self) -> None:
        await asyncio.wrap_future(self._thread.submit(self._close))
        self._thread.shutdown()

    async def _submit(self, begin: str | None, work: Callable[[sqlite3.Connection], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._thread, partial(self._run, begin, work))

    def _run(self, begin: str | None, work: Callable[[sqlite3.Connection], T]) -> T:
        with self._explained():
            db = self._connection = self._connection or self._open()
            with db:
                if begin == _WRITE:
                    self._lock(db)
                elif begin:
                    db.execute(begin)
                return work(db)

    def _lock(self, db: sqlite3.Connection) -> None:
        """After one long wait in vain, the writes queued behind it do not each wait as long again."""
        try:
            db.execute(_WRITE)
        except sqlite3.Error:
            self._is_locked_out = True
            db.execute(f"PRAGMA busy_timeout = {_IMPATIENT_MS}")
            raise
        if self._is_locked_out:
            self._is_locked_out = False
            db.execute(f"PRAGMA busy_timeout = {self._busy_seconds * 1000:.0f}")

    def _open(self) -> sqlite3.Connection:
        if self.path:
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.path.touch(mode=0o600)  # SQLite gives its other files the same mode
        db = sqlite3.connect(self.path or ":memory:", timeout=self._busy_seconds, isolation_level=None)
        try:
            is_current = self._version(db) == len(MIGRATIONS)
            self._use_wal(db)
            # NORMAL loses nothing when a process dies, only the last commits when the power does.
            db.execute("PRAGMA synchronous = NORMAL")
            db.execute("PRAGMA secure_delete = ON")
            db.execute("PRAGMA temp_store = MEMORY")
            if not is_current:
                self._migrate(db)
        except BaseException:
            db.close()
            raise
        return db

    def _version(self, db: sqlite3.Connection) -> int:
        version, owner, tables = db.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_user_version, pragma_application_id"
        ).fetchone()
        if version > len(MIGRATIONS):
            hint = "Upgrade Tether to open it."
            raise TetherError("storage", f"{self.path} was written by a newer Tether.", hint)
        if tables and owner != _APPLICATION_ID:
            raise TetherError("storage", f"{self.path} is not Tether's database.", "Move it aside.")
        return int(version)

    def _use_wal(self, db: sqlite3.Connection) -> None:
        # When several processes switch a new file at once, SQLite fails at once instead of waiting.
        deadline = time.monotonic() + self._busy_seconds
        while True:
            try:
                db.execute("PRAGMA journal_mode = WAL").fetchall()
                return
            except sqlite3.OperationalError as error:
                if _code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)

    def _migrate(self, db: sqlite3.Connection) -> None:
        with db:
            db.execute(_WRITE)
            for migration in MIGRATIONS[self._version(db) :]:
                for statement in migration:
                    db.execute(statement)
            db.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")
            db.execute(f"PRAGMA application_id = {_APPLICATION_ID}")

    def _close(self) -> None:
        if self._connection:
            self._connection.close()
        self.writers.close()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError, msgspec.DecodeError) as error:
            reason = getattr(error, "strerror", None) or error
            message = f"Cannot use {self.path or 'the database'}: {reason}."
            raise TetherError("storage", message, _HINTS.get(_code(error), _OTHER_HINT)) from None


def _code(error: Exception) -> int:
    """SQLite's primary result code. A row that does not decode counts as damage."""
    if isinstance(error, msgspec.DecodeError):
        return sqlite3.SQLITE_CORRUPT
    return getattr(error, "sqlite_errorcode", 0) & 0xFF
