"""The space above the composer: a sheet, or else an approval, the queue and completions; and any message."""

from collections.abc import Sequence
from typing import Any

from textual import events

from tether_tui.core.conversation import ConversationState
from tether_tui.core.text import one_line
from tether_tui.render.rows import Row, Span, spread, wrap
from tether_tui.ui.approval import ApprovalPrompt
from tether_tui.ui.sheets.sheet import Sheet
from tether_tui.ui.widgets.pane import Pane, indented, rule

_QUEUE_ROWS = 3
_COMPLETION_ROWS = 8


class Tray(Pane):
    def __init__(self) -> None:
        super().__init__()
        self.sheet: Sheet[Any] | None = None
        self.message: Span | None = None
        self._prompt: ApprovalPrompt | None = None

    @property
    def prompt(self) -> ApprovalPrompt | None:
        """The approval that is on screen."""
        waiting = self.state.approvals[0] if self.state.approvals and not self.sheet else None
        if waiting is None:
            self._prompt = None
        elif self._prompt is None or self._prompt.approval is not waiting:
            self._prompt = ApprovalPrompt(waiting)
        return self._prompt

    def slice(self, state: ConversationState) -> object:
        return state.approvals, state.queue

    def rows(self, width: int, height: int) -> Sequence[Row]:
        message = indented(wrap([self.message], width - 2))[: height // 3] if self.message else []
        room = max(3, height - 8 - len(message))
        if self.sheet:
            return [*message, *self.sheet.rows(width, room)]
        choices = self.tether.completion.choices
        rows = [*message, *self._queue_rows(width)]
        if choices.items:
            rows += [rule([], width, "tab completes"), *choices.rows(width, min(_COMPLETION_ROWS, room // 2))]
        prompt = self.prompt
        return [*prompt.rows(width, max(6, room - len(rows))), *rows] if prompt else rows

    def _queue_rows(self, width: int) -> list[Row]:
        queue, hint = self.state.queue, self.tether.preferences.keymap.hints(up="edits")
        lines = [one_line(text) for text in queue[:_QUEUE_ROWS]]
        if len(queue) > _QUEUE_ROWS:
            lines[-1] = f"and {len(queue) - _QUEUE_ROWS + 1} more"
        rows = [
            spread([("queued ", "accent"), (line, "")], [("" if number else hint, "muted")], width - 2)
            for number, line in enumerate(lines)
        ]
        return indented(rows)

    def on_click(self, event: events.Click) -> None:
        if (index := self.clicked(event.x, event.y, "answer")) and self.prompt and self.prompt.is_armed:
            self.prompt.selected = int(index)
            self.tether.perform("send")
        elif (index := self.clicked(event.x, event.y, "pick")) and self.sheet:
            self.sheet.take_click(int(index))
        elif index and self.tether.completion.choices.select(int(index)):
            self.tether.completion.accept()
        self.tether.after_input()

    def on_mouse_scroll_up(self) -> None:
        self._wheel("up")

    def on_mouse_scroll_down(self) -> None:
        self._wheel("down")

    def _wheel(self, key: str) -> None:
        if self.sheet:
            self.sheet.take_key(key)
        elif self.prompt:
            self.prompt.take_key(f"page{key}", has_draft=True)
        self.invalidate()
