"""The narration of a demo, which moves on as the viewer does each thing."""

from collections.abc import Sequence

from msgspec import Struct
from textual.reactive import reactive

from tether_tui.render.inline import inline_spans
from tether_tui.render.layout import MEASURE
from tether_tui.render.rows import Row, Span, wrap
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
        body = wrap(inline_spans(narration.text), min(width - 2, MEASURE))
        body += (Row((meter,)) for meter in narration.meters or ())
        return [rule([(narration.title, "heading")], width, narration.progress), *indented(body)]
