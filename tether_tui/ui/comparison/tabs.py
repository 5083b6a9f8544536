"""The row that names the columns. Where only one column fits, it shows how the others are doing."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from textual import events
from textual.message import Message
from textual.reactive import reactive

from tether_tui.core.conversation import RunState
from tether_tui.core.text import one_line
from tether_tui.render.rows import Row, Span, spread, with_role, with_target
from tether_tui.ui.widgets.rows import RowsWidget


class Tab(NamedTuple):
    run: str
    label: str
    status: Span

    @classmethod
    def of(cls, run: RunState) -> Tab:
        return cls(run.id, one_line(run.label), _status(run))


class Tabs(RowsWidget):
    DEFAULT_CSS = "Tabs { height: 1; }"

    tabs: reactive[tuple[Tab, ...]] = reactive(())
    chosen: reactive[str] = reactive("")

    @dataclass
    class Clicked(Message):
        run: str

    def rows(self, width: int, height: int) -> Sequence[Row]:
        spans: list[Span] = []
        for number, tab in enumerate(self.tabs):
            share = (number + 1) * width // len(self.tabs) - number * width // len(self.tabs)
            is_chosen = tab.run == self.chosen
            title = [
                (f"{'›' if is_chosen else ' '}{number + 1} ", "accent"),
                tab.status,
                (f" {tab.label}", "strong" if is_chosen else "muted"),
            ]
            cell = spread(title, [], max(0, share - 1)).spans
            spans += [*with_target(with_role(cell, "selected" if is_chosen else "block"), tab), (" ", "")]
        return [Row(tuple(spans))]

    def on_click(self, event: events.Click) -> None:
        if isinstance(tab := self.target_under(event), Tab):
            self.post_message(self.Clicked(tab.run))


def _status(run: RunState) -> Span:
    """Each state has its own glyph, so that none depends on colour."""
    if run.activity:
        return {"retry": ("↻", "warning"), "approval": ("?", "warning")}.get(
            run.activity.kind, ("●", "accent")
        )
    if run.outcome and run.outcome.error:
        return "✗", "error"
    if run.can_continue:
        return "■", "muted"
    return ("✓", "success") if run.messages else ("○", "muted")
