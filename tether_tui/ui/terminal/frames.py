"""Decides when to draw: at once after a pause, and never so often that drawing starves the stream."""

import asyncio
import time
from collections.abc import Callable

SHORTEST_REST = 0.006
_LONGEST_REST = 0.08
_ORDINARY_COST = 0.005  # a slower frame means that text is pouring in, faster than anyone could read


class Frames:
    def __init__(self, draw: Callable[[], None]) -> None:
        self.shortest_rest = SHORTEST_REST  # seconds between frames that are not urgent
        self._draw = draw
        self._timer: asyncio.TimerHandle | None = None
        self._due = self._rested_at = 0.0
        self._is_stopped = False

    @property
    def is_pending(self) -> bool:
        return self._timer is not None

    def request(self, *, is_urgent: bool = False) -> None:
        """An urgent frame, such as the echo of a key, does not wait for the rest after the last."""
        due = 0 if is_urgent else self._rested_at
        if self._is_stopped or (self._timer and self._due <= due):
            return
        self.cancel()
        self._due = due
        self._timer = asyncio.get_running_loop().call_later(due - time.monotonic(), self._frame)

    def cancel(self) -> None:
        """Drops the frame that is pending, if any."""
        if self._timer:
            self._timer.cancel()
            self._timer = None

    def stop(self) -> None:
        self._is_stopped = True
        self.cancel()

    def _frame(self) -> None:
        self._timer = None
        started = time.monotonic()
        self._rested_at = started + self.shortest_rest
        self._draw()
        cost = time.monotonic() - started
        rest = max(min(6 * (cost - _ORDINARY_COST), _LONGEST_REST), self.shortest_rest)
        self._rested_at = started + cost + rest
