"""The narration of a demo, which moves on as the viewer does each thing."""

from collections.abc import Sequence

from msgspec import Struct
from textual.reactive import reactive

from tether_tui.render.layout import rows_of
from tether_tui.render.pieces import Piece
from tether_tui.render.rows import Row, Span
from tether_tui.ui.widgets.rows import RowsWidget, indented, rule


class Narration(Struct, frozen=True):
    title: str
    progress: str  # such as "2 of 4"
    text: str  # Markdown
    meters: tuple[Span, ...] = ()


class GuidePane(RowsWidget):
    narration: reactive[Narration | None] = reactive(None)

    def rows(self, width: int, height: int) -> Sequence[Row]:
        if (narration := self.narration) is None:
            return []
        body = list(rows_of(Piece("paragraph", narration.text), width - 2))
        body += (Row((meter,)) for meter in narration.meters)
        return [rule([(narration.title, "heading")], width, narration.progress), *indented(body)]
