"""Updates: what a model says, in no provider's words.

A reply is `Opened`, any number of the others, then one `Finish`. A request that the server does
not accept gives only the `Finish`.
"""

import time
from collections.abc import Callable

from msgspec import Struct

from tether_tui.core.errors import Failure
from tether_tui.core.messages import Citation, FinishReason, Timing, ToolCall, Usage


class Opened(Struct, frozen=True):
    provider: str


class Text(Struct, frozen=True):
    text: str


class Thinking(Struct, frozen=True):
    text: str


class CallStarted(Struct, frozen=True):
    id: str
    name: str


class CallFragment(Struct, frozen=True):
    id: str
    text: str


class CallReady(Struct, frozen=True):
    """A call whose arguments are complete."""

    call: ToolCall


class ProviderCall(Struct, frozen=True):
    """The latest state of a tool that the provider runs itself."""

    call: ToolCall


class Cited(Struct, frozen=True):
    citation: Citation


class Counted(Struct, frozen=True):
    """Usage so far. It replaces any earlier count."""

    usage: Usage


class Finish(Struct, frozen=True):
    reason: FinishReason
    error: Failure | None = None
    native: str | None = None
    paused: bool = False  # the provider wants this reply sent back so that it can go on
    timing: Timing | None = None  # as recorded, in a replay


Update = (
    Opened
    | Text
    | Thinking
    | CallStarted
    | CallFragment
    | CallReady
    | ProviderCall
    | Cited
    | Counted
    | Finish
)


class Stopwatch:
    """Times a reply from its updates."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._asked = clock()
        self._first: float | None = None
        self._thinking_since: float | None = None
        self._thought = 0.0

    def see(self, update: Update) -> None:
        if self._first is None and not isinstance(update, Opened | Counted | Finish):
            self._first = self._clock()
        if type(update) is Thinking:
            self._thinking_since = self._thinking_since or self._clock()
        elif self._thinking_since is not None and not isinstance(update, Counted):
            self._thought, self._thinking_since = self.thinking, None

    @property
    def thinking(self) -> float:
        return self._thought + (0 if self._thinking_since is None else self._clock() - self._thinking_since)

    def read(self) -> Timing:
        if self._first is None:
            return Timing()
        seconds = (self._first - self._asked, self.thinking, self._clock() - self._first)
        return Timing(*(round(value, 3) for value in seconds))
