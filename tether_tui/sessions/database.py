"""One SQLite connection, on a thread of its own so that the event loop never waits for the disk."""

import asyncio
import sqlite3
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from itertools import chain, repeat
from pathlib import Path
from sqlite3 import Connection
from typing import Concatenate

import msgspec

from tether_tui.core.errors import TetherError
from tether_tui.sessions import damage, opening, upkeep
from tether_tui.sessions.writers import Writers

_Access = Callable[[], AbstractContextManager[Connection]]

_STEPS_BETWEEN_CHECKS = 50_000  # of SQLite's virtual machine: a few milliseconds
_UPKEEP_DELAY_SECONDS = 2  # unfinished chores wait until start-up and a first request are over
_HINTS = {
    sqlite3.SQLITE_FULL: "Free some disk space, then try again.",
    sqlite3.SQLITE_IOERR: "Check that the disk has space and is working, then try again.",
    sqlite3.SQLITE_BUSY: "Another program is holding it. Close that program, then try again.",
    sqlite3.SQLITE_CORRUPT: f"It is damaged, and was left as it is. {damage.SALVAGE_HINT}",
    sqlite3.SQLITE_NOTADB: f"Its header is damaged. {damage.RECOVERY_HINT}",
}
_OTHER_HINT = "Check its permissions, choose another folder with --home, or use --no-save."


class Database:
    """Runs functions that take a connection, one at a time and in the order asked."""

    def __init__(self, path: Path | None) -> None:
        """With no `path`, it lives in memory."""
        self.path = path
        self.writers = Writers(path and path.with_name("locks"))
        self.busy_seconds: float = 10  # how long a write waits for another program's lock
        self._is_locked_out = False
        self._thread = ThreadPoolExecutor(1, "tether-database")
        self._connection: Connection | None = None
        self._damage: dict[str, bool] = {}  # each note, and whether it has been taken
        self._has_chores = False
        self._upkeep: asyncio.Task[None] | None = None

    async def read[**P, T](
        self, query: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Works on a full or read-only disk too. Cancelling the caller ends the query."""
        return await self._run_interruptibly(self._reading, lambda db: query(db, *args, **kwargs))

    async def write[**P, T](
        self, change: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """All of `change` is committed, or none of it."""
        return await self._run(self._writing, lambda db: change(db, *args, **kwargs))

    async def scrub(self, patience: float | None = 0.5) -> None:
        """Erases what was deleted, and frees its space. After `patience` seconds, that goes on unawaited."""
        task = self._start_upkeep(delay=0)
        if (await asyncio.wait([task], timeout=patience))[0] and not task.cancelled():
            task.result()

    def take_damage(self) -> list[str]:
        """What reading has had to skip or rebuild. Each sentence is given once."""
        notes = [note for note, is_taken in self._damage.items() if not is_taken]
        self._damage = dict.fromkeys(self._damage, True)
        return notes

    def stop_waiting(self) -> None:
        """For quitting: from now on, a write that finds the database locked soon gives up."""
        self.busy_seconds = 0

    async def close(self) -> None:
        if self._upkeep:
            self._upkeep.cancel()
        await asyncio.wrap_future(self._thread.submit(self._close))
        self._thread.shutdown()

    async def _run[T](self, access: _Access, work: Callable[[Connection], T]) -> T:
        notes: list[str] = []

        def on_thread() -> T:
            with self._explained(), damage.noted_in(notes), access() as db:
                return work(db)

        result = await asyncio.get_running_loop().run_in_executor(self._thread, on_thread)
        for note in notes:
            self._damage.setdefault(note, False)
        if self._has_chores and not self._upkeep:
            self._start_upkeep(_UPKEEP_DELAY_SECONDS)
        return result

    async def _run_interruptibly[T](self, access: _Access, work: Callable[[Connection], T]) -> T:
        is_abandoned = False

        def watched(db: Connection) -> T:
            db.set_progress_handler(lambda: is_abandoned, _STEPS_BETWEEN_CHECKS)
            try:
                return work(db)
            finally:
                db.set_progress_handler(None, 0)

        try:
            return await self._run(access, watched)
        finally:
            is_abandoned = True

    def _start_upkeep(self, delay: float) -> asyncio.Task[None]:
        async def work_through_chores() -> None:
            for pause in chain([delay], repeat(upkeep.PAUSE_SECONDS)):
                await asyncio.sleep(pause)
                if not await self._run_interruptibly(self._writing, upkeep.step):
                    return

        if self._upkeep:
            self._upkeep.cancel()
        self._upkeep = asyncio.create_task(work_through_chores())
        # A chore that fails, as on a full disk, stays on the list for the next process.
        self._upkeep.add_done_callback(lambda task: task.cancelled() or task.exception())
        return self._upkeep

    def _connected(self) -> Connection:
        if self._connection is None:
            self._connection = self._patiently(lambda: opening.connect(self.path))
            self._has_chores = upkeep.is_due(self._connection)
        return self._connection

    @contextmanager
    def _reading(self) -> Iterator[Connection]:
        with ExitStack() as cleanup:
            try:
                db = self._connected()
            except sqlite3.Error, OSError:
                if not (self.path and self.path.is_file()):
                    raise
                db = cleanup.enter_context(closing(opening.connect_read_only(self.path)))
            db.execute("BEGIN")
            cleanup.callback(db.rollback)  # a commit would fail if the query had met a damaged page
            # The first statement takes the snapshot, and can find the file locked for a moment.
            self._patiently(lambda: db.execute("PRAGMA user_version").fetchall())
            yield db

    @contextmanager
    def _writing(self) -> Iterator[Connection]:
        with self._connected() as db:
            self._patiently(lambda: db.execute("BEGIN IMMEDIATE"))
            self._is_locked_out = False
            yield db

    def _patiently[T](self, attempt: Callable[[], T]) -> T:
        """Waits for a lock. After one long wait in vain, the work queued behind it does not wait as long."""
        started = time.monotonic()
        while True:
            try:
                return attempt()
            except sqlite3.OperationalError as error:
                if damage.result_code(error) != sqlite3.SQLITE_BUSY:
                    raise
                if self._is_locked_out or time.monotonic() - started > self.busy_seconds:
                    self._is_locked_out = True
                    raise
                time.sleep(0.005)  # some conflicts fail at once, without SQLite's own short wait

    def _close(self) -> None:
        if db := self._connection:
            with closing(db), suppress(sqlite3.Error), db:
                if db.total_changes:  # packing a reply's chunks leaves the pages that they were on unused
                    db.execute("BEGIN IMMEDIATE")
                    upkeep.give_back_space(db)
        self.writers.close()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except BrokenPipeError:  # the reader of an export has gone
            raise
        except (sqlite3.Error, OSError, msgspec.DecodeError) as error:
            is_bad_row = isinstance(error, msgspec.DecodeError)
            code = sqlite3.SQLITE_CORRUPT if is_bad_row else damage.result_code(error)
            reason = getattr(error, "strerror", None) or error
            message = f"Cannot use {self.path or 'the database'}: {reason}."
            raise TetherError("storage", message, _HINTS.get(code, _OTHER_HINT)) from None
