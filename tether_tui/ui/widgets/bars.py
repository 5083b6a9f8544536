"""The first and last rows of the screen."""

from collections.abc import Iterator, Sequence

from tether_tui.core.conversation import Activity, ConversationState
from tether_tui.core.text import duration, one_line, quantity
from tether_tui.render.rows import Row, Span, spread, width_of_spans, with_role
from tether_tui.ui.widgets.pane import Pane, indented

_WAITING_FOR = {
    "starting": "starting",
    "connecting": "waiting for the server",
    "waiting": "waiting for the first token",
    "thinking": "thinking",
    "streaming": "streaming",
    "arguments": "receiving arguments for {}",
    "approval": "waiting for your approval",
    "tool": "running {}",
    "compacting": "summarising, part {}",
}


class Header(Pane):
    waiting_elsewhere = 0  # how many other conversations need an approval

    def slice(self, state: ConversationState) -> object:
        return state.title, state.options

    def rows(self, width: int, height: int) -> Sequence[Row]:
        options = self.state.options
        provider, _, model = (options.model or "").partition("/")
        facts = [
            one_line(model, width // 2),
            provider,
            options.effort,
            "schema" if options.schema else "",
            "web" if options.web_search else "",
        ]
        left = [("tether", "heading"), (f" · {one_line(self.state.title)}" if self.state.title else "", "")]
        right = [(" · ".join(filter(None, facts)) or "no model", "muted")]
        if self.waiting_elsewhere:
            way_there = self.tether.preferences.keymap.hints(resume="conversations")
            right = [
                (f"? {self.waiting_elsewhere} waiting for approval", "warning"),
                (f" · {way_there}", "muted"),
            ]
        row = spread(left, right, width - 2)
        return [Row(with_role([(" ", ""), *row.spans], "block"), fill="block")]


class StatusLine(Pane):
    def __init__(self) -> None:
        super().__init__()
        self._timed: Activity | None = None
        self._since = 0.0

    def slice(self, state: ConversationState) -> object:
        return state.activity, state.messages[-1:], state.context_limit, state.cost

    def rows(self, width: int, height: int) -> Sequence[Row]:
        figures = () if self.tether.transcript.cursor else self._figures()  # its keys need the room
        left = [*self._activity(), *((f" · {figure}", "muted") for figure in figures)]
        hints = self._hints()
        if width_of_spans(left) + len(hints) + 4 > width:
            hints, _, _ = hints.partition(" · ")
        return indented([spread(left, [(hints, "muted")], width - 2)])

    def _activity(self) -> list[Span]:
        activity, now = self.state.activity, self.tether.clock()
        if activity != self._timed:
            self._timed = activity
            self._since = now
        if activity is None:
            return [("○ ", "muted"), ("ready", "muted")]
        seconds = int(now - self._since)
        if activity.kind == "retry":
            left = max(1, round(activity.seconds) - seconds)
            return [
                ("↻ ", "warning"),
                (f"retrying in {left} s", ""),
                (f" · {one_line(activity.detail)}", "muted"),
            ]
        words = _WAITING_FOR[activity.kind].format(one_line(activity.detail) or "tools")
        return [("● ", "accent"), (words, ""), (f" {duration(seconds)}" if seconds else "", "muted")]

    def _figures(self) -> Iterator[str]:
        state = self.state
        replies = (one for one in reversed(state.recent(4)) if one.finish or one.role == "summary")
        reply = next(replies, None)
        usage, timing = reply and reply.usage, reply and reply.timing
        if timing and not state.is_busy:
            if usage and usage.output > 1 and timing.streaming >= 0.05:
                yield f"{usage.output / timing.streaming:.0f} tok/s"
            if timing.first_token:
                yield f"first token {duration(timing.first_token)}"
        if usage and (used := usage.input + usage.output):
            limit = state.context_limit
            yield f"{used / limit:.0%} of {quantity(limit)}" if limit else f"{quantity(used)} tokens"
        if state.cost:
            yield f"${state.cost:.{2 if state.cost >= 0.1 else 4}f}"

    def _hints(self) -> str:
        hints, transcript = self.tether.preferences.keymap.hints, self.tether.transcript
        if self.tether.tray.sheet:
            return hints(escape="close")
        if transcript.cursor:
            message = transcript.viewport.message(transcript.cursor.entry)
            if message and message.branch:
                return hints(
                    previous_branch="earlier", next_branch="later", copy_marked="copy", escape="back"
                )
            return hints(
                copy_marked="copy", fold="fold", edit_marked="edit", regenerate_marked="retry", escape="back"
            )
        if self.state.is_busy:
            return hints(escape="stop", thinking="thinking", help="help")
        if transcript.selection:
            return hints(interrupt="copy")
        return hints(help="help", model="model", resume="conversations")
