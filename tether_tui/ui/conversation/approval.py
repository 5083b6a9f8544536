"""The question that a tool call asks.

Typed text always goes to the draft, and a key chooses or answers only if the keyboard was quiet for a moment
before it, with the question on screen. So nothing typed ahead can approve anything.
"""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from textual import events
from textual.message import Message
from textual.reactive import reactive

from tether_tui.core.questions import Approval, Decision
from tether_tui.core.text import revealed
from tether_tui.render import assets
from tether_tui.render.lazy import LazyRows
from tether_tui.render.rows import BLANK, Row, Span, width_of_spans, with_target, wrap
from tether_tui.ui.widgets.rows import RowsWidget, indented, rule
lazy from tether_tui.render.previews import preview_rows

QUIET_SECONDS = 0.5
_TRANSCRIPT_ROWS = 3  # that a long preview leaves in view
_LABELS: dict[Decision, str] = {
    "once": "Allow once",
    "conversation": "Allow for this conversation",
    "folder": "Always in this folder",
    "deny": "Deny",
}
# Someone who presses these after a pause is looking at the question, and need not pause again.
_OWN_KEYS = {"enter", "tab", "shift+tab", "left", "right", "down", "pageup", "pagedown"}


class ApprovalPrompt(RowsWidget):
    approval: reactive[Approval | None] = reactive(None)  # None takes no room
    selected: reactive[Decision | None] = reactive(None)  # None until the user chooses one
    has_draft: reactive[bool] = reactive(False)
    was_too_soon: reactive[bool] = reactive(False)
    rows_taken: reactive[int] = reactive(0)  # by the header, the composer and the like

    @dataclass
    class Answered(Message):
        approval: Approval
        decision: Decision

    def __init__(self) -> None:
        super().__init__()
        self._preview = LazyRows(self._preview_rows)
        self._armed_at = 0.0

    def on_mount(self) -> None:
        self.screen.screen_layout_refresh_signal.subscribe(self, self._measure_siblings)

    def watch_approval(self, approval: Approval | None) -> None:
        self._preview = LazyRows(self._preview_rows)
        self.was_too_soon = False
        self.disarm()
        if approval and approval.path:
            self.run_worker(self._colour(approval.path), "asset")

    @property
    def is_armed(self) -> bool:
        return time.perf_counter() >= self._armed_at

    def disarm(self) -> None:
        self.selected = None
        self._armed_at = time.perf_counter() + QUIET_SECONDS

    def note_input(self, event: events.Key | events.Paste) -> None:
        """Sees every key before it is handled. What counts is when it was pressed, which may be earlier."""
        is_own = isinstance(event, events.Key) and event.key in _OWN_KEYS and self.screen.is_active
        is_too_soon = event.time < self._armed_at
        if is_too_soon or not is_own:
            self.disarm()
        if self.approval:
            self.was_too_soon = is_own and is_too_soon

    def tab(self, step: int) -> None:
        """The first Tab stays on the narrowest answer, so that Tab and Enter never grant more."""
        if self.selected or step < 0:
            self.move(step)
        elif self.is_armed:
            self.selected = "once"

    def move(self, step: int) -> None:
        if self.is_armed:
            decisions = self._decisions
            self.selected = decisions[(decisions.index(self.selected or "once") + step) % len(decisions)]

    def answer(self, decision: Decision) -> None:
        if self.approval and self.is_armed:
            self.post_message(self.Answered(self.approval, decision))
            self.disarm()

    def turn_page(self, pages: int) -> bool:
        """Returns False if all of the preview is in view."""
        if can_turn := self.approval is not None and (self._preview.has_more or self._preview.top > 0):
            self._preview.scroll(pages=pages)
            self.refresh()
        return can_turn

    def on_click(self, event: events.Click) -> None:
        target = self.target_under(event)
        if decision := next((decision for decision in self._decisions if decision == target), None):
            self.answer(decision)

    def on_mouse_scroll_up(self) -> None:
        self.turn_page(-1)

    def on_mouse_scroll_down(self) -> None:
        self.turn_page(1)

    def rows(self, width: int, height: int) -> Sequence[Row]:
        if (approval := self.approval) is None or width < 5:
            return []
        title = wrap([(f"{revealed(approval.title)}?", "strong")], width - 2)
        answers = [*self._button_rows(width - 2), *wrap([self._note(approval)], width - 2)]
        own_rows = len(title) + len(answers) + 2  # with the heading, and the row for `more`
        preview = self._preview.window(
            width - 2, max(1, height - self.rows_taken - own_rows - _TRANSCRIPT_ROWS)
        )
        more = Row((("↓ There is more: pgdn shows it.", "warning"),)) if self._preview.has_more else BLANK
        heading = rule([("? ", "warning"), (approval.name, "warning strong")], width, self._hint())
        return [heading, *indented([*title, *preview, more, *answers])]

    @property
    def _decisions(self) -> list[Decision]:
        return list(_LABELS) if self.approval and self.approval.covers else ["once", "deny"]

    @property
    def _highlighted(self) -> Decision:
        return self.selected or ("deny" if self.has_draft else "once")

    def _hint(self) -> str:
        if self.has_draft and not self.selected:
            return "enter denies, and sends your words · tab chooses"
        if self.was_too_soon:
            return "keys count after half a second of quiet"
        return "enter answers · ← → choose · or type why not"

    def _note(self, approval: Approval) -> Span:
        if not approval.covers:
            return "This is always asked about.", "muted"
        covers = revealed(f"commands like {approval.prefix}" if approval.prefix else approval.covers)
        match self.selected:
            case "conversation":
                return f"Allows {covers} in this conversation, until you quit.", ""
            case "folder":
                return f"Allows {covers} here from now on. /tools withdraws it.", ""
        return f"The two wider answers allow {covers}.", "muted"

    def _measure_siblings(self, _: object) -> None:
        fixed = (one for one in self.siblings if one.styles.height and not one.styles.height.is_fraction)
        self.rows_taken = sum(one.outer_size.height for one in fixed if one.display)

    def _button_rows(self, width: int) -> Iterator[Row]:
        """A button is never split between two rows."""
        spans: list[Span] = []
        for decision in self._decisions:
            if decision == self._highlighted:
                text, roles = f"[{_LABELS[decision]}]", "accent strong cursor"
            else:
                text, roles = f" {_LABELS[decision]} ", "block"
            if spans and width_of_spans(spans) + len(text) > width:
                yield Row(tuple(spans))
                spans = []
            spans += (*with_target([(text, roles)], decision), (" ", ""))
        yield Row(tuple(spans))

    def _preview_rows(self, width: int) -> Iterator[Row]:
        return preview_rows(self.approval, width) if self.approval else iter(())

    async def _colour(self, path: str) -> None:
        await assets.prepare(assets.Highlighter(path.rpartition("/")[2]))
        top, self._preview = self._preview.top, LazyRows(self._preview_rows)
        self._preview.scroll(rows=top)
        self.refresh()
