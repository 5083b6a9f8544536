"""The messages that are waiting their turn."""

from collections.abc import Sequence

from textual.reactive import reactive

from tether_tui.core.text import one_line
from tether_tui.render.rows import Row, spread
from tether_tui.ui.keymap import Keymap
from tether_tui.ui.widgets.rows import RowsWidget, indented

_MOST_ROWS = 3


class QueuedMessages(RowsWidget):
    texts: reactive[tuple[str, ...]] = reactive(())

    def __init__(self, keymap: Keymap) -> None:
        super().__init__()
        self._hint = keymap.hints(up="edits")

    def rows(self, width: int, height: int) -> Sequence[Row]:
        lines = [one_line(text) for text in self.texts[:_MOST_ROWS]]
        if len(self.texts) > _MOST_ROWS:
            lines[-1] = f"and {len(self.texts) - _MOST_ROWS + 1} more"
        rows = [
            spread([("queued ", "accent"), (line, "")], [("" if number else self._hint, "muted")], width - 2)
            for number, line in enumerate(lines)
        ]
        return indented(rows)
