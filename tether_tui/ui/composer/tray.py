"""The attachments of the draft, a row for each."""

from collections.abc import Sequence

from msgspec import Struct
from textual import events
from textual.reactive import reactive

from tether_tui.core.messages import Attachment
from tether_tui.core.text import one_line, quantity
from tether_tui.render.rows import Row, Span, spread
from tether_tui.ui.composer.mentioned import Mentioned
from tether_tui.ui.composer.room import likely_tokens
from tether_tui.ui.messages import ActionRequested
from tether_tui.ui.widgets.rows import RowsWidget, indented

_MOST_ROWS = 5
_CLICKABLE_COLUMNS = 4


class Item(Struct, frozen=True):
    name: str
    detail: str = ""
    tokens: int = 0
    problem: str = ""


def item_of(source: Attachment | Mentioned) -> Item:
    if isinstance(source, Attachment):
        return Item(source.name, source.detail, likely_tokens(source))
    if not source.attachments:
        return Item(source.readings[-1], source.note, problem=source.problem)
    first, *others = source.attachments
    detail = f"{len(others) + 1} attachments" if others else first.detail
    return Item(first.mention, detail, sum(map(likely_tokens, source.attachments)))


class Tray(RowsWidget):
    items: reactive[tuple[Item, ...]] = reactive(())
    step: reactive[str] = reactive("")

    def rows(self, width: int, height: int) -> Sequence[Row]:
        rows = [_row(item, width - 2) for item in self._shown]
        if hidden := len(self.items) - len(rows):
            rows.append(Row(((f"  and {hidden} more", "muted"),)))
        if self.step:
            reading: list[Span] = [("● ", "accent"), (f"reading {one_line(self.step)}", "")]
            rows.append(spread(reading, [("esc stops", "muted")], width - 2))
        return indented(rows)

    def on_click(self, event: events.Click) -> None:
        if event.y < len(self._shown) and event.x >= self.size.width - _CLICKABLE_COLUMNS:
            self.post_message(ActionRequested("detach", self._shown[event.y].name))

    @property
    def _shown(self) -> tuple[Item, ...]:
        """Where there are too many, those with a problem come first."""
        if len(self.items) <= _MOST_ROWS:
            return self.items
        return tuple(sorted(self.items, key=lambda item: not item.problem)[: _MOST_ROWS - 1])


def _row(item: Item, width: int) -> Row:
    left: list[Span] = [("+ ", "accent"), (one_line(item.name), ""), (f"  {one_line(item.detail)}", "muted")]
    if item.problem:
        left = [(f"! {one_line(item.problem, 400)}", "warning")]
    size = f"{quantity(item.tokens)} token{'s' * (item.tokens > 1)}  " if item.tokens else ""
    return spread(left, [(f"{size}✕", "muted")], width)
