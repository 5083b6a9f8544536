"""One run's way into the outlet."""

import asyncio
import time

from msgspec.structs import replace

from tether_tui.core.events import Event, MessageStarted, PartOfMessage
from tether_tui.core.inspection import Pace
from tether_tui.stream.outlet import Outlet


class Lane:
    """Each run merges its own deltas, so the interleaving of several runs costs no extra envelopes."""

    def __init__(self, outlet: Outlet, run: str | None) -> None:
        self.run = run  # None unless it is a column of a comparison
        self.aggregator = outlet.aggregator(self._pass_on)
        self.put = self.aggregator.push
        self.pace = Pace()
        self._outlet = outlet
        self._message = ""
        self._is_held_back = False
        self._released = asyncio.Event()
        self._blocked_before = 0.0
        self._blocked_since: float | None = None

    @property
    def is_backed_up(self) -> bool:
        return self._outlet.is_backed_up or self._is_held_back

    @property
    def is_blocked(self) -> bool:
        return self._blocked_since is not None

    @property
    def blocked_seconds(self) -> float:
        return self._blocked_before + (time.monotonic() - self._blocked_since if self._blocked_since else 0)

    def hold_back(self, pace: Pace, *, step: bool = False) -> None:
        """Slows the reading of this run's server, and no other's."""
        self.pace, self._is_held_back = pace, pace != Pace()
        if step or not pace.paused:
            self._released.set()

    async def room(self) -> None:
        self._blocked_since = time.monotonic()
        try:
            if self.pace.paused:
                self._released.clear()
                await self._released.wait()
            elif self.pace.delay:
                await asyncio.sleep(self.pace.delay)
            await self._outlet.room()
        finally:
            self._blocked_before = self.blocked_seconds
            self._blocked_since = None

    def _pass_on(self, event: Event) -> None:
        if isinstance(event, MessageStarted):
            self._message = event.message_id
        elif self.run and isinstance(event, PartOfMessage):
            event = replace(event, message_id=self._message)
        self._outlet.enqueue(event, self.run)
