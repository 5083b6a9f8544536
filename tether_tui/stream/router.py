"""Labels and numbers events, and keeps the latest for viewers who read at their own pace."""

import asyncio
from collections import deque
from collections.abc import AsyncGenerator, Callable

from tether_tui.core.events import ConversationReset, Envelope, Event

RETAINED = 4096


class Router:
    def __init__(self, first_seq: int, current: Callable[[], ConversationReset]) -> None:
        self.viewers = 0
        self.recent: deque[Envelope] = deque([Envelope.around(current(), first_seq)], maxlen=RETAINED)
        self.first_seq = self.seq = first_seq
        self._current = current
        self._grown = asyncio.Event()
        self._is_closed = False

    def route(self, event: Event, run: str | None = None) -> Envelope:
        self.seq += 1
        self.recent.append(envelope := Envelope.around(event, self.seq, run))
        self._grown.set()
        return envelope

    def reset(self) -> Envelope:
        """The whole state as of the latest envelope."""
        return Envelope.around(self._current(), self.seq)

    async def follow(self, after: int | None) -> AsyncGenerator[Envelope]:
        """Every envelope after `after`, or from the beginning. A reset stands in for any that are gone."""
        cursor = self.first_seq - 1 if after is None else after
        self.viewers += 1
        try:
            while not self._is_closed or cursor != self.seq:
                behind = self.seq - cursor
                if behind == 0:
                    self._grown.clear()
                    await self._grown.wait()
                elif 0 < behind <= len(self.recent):
                    cursor += 1
                    yield self.recent[-behind]
                else:
                    cursor = self.seq
                    yield self.reset()
        finally:
            self.viewers -= 1

    def close(self) -> None:
        self._is_closed = True
        self._grown.set()
