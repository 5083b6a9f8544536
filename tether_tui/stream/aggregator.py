"""Merges deltas, so that a consumer gets fewer and larger ones. It never changes text or order."""

import asyncio
import re
import time
from collections.abc import Callable

from tether_tui.core.events import Delta, Event, TextDelta, ThinkingDelta, ToolCallDelta
from tether_tui.core.inspection import StreamSettings

BUFFER_CHARACTERS = 8192
_DELTAS = (TextDelta, ThinkingDelta, ToolCallDelta)
_PUNCTUATION = re.compile(r"[.,;:!?\n。，；：！？、]")
_BLOCK_END = re.compile(r"\n\n|\n```\n")


class Aggregator:
    """The first delta of a series goes out at once. Any other event flushes what is held, then passes."""

    def __init__(self, settings: StreamSettings, emit: Callable[[Event], None]) -> None:
        self.settings = settings
        self.merged = 0
        self._emit = emit
        self._series: tuple[type[Delta], str] | None = None
        self._held: list[str] = []
        self._size = 0
        self._flush_timer: asyncio.Handle | None = None
        self._last_arrival = self._last_sent = 0.0

    def push(self, event: Event) -> None:
        if not isinstance(event, _DELTAS):
            self._pass(event, None)
            return
        series = (type(event), event.id if type(event) is ToolCallDelta else event.message_id)
        if series != self._series:
            self._pass(event, series)
            return
        content = event.content
        self._held.append(content)
        self._size += len(content)
        if self._size >= BUFFER_CHARACTERS or self._is_due(content):
            self.flush()
        elif self.settings.strategy == "time":
            self._schedule_flush()

    def flush(self) -> None:
        if self._flush_timer:
            self._flush_timer.cancel()
            self._flush_timer = None
        if self._series and self._held:
            kind, owner = self._series
            content = "".join(self._held)
            self.merged += len(self._held) - 1
            self._held, self._size, self._last_sent = [], 0, time.monotonic()
            self._emit(kind(owner, content))

    def _pass(self, event: Event, series: tuple[type[Delta], str] | None) -> None:
        self.flush()
        self._series = series
        self._last_arrival = self._last_sent = time.monotonic()
        self._emit(event)

    def _is_due(self, latest: str) -> bool:
        match self.settings.strategy:
            case "time":
                return not self.settings.window_ms
            case "length":
                return self._size >= self.settings.length
            case "punctuation":
                return bool(_PUNCTUATION.search(latest))
            case "block":
                return "\n" in latest and bool(_BLOCK_END.search("".join(self._held[-5:])))
            case "tool":
                return False

    def _schedule_flush(self) -> None:
        """A delta that follows a pause waits only for the others that were read with it."""
        now, window = time.monotonic(), self.settings.window_ms / 1000
        pause, self._last_arrival = now - self._last_arrival, now
        if self._flush_timer is None:
            loop, rest = asyncio.get_running_loop(), self._last_sent + window - now
            is_due = pause >= window or rest <= 0
            self._flush_timer = loop.call_soon(self.flush) if is_due else loop.call_later(rest, self.flush)
