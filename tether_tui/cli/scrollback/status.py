"""The passing line that says what a turn is doing while no words arrive."""

import time

from tether_tui.core import events, jsontext
from tether_tui.core.messages import ToolCall
from tether_tui.core.text import duration, one_line
lazy from tether_tui.render.headlines import headline

_STALL_SECONDS = 3
_TAIL_CHARACTERS = 400


class Status:
    def __init__(self, *, shows_answer: bool) -> None:
        """Where the answer is not on show as it arrives, its last words pass by here."""
        self._shows_answer = shows_answer
        self._calls: dict[str, str] = {}
        self._doing = ""
        self._tail = ""
        self._since = self._last_heard = time.monotonic()
        self._is_streaming = False

    def observe(self, event: events.Event) -> None:
        match event:
            case events.RequestStarted(model):
                self._begin(f"Waiting for {one_line(model)}")
            case events.RequestRetrying(_, delay, error):
                self._begin(f"Trying again in {duration(delay)}", error.message)
            case events.ThinkingDelta(_, content):
                self._stream("Thinking", content)
            case events.TextDelta(_, content):
                self._stream("" if self._shows_answer else "Answering", content)
            case events.ToolCallStarted(_, name):
                self._begin(one_line(name))
            case events.ToolCallFinished(call, name, arguments):
                self._calls[call] = _doing(ToolCall(call, name, jsontext.dump(arguments), phase="running"))
            case events.ToolCallRunning(call):
                self._begin(self._calls.get(call, "Running a tool"))
            case events.ToolCallProgress(_, output):
                self._tail = output[-_TAIL_CHARACTERS:]
            case events.ProviderToolUpdated(call):
                self._begin("" if call.result else _doing(call))
            case events.CompactionProgress(piece, pieces):
                self._begin("Summarising older messages", f"{piece} of {pieces}")
            case events.TurnCompleted() | events.RunCompleted():
                self._begin("")

    def describe(self) -> tuple[str, str]:
        """What is happening and for how long, and its latest words. Both are empty while words flow."""
        now = time.monotonic()
        if self._is_streaming and now - self._last_heard >= _STALL_SECONDS:
            return f"Nothing has arrived for {duration(int(now - self._last_heard))}", ""
        if not self._doing:
            return "", ""
        seconds = int(now - self._since)
        last_line = one_line(self._tail.rstrip().rpartition("\n")[2], _TAIL_CHARACTERS)
        return (f"{self._doing} · {duration(seconds)}" if seconds else self._doing), last_line

    def _begin(self, doing: str, detail: str = "") -> None:
        self._doing, self._tail, self._since, self._is_streaming = doing, detail, time.monotonic(), False

    def _stream(self, doing: str, content: str) -> None:
        if doing != self._doing:
            self._begin(doing)
        self._tail = (self._tail + content)[-_TAIL_CHARACTERS:]
        self._last_heard, self._is_streaming = time.monotonic(), True


def _doing(call: ToolCall) -> str:
    _glyph, *words = headline(call).spans
    return one_line("".join(text for text, _ in words))
