"""Where a message is written."""

from collections.abc import Sequence

from textual import events
from textual.geometry import Offset

from tether_tui.core.conversation import ConversationState
from tether_tui.core.text import counted, one_line
from tether_tui.render.rows import Row, Span, clipped
from tether_tui.ui.widgets.pane import Pane, rule

_MARGIN = 3
_LONG_DRAFT = 2000


class Composer(Pane):
    def __init__(self) -> None:
        super().__init__()
        self._top = 0
        self._shown: list[tuple[int, Row]] = []

    def slice(self, state: ConversationState) -> object:
        return state.is_busy

    def rows(self, width: int, height: int) -> Sequence[Row]:
        """While a sheet is open, this shows the sheet's own field, and the draft waits."""
        tether, sheet = self.tether, self.tether.tray.sheet
        editor, draft = tether.editor, tether.draft
        editor.width = max(width - _MARGIN - 1, 3)
        rows, (number, column) = editor.rows()
        most = max(1, min(height // 3, 12))
        self._top = max(0, min(self._top, number, len(rows) - most), number - most + 1)
        self._shown = rows[self._top : self._top + most]
        is_active = bool(sheet) or tether.transcript.cursor is None
        drawn = [
            rule(
                self._title(),
                width,
                counted(len(editor.text), "character") if len(editor.text) > _LONG_DRAFT else "",
            )
        ]
        for y, (start, row) in enumerate(self._shown, self._top):
            row = Row((("•" * len(row.text), ""),)) if sheet and sheet.is_secret else row
            spans = (editor.with_cursor(start, row) if y == number and is_active else row).spans
            drawn.append(Row(((" › " if start == 0 else "   ", "accent" if is_active else "muted"), *spans)))
        if not editor.text:
            waiting = (
                "Write the next message; it will wait its turn"
                if self.state.is_busy and not draft.editing
                else ""
            )
            drawn[1] = Row(
                clipped([*drawn[1].spans, (sheet.placeholder if sheet else waiting, "muted")], width)
            )
        # An input method draws its candidates where the terminal's own cursor is.
        self.app.cursor_position = Offset(
            _MARGIN + column, height - 1 - len(self._shown) + number - self._top
        )
        return drawn

    def _title(self) -> list[Span]:
        draft = self.tether.draft
        facts = [
            *["editing a message, on a new branch"] * bool(draft.editing),
            *(f"+ {one_line(file.name)}" for file in draft.attachments),
        ]
        return [(" · ".join(facts), "accent")] if facts and not self.tether.tray.sheet else []

    def on_click(self, event: events.Click) -> None:
        self.tether.transcript.cursor = None
        if 0 < event.y <= len(self._shown):
            self.tether.editor.move_to_cell(self._shown[event.y - 1], event.x - _MARGIN)
        self.tether.invalidate()
