"""The question that a tool call asks.

No answer is selected when it appears, typed text always goes to the draft, and keys count only
once it has been on screen for a moment. So nothing typed ahead can answer it.
"""

import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from textual import events
from textual.message import Message
from textual.reactive import reactive

from tether_tui.core.conversation import Approval
from tether_tui.core.protocol import Decision
from tether_tui.core.text import counted, revealed
from tether_tui.render.lazy import LazyRows
from tether_tui.render.rows import Row, Span, width_of_spans, with_target, wrap
from tether_tui.ui.widgets.rows import RowsWidget, indented, rule

Button = Decision | Literal["explain"]

ARMING_SECONDS = 0.5
_ROWS_AROUND = 11  # of the rest of the screen, and of the question's own rule and note
_LABELS: dict[Button, str] = {
    "once": "Allow once",
    "conversation": "Allow for this conversation",
    "deny": "Deny",
    "explain": "Deny, saying why",
}
_DIFF_ROLES = {"+": "success", "-": "error", "@": "muted"}
_SPELLED_OUT = re.compile(r"(‹U\+\w+›|⇥)")
_SLICE = 4000  # characters of a long line that are wrapped at a time


class ApprovalPrompt(RowsWidget):
    approval: reactive[Approval | None] = reactive(None)  # None takes no room
    selected: reactive[Button | None] = reactive(None)

    @dataclass
    class Answered(Message):
        approval: Approval
        button: Button

    def __init__(self) -> None:
        super().__init__()
        self._preview = LazyRows(self._preview_rows)
        self._armed_at = 0.0

    def watch_approval(self) -> None:
        self._preview = LazyRows(self._preview_rows)
        self.disarm()

    def disarm(self) -> None:
        self.selected = None
        self._armed_at = time.monotonic() + ARMING_SECONDS

    @property
    def is_armed(self) -> bool:
        return time.monotonic() >= self._armed_at

    def move(self, step: int) -> None:
        buttons = self._buttons
        if self.is_armed and self.selected:
            self.selected = buttons[(buttons.index(self.selected) + step) % len(buttons)]
        elif self.is_armed:
            self.selected = buttons[0 if step > 0 else -1]

    def answer(self, button: Button) -> None:
        if self.approval and self.is_armed:
            self.post_message(self.Answered(self.approval, button))
            self.disarm()

    def turn_page(self, pages: int) -> bool:
        """Returns False if all of the preview is in view."""
        if can_turn := self._preview.has_more or self._preview.top > 0:
            self._preview.scroll(pages=pages)
            self.refresh()
        return can_turn

    def on_click(self, event: events.Click) -> None:
        target = self.target_under(event)
        if button := next((button for button in self._buttons if button == target), None):
            self.answer(button)

    def on_mouse_scroll_up(self) -> None:
        self.turn_page(-1)

    def on_mouse_scroll_down(self) -> None:
        self.turn_page(1)

    def rows(self, width: int, height: int) -> Sequence[Row]:
        if (approval := self.approval) is None or width < 5:
            return []
        title = wrap([(f"{revealed(approval.title)}?", "strong")], width - 2)
        buttons = wrap(list(self._button_spans()), width - 2)
        preview = self._preview.window(width - 2, max(1, height - len(title) - len(buttons) - _ROWS_AROUND))
        hint = "enter answers" if self.selected else "tab chooses · enter answers · esc stops"
        return [
            rule([("? ", "warning"), (approval.name, "warning strong")], width, hint),
            *indented([*title, *preview, Row((self._note(approval),)), *buttons]),
        ]

    @property
    def _buttons(self) -> list[Button]:
        can_grant = self.approval and self.approval.covers
        return [button for button in _LABELS if can_grant or button != "conversation"]

    def _note(self, approval: Approval) -> Span:
        if self._preview.has_more:
            lines = approval.preview.count("\n") + 1
            return f"↓ {counted(lines, 'line')} in all: pgdn shows more", "warning"
        if self.selected == "conversation":
            return f"From now on, {approval.covers} runs here without asking.", "muted"
        if not approval.covers:
            return "This file is protected, so it is always asked about.", "muted"
        return "", "muted"

    def _button_spans(self) -> Iterator[Span]:
        for button in self._buttons:
            if button == self.selected:
                text, roles = f"[{_LABELS[button]}]", "accent strong cursor"
            else:
                text, roles = f" {_LABELS[button]} ", "block"
            yield from with_target([(text.replace(" ", "\xa0"), roles)], button)  # a button is never wrapped
            yield " ", ""

    def _preview_rows(self, width: int) -> Iterator[Row]:
        approval = self.approval
        if approval is None or not approval.preview:
            return
        for line in approval.preview.split("\n"):
            role = _DIFF_ROLES.get(line[:1], "") if approval.form == "diff" else ""
            is_wrapped = False
            for start in range(0, len(line) or 1, _SLICE):
                parts = _SPELLED_OUT.split(revealed(line[start : start + _SLICE]))
                spans = [
                    (part, "warning block" if number % 2 else f"{role} block")
                    for number, part in enumerate(parts)
                ]
                for row in wrap(spans, width - 2, at_words=False):
                    text = (("↪" if is_wrapped else " ", "faint block"), *row.spans)
                    yield Row((*text, (" " * (width - width_of_spans(text)), "block")))
                    is_wrapped = True
