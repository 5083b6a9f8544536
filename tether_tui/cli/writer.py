"""Output that never blocks the event loop, whatever its reader does."""

import asyncio
import queue
import select
import threading
from contextlib import suppress
from typing import TextIO

from tether_tui.cli import output

_GRACE_SECONDS = 0.3  # how long the reader is still waited for, once the user wants to leave


class Writer:
    """Writes on a daemon thread, unbuffered, so that a write which never returns cannot hold up the exit.

    Writing only queues. A caller that should go at the reader's pace waits in `drain`.
    """

    def __init__(self, stream: TextIO) -> None:
        self.is_terminal = stream.isatty()
        self.fileno = stream.fileno()
        self._loop = asyncio.get_running_loop()
        self._queue: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._unwritten = 0
        self._error: OSError | None = None
        self._is_hurried = False
        self._is_abandoned = False
        self._changed = asyncio.Event()
        threading.Thread(target=self._write_for_ever, daemon=True).start()

    def write(self, text: str) -> None:
        """A pipe gets the text exactly. A terminal gets nothing that it would obey."""
        self.write_raw(output.for_terminal(text) if self.is_terminal else text)

    def write_raw(self, text: str) -> None:
        """For Tether's own escape sequences."""
        if data := text.encode(errors="replace"):
            self._unwritten += len(data)
            self._queue.put(data)

    async def drain(self) -> None:
        """Waits until the reader has taken everything. Raises if it cannot."""
        while self._unwritten and not self._is_abandoned:
            self.raise_if_broken()
            self._changed.clear()
            await self._changed.wait()

    def raise_if_broken(self) -> None:
        if self._error and not self._is_hurried:
            raise output.failure_to_write(self._error)

    def hurry(self) -> None:
        """From now on nothing is raised, and after a moment `drain` stops waiting."""
        self._is_hurried = True
        self._loop.call_later(_GRACE_SECONDS, self._abandon)

    def _abandon(self) -> None:
        self._is_abandoned = True
        self._changed.set()

    def _report(self, written: int, error: OSError | None) -> None:
        self._unwritten -= written
        self._error = error
        self._changed.set()

    def _write_for_ever(self) -> None:
        with suppress(RuntimeError):  # the event loop has closed
            try:
                while True:
                    batch = [self._queue.get() for _ in range(self._queue.qsize() or 1)]
                    self._write_whole(data := b"".join(batch))
                    self._loop.call_soon_threadsafe(self._report, len(data), None)
            except OSError as error:
                self._loop.call_soon_threadsafe(self._report, 0, error)

    def _write_whole(self, data: bytes) -> None:
        rest = memoryview(data)
        with open(self.fileno, "wb", buffering=0, closefd=False) as file:
            while rest:
                if written := file.write(rest):
                    rest = rest[written:]
                else:  # another program has left the file in non-blocking mode
                    select.select([], [file], [])
