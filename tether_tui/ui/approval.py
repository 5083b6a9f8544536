"""The question that a tool call asks.

No answer is selected when it appears, typed text always goes to the draft, and keys count only
once it has been on screen for a moment. So nothing typed ahead can answer it.
"""

import re
import time
from collections.abc import Iterator
from typing import Literal

from tether_tui.core.conversation import Approval
from tether_tui.core.protocol import Decision
from tether_tui.core.text import counted, revealed
from tether_tui.render.rows import Row, Span, width_of_spans, wrap
from tether_tui.ui.sheets.sheet import LazyRows
from tether_tui.ui.widgets.pane import indented, rule

Answer = Decision | Literal["explain"]

ARMING_SECONDS = 0.5
_LABELS: dict[Answer, str] = {
    "once": "Allow once",
    "conversation": "Allow for this conversation",
    "deny": "Deny",
    "explain": "Deny, saying why",
}
_DIFF_ROLES = {"+": "success", "-": "error", "@": "muted"}
_SPELLED_OUT = re.compile(r"(‹U\+\w+›|⇥)")
_SLICE = 4000  # characters of a long line that are wrapped at a time


class ApprovalPrompt:
    def __init__(self, approval: Approval) -> None:
        self.approval = approval
        self.selected: int | None = None
        self._answers = [answer for answer in _LABELS if approval.covers or answer != "conversation"]
        self._preview = LazyRows(self._preview_rows)
        self.disarm()

    def disarm(self) -> None:
        self.selected = None
        self._armed_at = time.monotonic() + ARMING_SECONDS

    @property
    def is_armed(self) -> bool:
        return time.monotonic() >= self._armed_at

    @property
    def answer(self) -> Answer | None:
        return None if self.selected is None else self._answers[self.selected]

    def take_key(self, key: str, *, has_draft: bool) -> bool:
        if key in ("pageup", "pagedown") and (self._preview.has_more or self._preview.top):
            return self._preview.take_key(key)
        steps = {"tab": 1, "shift+tab": -1}
        if self.selected is not None or not has_draft:
            steps |= {"right": 1, "down": 1, "left": -1}
        if key not in steps:
            return False
        if self.is_armed:
            self._move(steps[key])
        return True

    def rows(self, width: int, height: int) -> list[Row]:
        approval = self.approval
        title = wrap([(f"{revealed(approval.title)}?", "strong")], width - 2)
        buttons = wrap(list(self._buttons()), width - 2)
        preview = self._preview.window(width - 2, max(1, height - len(title) - len(buttons) - 3))
        hint = "tab chooses · enter answers · esc stops" if self.selected is None else "enter answers"
        return [
            rule([("? ", "warning"), (approval.name, "warning strong")], width, hint),
            *indented([*title, *preview, Row((self._note(),)), *buttons]),
        ]

    def _move(self, step: int) -> None:
        if self.selected is None:
            self.selected = 0 if step > 0 else len(self._answers) - 1
        else:
            self.selected = (self.selected + step) % len(self._answers)

    def _note(self) -> Span:
        if self._preview.has_more:
            lines = self.approval.preview.count("\n") + 1
            return f"↓ {counted(lines, 'line')} in all: pgdn shows more", "warning"
        if self.answer == "conversation":
            return f"From now on, {self.approval.covers} runs here without asking.", "muted"
        if not self.approval.covers:
            return "This file is protected, so it is always asked about.", "muted"
        return "", "muted"

    def _buttons(self) -> Iterator[Span]:
        for index, answer in enumerate(self._answers):
            if index == self.selected:
                text, roles = f"[{_LABELS[answer]}]", "accent strong cursor"
            else:
                text, roles = f" {_LABELS[answer]} ", "block"
            yield text.replace(" ", "\xa0"), f"{roles} answer={index}"  # a button is never wrapped
            yield " ", ""

    def _preview_rows(self, width: int) -> Iterator[Row]:
        for line in self.approval.preview.split("\n") if self.approval.preview else ():
            role = _DIFF_ROLES.get(line[:1], "") if self.approval.form == "diff" else ""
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
