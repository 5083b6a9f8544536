"""The first row of the screen: the conversation's title, and how it asks."""

from collections.abc import Sequence

from textual.reactive import reactive

from tether_tui.core.request import Options
from tether_tui.core.text import one_line
from tether_tui.render.rows import Row, spread, with_role
from tether_tui.ui.keymap import Keymap
from tether_tui.ui.widgets.rows import RowsWidget


class Header(RowsWidget):
    DEFAULT_CSS = "Header { height: 1; }"

    title: reactive[str] = reactive("")
    options: reactive[Options] = reactive(Options())
    compared: reactive[int] = reactive(0)  # how many models are answering side by side
    waiting_elsewhere: reactive[int] = reactive(0)  # how many other conversations need an approval

    def __init__(self, keymap: Keymap) -> None:
        super().__init__()
        self._keymap = keymap

    def rows(self, width: int, height: int) -> Sequence[Row]:
        options = self.options
        provider, _, model = (options.model or "").partition("/")
        facts = [
            f"comparing {self.compared} models" if self.compared else one_line(model, width // 2),
            provider,
            options.effort,
            "schema" if options.schema else "",
            "web" if options.web_search else "",
        ]
        left = [("tether", "heading"), (f" · {one_line(self.title)}" if self.title else "", "")]
        right = [(" · ".join(filter(None, facts)) or "no model", "muted")]
        if self.waiting_elsewhere:
            right = [
                (f"? {self.waiting_elsewhere} waiting for approval", "warning"),
                (f" · {self._keymap.hints(resume='conversations')}", "muted"),
            ]
        row = spread(left, right, width - 2)
        return [Row(with_role([(" ", ""), *row.spans], "block"), fill="block")]
