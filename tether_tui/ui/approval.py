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
from tether_tui.render.rows import Row, Span, wrap
from tether_tui.ui.sheets.sheet import LazyRows
from tether_tui.ui.widgets.pane import indented, rule

Answer = Decision | Literal["explain"]

ARMING_SECONDS = 0.5
_DIFF_ROLES = {"+": "success", "-": "error", "@": "muted"}


class ApprovalPrompt:
    def __init__(self, approval: Approval) -> None:
        self.approval = approval
        self.selected: int | None = None
        self.answers: list[tuple[Answer, str]] = [
            ("once", "Allow once"),
            ("deny", "Deny"),
            ("explain", "Deny, saying why"),
        ]
        if approval.covers:
            self.answers.insert(1, ("conversation", "Allow for this conversation"))
        self._preview = LazyRows(self._preview_rows)
        self.disarm()

    def disarm(self) -> None:
        self.selected = None
        self._armed_at = time.monotonic() + ARMING_SECONDS

    @property
    def is_armed(self) -> bool:
        return time.monotonic() >= self._armed_at

    def take_key(self, key: str, *, has_draft: bool) -> bool:
        if key in ("pageup", "pagedown") and (self._preview.has_more or self._preview.top):
            return self._preview.take_key(key)
        steps = {"tab": 1, "shift+tab": -1}
        if self.selected is not None or not has_draft:
            steps |= {"right": 1, "down": 1, "left": -1}
        if key not in steps:
            return False
        if self.is_armed:
            first = 0 if steps[key] > 0 else len(self.answers) - 1
            self.selected = (
                first if self.selected is None else (self.selected + steps[key]) % len(self.answers)
            )
        return True

    def rows(self, width: int, height: int) -> list[Row]:
        approval = self.approval
        title = wrap([(f"{revealed(approval.title)}?", "strong")], width - 2)
        buttons = wrap(list(self._buttons()), width - 2)
        preview = self._preview.window(width - 2, max(1, height - len(title) - len(buttons) - 3))
        more = (
            f"↓ {counted(approval.preview.count(chr(10)) + 1, 'line')} in all: pgdn shows more"
            if self._preview.has_more
            else ""
        )
        is_standing = self.selected is not None and self.answers[self.selected][0] == "conversation"
        scope = f"From now on, {approval.covers} runs here without asking." if is_standing else ""
        protected = "" if approval.covers else "This file is protected, so it is always asked about."
        hint = "tab chooses · enter answers · esc stops" if self.selected is None else "enter answers"
        note = Row(((more or scope or protected, "warning" if more else "muted"),))
        return [
            rule([("? ", "warning"), (approval.name, "warning strong")], width, hint),
            *indented([*title, *preview, note, *buttons]),
        ]

    def _buttons(self) -> Iterator[Span]:
        for index, (_, label) in enumerate(self.answers):
            text = f"[{label}]" if index == self.selected else f" {label} "
            yield (
                text.replace(" ", "\xa0"),
                f"{'accent strong cursor' if index == self.selected else 'block'} answer={index}",
            )
            yield " ", ""

    def _preview_rows(self, width: int) -> Iterator[Row]:
        for line in self.approval.preview.split("\n") if self.approval.preview else ():
            role = _DIFF_ROLES.get(line[:1], "") if self.approval.form == "diff" else ""
            is_wrapped = False
            for start in range(0, len(line) or 1, 4000):
                parts = re.split(r"(‹U\+\w+›|⇥)", revealed(line[start : start + 4000]))
                spans = [
                    (part, "warning block" if number % 2 else f"{role} block")
                    for number, part in enumerate(parts)
                ]
                for row in wrap(spans, width - 2, at_words=False):
                    text = (("↪" if is_wrapped else " ", "faint block"), *row.spans)
                    yield Row((*text, (" " * (width - Row(text, len(text)).indent), "block")))
                    is_wrapped = True
