"""Where a message is written."""

from collections.abc import Sequence

from textual import events
from textual.geometry import Offset

from tether_tui.core.conversation import ConversationState
from tether_tui.core.text import counted, one_line
from tether_tui.render.rows import Row, Span, clipped
from tether_tui.ui.editor import EditorRow
from tether_tui.ui.widgets.pane import Pane, rule

_MARGIN = 3
_MOST_ROWS = 12
_LONG_DRAFT = 2000


class Composer(Pane):
    def __init__(self) -> None:
        super().__init__()
        self._top = 0
        self._shown: list[EditorRow] = []

    def slice(self, state: ConversationState) -> object:
        return state.is_busy

    def rows(self, width: int, height: int) -> Sequence[Row]:
        """While a sheet is open, this shows the sheet's own field, and the draft waits."""
        editor, sheet = self.tether.editor, self.tether.tray.sheet
        editor.width = max(width - _MARGIN - 1, 3)
        rows, cursor_row, cursor_column = editor.layout()
        most = max(1, min(height // 3, _MOST_ROWS))
        self._top = max(0, min(self._top, cursor_row, len(rows) - most), cursor_row - most + 1)
        self._shown = rows[self._top : self._top + most]
        is_active = bool(sheet) or self.tether.transcript.cursor is None
        field = []
        for number, (start, row) in enumerate(self._shown, self._top):
            if sheet and sheet.is_secret:
                row = Row((("•" * len(row.text), ""),))
            if number == cursor_row and is_active:
                row = editor.with_cursor(start, row)
            margin = (" › " if start == 0 else "   ", "accent" if is_active else "muted")
            field.append(Row((margin, *row.spans)))
        if not editor.text:
            field[0] = Row(clipped([*field[0].spans, (self._placeholder(), "muted")], width))
        # An input method draws its candidates where the terminal's own cursor is.
        field_y = height - 1 - len(field)
        self.app.cursor_position = Offset(_MARGIN + cursor_column, field_y + cursor_row - self._top)
        length = counted(len(editor.text), "character") if len(editor.text) > _LONG_DRAFT else ""
        return [rule(self._title(), width, length), *field]

    def _placeholder(self) -> str:
        if sheet := self.tether.tray.sheet:
            return sheet.placeholder
        if self.state.is_busy and not self.tether.draft.editing:
            return "Write the next message; it will wait its turn"
        return ""

    def _title(self) -> list[Span]:
        draft = self.tether.draft
        facts = ["editing a message, on a new branch"] if draft.editing else []
        facts += (f"+ {one_line(file.name)}" for file in draft.attachments)
        return [(" · ".join(facts), "accent")] if facts and not self.tether.tray.sheet else []

    def on_click(self, event: events.Click) -> None:
        self.tether.transcript.cursor = None
        if 0 < event.y <= len(self._shown):
            self.tether.editor.move_to_cell(self._shown[event.y - 1], event.x - _MARGIN)
        self.tether.invalidate()
