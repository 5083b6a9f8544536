"""One stop signal for a whole turn."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager


class StoppedError(Exception):
    """The work was stopped on request."""


class Cancellation:
    """Interrupts work only inside `scope`, so saving and clean-up always run to their end."""

    def __init__(self) -> None:
        self.requested = False
        self.timeline: list[tuple[str, float]] = []
        self._scopes: dict[asyncio.Task[object], str] = {}

    def request(self, key_age: float = 0) -> None:
        """Stops the work. `key_age` is how many seconds ago the person asked for it."""
        if self.requested:
            return
        self.requested = True
        self.timeline.append(("key", time.monotonic() - key_age))
        self.mark("worker")
        for task, name in self._scopes.items():
            self.mark(name)
            task.cancel()

    def mark(self, part: str) -> None:
        """Notes that the stop has reached `part`."""
        if self.requested:
            self.timeline.append((part, time.monotonic()))

    def check(self) -> None:
        if self.requested:
            raise StoppedError

    @contextmanager
    def scope(self, name: str) -> Iterator[None]:
        """Whatever the current task awaits in here ends in StoppedError when a stop is requested."""
        self.check()
        task = asyncio.current_task()
        assert task is not None
        self._scopes[task] = name
        try:
            yield
        except asyncio.CancelledError:
            if self.requested and task.uncancel() == 0:
                raise StoppedError from None
            raise
        finally:
            del self._scopes[task]
