"""A guide: the narration of a demo, which moves on as the viewer does each thing."""

from collections.abc import Awaitable, Callable, Sequence
from typing import TYPE_CHECKING

from tether_tui.render.inline import inline_spans
from tether_tui.render.rows import Row, Span, wrap
from tether_tui.ui.widgets.pane import Pane, indented, rule

if TYPE_CHECKING:
    from tether_tui.ui.app import TetherApp

Guide = Callable[["TetherApp"], Awaitable[None]]


class GuidePane(Pane):
    def __init__(self) -> None:
        super().__init__()
        self.title = self.step = self.text = ""
        self.meter: Span | None = None

    def rows(self, width: int, height: int) -> Sequence[Row]:
        if not self.text:
            return []
        body = wrap(inline_spans(self.text), min(width - 2, 150))
        if self.meter:
            body.append(Row((self.meter,)))
        return [rule([(self.title, "heading")], width, self.step), *indented(body)]
