"""The messages that are waiting their turn."""

from collections.abc import Sequence

from textual.reactive import reactive

from tether_tui.core.text import one_line
from tether_tui.render.rows import Row, spread
from tether_tui.ui.keymap import Keymap
from tether_tui.ui.widgets.rows import RowsWidget, indented

_MOST_ROWS = 3


class QueuedMessages(RowsWidget):
    steering: reactive[tuple[str, ...]] = reactive(())  # for the next step of the turn
    texts: reactive[tuple[str, ...]] = reactive(())  # for its end

    def __init__(self, keymap: Keymap) -> None:
        super().__init__()
        self._hint = keymap.hints(up="edits")

    def rows(self, width: int, height: int) -> Sequence[Row]:
        waiting = [
            *(("next step", text) for text in self.steering),
            *(("queued", text) for text in self.texts),
        ]
        if len(waiting) > _MOST_ROWS:
            waiting[_MOST_ROWS - 1 :] = [(waiting[-1][0], f"and {len(waiting) - _MOST_ROWS + 1} more")]
        rows = [
            spread(
                [(f"{when} ", "accent"), (one_line(text), "")],
                [("" if number else self._hint, "muted")],
                width - 2,
            )
            for number, (when, text) in enumerate(waiting)
        ]
        return indented(rows)
