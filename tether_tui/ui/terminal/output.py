"""Writes to the terminal without ever blocking the event loop."""

import asyncio
import os
import select
import time
from collections.abc import Callable


class TerminalOutput:
    """What the terminal has no room for waits here, and `on_caught_up` is called once it has all gone."""

    def __init__(self, fd: int, on_caught_up: Callable[[], None]) -> None:
        self._fd = fd
        self._on_caught_up = on_caught_up
        self._loop = asyncio.get_running_loop()
        self._waiting = bytearray()

    @property
    def is_behind(self) -> bool:
        return bool(self._waiting)

    def write(self, text: str) -> None:
        was_behind = self.is_behind
        self._waiting += text.encode(errors="replace")
        if not was_behind and not self._send():
            self._loop.add_writer(self._fd, self._on_writable)

    def drain(self, seconds: float) -> bool:
        """Blocks for at most that long, then drops what is left. Returns whether everything was sent."""
        deadline = time.monotonic() + seconds
        self._loop.remove_writer(self._fd)
        while not (is_sent := self._send()) and (left := deadline - time.monotonic()) > 0:
            select.select([], [self._fd], [], left)
        self._waiting.clear()
        return is_sent

    def _on_writable(self) -> None:
        if self._send():
            self._loop.remove_writer(self._fd)
            self._on_caught_up()

    def _send(self) -> bool:
        # The shell and every child share this flag with us, so it is set for no longer than the write.
        os.set_blocking(self._fd, False)
        try:
            del self._waiting[: os.write(self._fd, self._waiting)]
        except BlockingIOError:
            pass
        except OSError:  # the terminal has gone, which the reader of keys reports
            self._waiting.clear()
        finally:
            os.set_blocking(self._fd, True)
        return not self._waiting
