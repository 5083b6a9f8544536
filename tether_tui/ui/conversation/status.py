"""The last row of the screen: what the turn is waiting for, what it has cost, and the keys that matter."""

from collections.abc import Callable, Iterator, Sequence

from textual.reactive import reactive, var

from tether_tui.core.conversation import ConversationState
from tether_tui.core.messages import Message
from tether_tui.core.text import duration, one_line, quantity
from tether_tui.render.rows import Row, Span, spread, width_of_spans
from tether_tui.ui.widgets.rows import RowsWidget, indented

_STALL_SECONDS = 3
_ARRIVING = ("thinking", "streaming", "arguments")
_WAITING_FOR = {
    "starting": "starting",
    "connecting": "waiting for the server",
    "waiting": "waiting for the first token",
    "thinking": "thinking",
    "streaming": "streaming",
    "arguments": "receiving arguments for {}",
    "pending": "waiting to run {}",
    "approval": "waiting for your approval",
    "tool": "running {}",
    "compacting": "summarising, part {}",
}


class StatusLine(RowsWidget):
    DEFAULT_CSS = "StatusLine { height: 1; }"

    state: var[ConversationState] = var(ConversationState(), always_update=True)
    hints: reactive[str] = reactive("")
    shows_figures: reactive[bool] = reactive(True)
    is_paused: reactive[bool] = reactive(False)  # by the inspector, so silence is no stall

    def __init__(self, clock: Callable[[], float], subject: str = "the screen") -> None:
        super().__init__()
        self._subject = subject
        self._clock = clock
        self._activity_began = self._last_growth = clock()

    def watch_state(self, before: ConversationState, state: ConversationState) -> None:
        if state.activity != before.activity:
            self._activity_began = self._last_growth = self._clock()
        if _slice(before) != _slice(state):
            self.refresh()

    def note_growth(self) -> None:
        """More of the reply has arrived, which ends any stall."""
        last, self._last_growth = self._last_growth, self._clock()
        if self._last_growth - last >= _STALL_SECONDS:
            self.refresh()

    def watch_is_paused(self) -> None:
        self._last_growth = self._clock()

    def rows(self, width: int, height: int) -> Sequence[Row]:
        """Where there is too little room, the later hints go first, then the speeds, then the costs."""
        costs, speeds = (list(self._costs()), list(self._speeds())) if self.shows_figures else ([], [])
        hints = self.hints.split(" · ")
        dispensable = [(hints, 2), (speeds, 1), (hints, 1), (speeds, 0), (costs, 1)]
        activity = self._activity()

        def left() -> list[Span]:
            return [*activity, *((f" · {figure}", "muted") for figure in costs + speeds)]

        for items, least in dispensable:
            while len(items) > least and width_of_spans(left()) + len(" · ".join(hints)) + 4 > width:
                items.pop()
        return indented([spread(left(), [(" · ".join(hints), "muted")], width - 2)])

    def _activity(self) -> list[Span]:
        activity, now = self.state.activity, self._clock()
        if not self.state.is_connected:
            return [("◌ ", "warning"), ("not connected", "warning")]
        if self.is_paused:
            return [("◌ ", "warning"), (f"{self._subject} is paused", "warning")]
        if activity is None:
            loading = " · loading the model" if self.state.is_loading_model else ""
            return [("○ ", "muted"), ("ready", "muted"), (loading, "muted")]
        seconds = int(now - self._activity_began)
        if (runs := self.state.runs) and activity.kind != "approval":
            return [("● ", "accent"), (f"{_busy_runs(self.state)} of {len(runs)} answering", "")]
        if activity.kind == "retry":
            left = max(1, round(activity.seconds) - seconds)
            return [
                ("↻ ", "warning"),
                (f"retrying in {left} s", ""),
                (f" · {one_line(activity.detail)}", "muted"),
            ]
        if activity.kind in _ARRIVING and (silence := int(now - self._last_growth)) >= _STALL_SECONDS:
            return [("◌ ", "warning"), (f"nothing has arrived for {duration(silence)}", "warning")]
        words = _WAITING_FOR[activity.kind].format(one_line(activity.detail) or "tools")
        return [("● ", "accent"), (words, ""), (f" {duration(seconds)}" if seconds else "", "muted")]

    def _last_reply(self) -> Message | None:
        replies = (one for one in reversed(self.state.recent(4)) if one.finish or one.role == "summary")
        return None if self.state.runs else next(replies, None)

    def _costs(self) -> Iterator[str]:
        state, reply = self.state, self._last_reply()
        if reply and reply.usage and (used := reply.usage.input + reply.usage.output):
            limit = state.context_limit
            yield f"{used / limit:.0%} of {quantity(limit)}" if limit else f"{quantity(used)} tokens"
        if state.cost:
            yield f"${state.cost:.{2 if state.cost >= 0.1 else 4}f}"

    def _speeds(self) -> Iterator[str]:
        reply = self._last_reply()
        if reply and (timing := reply.timing) and not self.state.is_busy:
            if reply.usage and reply.usage.output > 1 and timing.streaming >= 0.05:
                yield f"{reply.usage.output / timing.streaming:.0f} tok/s"
            if timing.first_token:
                yield f"first token {duration(timing.first_token)}"


def _slice(state: ConversationState) -> object:
    return (
        state.activity,
        state.messages[-1:],
        state.context_limit,
        state.cost,
        state.is_loading_model,
        state.is_connected,
        _busy_runs(state),
    )


def _busy_runs(state: ConversationState) -> int:
    return sum(run.is_busy for run in state.runs)
