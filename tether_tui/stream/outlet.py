"""Joins aggregators, router and channel, and decides what happens when the channel is full."""

import asyncio
from collections import deque
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from weakref import WeakSet

from tether_tui.core.errors import TetherError
from tether_tui.core.events import Delta, Envelope, Event, Gap, ToolCallProgress
from tether_tui.core.inspection import StreamSettings
from tether_tui.stream.aggregator import Aggregator
from tether_tui.stream.channel import Channel
from tether_tui.stream.router import Router


class Outlet:
    """`put` never waits, so a stop can never lose an event. A producer then waits in `room`."""

    def __init__(self, settings: StreamSettings, router: Router, observe: Callable[[Envelope], None]) -> None:
        self.settings = settings
        self.router = router
        self.channel: Channel | None = None  # with no consumer, nothing can be full
        self.is_backed_up = False
        self.dropped = 0
        self._observe = observe
        self._aggregators: WeakSet[Aggregator] = WeakSet()
        self._waiting: deque[tuple[Event, str | None]] = deque()
        self._cleared = asyncio.Event()
        self._unreported = 0
        self._blocked_producers = 0

    @property
    def is_blocked(self) -> bool:
        return self._blocked_producers > 0

    def aggregator(self, emit: Callable[[Event], None]) -> Aggregator:
        """A new one, which follows this outlet's settings."""
        self._aggregators.add(aggregator := Aggregator(self.settings, emit))
        return aggregator

    def change(self, settings: StreamSettings) -> None:
        self.settings = settings
        for aggregator in self._aggregators:
            aggregator.flush()
            aggregator.settings = settings
        self._pump()
        self._cleared.set()

    def put(self, event: Event) -> None:
        """For an event of the whole conversation. It follows all that the runs have said so far."""
        self._flush_aggregators()
        self.enqueue(event, None)

    def enqueue(self, event: Event, run: str | None) -> None:
        self._waiting.append((event, run))
        self._pump()

    async def room(self) -> None:
        self._blocked_producers += 1
        try:
            while self.is_backed_up:
                if self.settings.overflow == "abort":
                    raise _aborted(self.settings.capacity)
                self._cleared.clear()
                await self._cleared.wait()
        finally:
            self._blocked_producers -= 1

    def flush(self) -> None:
        """Sends all that is waiting, whether the channel is full or not."""
        self._flush_aggregators()
        self._pump(is_forced=True)

    def force(self, event: Event) -> None:
        self.put(event)
        self.flush()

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

    def _flush_aggregators(self) -> None:
        for aggregator in self._aggregators:
            aggregator.flush()

    def _pump(self, *, is_forced: bool = False) -> None:
        channel = self.channel
        while self._waiting:
            is_full = channel is not None and len(channel) + bool(self._unreported) >= self.settings.capacity
            is_dropped = is_full and bool(channel) and self._may_drop(self._waiting[0][0])
            if is_full and channel and not is_dropped and not is_forced:
                break
            if channel is not None and self._unreported and not is_dropped:
                channel.put(Envelope.around(Gap(self._unreported), self.router.seq))
                self._unreported = 0
            envelope = self.router.route(*self._waiting.popleft())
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
