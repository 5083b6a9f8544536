"""Joins aggregator, router and channel, and decides what happens when the channel is full."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing

from tether_tui.core.errors import TetherError
from tether_tui.core.events import Delta, Envelope, Event, Gap, ToolCallProgress
from tether_tui.core.inspection import StreamSettings
from tether_tui.stream.aggregator import Aggregator
from tether_tui.stream.channel import Channel
from tether_tui.stream.router import Router


class Outlet:
    """`put` never waits, so a stop can never lose an event. A producer then waits in `room`."""

    def __init__(self, settings: StreamSettings, router: Router, observe: Callable[[Envelope], None]) -> None:
        self.router = router
        self.aggregator = Aggregator(settings, self._enqueue)
        self.put = self.aggregator.push
        self.channel: Channel | None = None  # with no consumer, nothing can be full
        self.is_backed_up = False
        self.dropped = 0
        self._observe = observe
        self._waiting: deque[Event] = deque()
        self._cleared = asyncio.Event()
        self._unreported = 0
        self._blocked_before = 0.0
        self._blocked_since: float | None = None

    @property
    def settings(self) -> StreamSettings:
        return self.aggregator.settings

    @property
    def is_blocked(self) -> bool:
        return self._blocked_since is not None

    @property
    def blocked_seconds(self) -> float:
        return self._blocked_before + (time.monotonic() - self._blocked_since if self._blocked_since else 0)

    def change(self, settings: StreamSettings) -> None:
        self.aggregator.flush()
        self.aggregator.settings = settings
        self._pump()
        self._cleared.set()

    async def room(self) -> None:
        self._blocked_since = time.monotonic()
        try:
            while self.is_backed_up:
                if self.settings.overflow == "abort":
                    raise _aborted(self.settings.capacity)
                self._cleared.clear()
                await self._cleared.wait()
        finally:
            self._blocked_before = self.blocked_seconds
            self._blocked_since = None

    def force(self, event: Event) -> None:
        """Sends `event` and all before it, full or not."""
        self.put(event)
        self._pump(is_forced=True)

    async def subscribe(self) -> AsyncGenerator[Envelope]:
        """The first subscriber is the consumer. Any others are viewers, who hold nothing up."""
        if self.channel is not None:
            yield (reset := self.router.reset())
            async with aclosing(self.router.follow(reset.seq)) as envelopes:
                async for following in envelopes:
                    yield following
            return
        self.channel = channel = Channel(self._pump)
        try:
            yield self.router.reset()
            while envelope := await channel.take():
                yield envelope
        finally:
            self.channel, self._unreported = None, 0
            self._pump()

    def close(self) -> None:
        self.router.close()
        if self.channel is not None:
            self.channel.close()

    def _enqueue(self, event: Event) -> None:
        self._waiting.append(event)
        self._pump()

    def _pump(self, *, is_forced: bool = False) -> None:
        channel = self.channel
        while self._waiting:
            is_full = channel is not None and len(channel) + bool(self._unreported) >= self.settings.capacity
            is_dropped = is_full and bool(channel) and self._may_drop(self._waiting[0])
            if is_full and channel and not is_dropped and not is_forced:
                break
            if channel is not None and self._unreported and not is_dropped:
                channel.put(Envelope.around(Gap(self._unreported), self.router.seq))
                self._unreported = 0
            envelope = self.router.route(self._waiting.popleft())
            self._observe(envelope)
            if is_dropped:
                self.dropped += 1
                self._unreported += 1
            elif channel is not None:
                channel.put(envelope)
        self.is_backed_up = bool(self._waiting)
        if not self.is_backed_up:
            self._cleared.set()

    def _may_drop(self, event: Event) -> bool:
        return self.settings.overflow == "drop" and isinstance(event, Delta | ToolCallProgress)


def _aborted(capacity: int) -> TetherError:
    message = f"The request was ended: the consumer is {capacity} envelopes behind."
    hint = "That is the `abort` policy. `wait` would slow the server instead."
    return TetherError("overflow", message, hint)
