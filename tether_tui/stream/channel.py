"""The bounded channel to the local consumer."""

import asyncio
from collections import deque
from collections.abc import Callable

from tether_tui.core.events import Envelope
from tether_tui.core.inspection import Pace


class Channel:
    """The outlet enforces the bound, because it must be able to exceed it to close a turn."""

    def __init__(self, on_taken: Callable[[], None]) -> None:
        self.pace = Pace()
        self._on_taken = on_taken
        self._envelopes: deque[Envelope] = deque()
        self._changed = asyncio.Event()
        self._steps = 0
        self._is_closed = False

    def __len__(self) -> int:
        return len(self._envelopes)

    def put(self, envelope: Envelope) -> None:
        self._envelopes.append(envelope)
        self._changed.set()

    async def take(self) -> Envelope | None:
        """None once it is closed and empty."""
        if self.pace.delay:
            await asyncio.sleep(self.pace.delay)
        while not self._envelopes or (self.pace.paused and not self._steps):
            if self._is_closed:
                return None
            self._changed.clear()
            await self._changed.wait()
        self._steps = max(0, self._steps - 1)
        envelope = self._envelopes.popleft()
        self._on_taken()
        return envelope

    def hold_back(self, pace: Pace, *, step: bool = False) -> None:
        self.pace = pace
        self._steps = self._steps + 1 if step else 0
        self._changed.set()

    def close(self) -> None:
        self._is_closed = True
        self._changed.set()
