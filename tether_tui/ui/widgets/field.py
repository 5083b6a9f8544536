"""The text field of the composer and of every modal screen."""

import re
import unicodedata
from dataclasses import replace
from typing import ClassVar

from textual import events
from textual.binding import BindingType
from textual.containers import Horizontal
from textual.geometry import Region, Size
from textual.strip import Strip
from textual.widget import Widget
from textual.widgets.text_area import Edit, EditResult, Location

from tether_tui.core.text import counted, printable, with_plain_newlines
from tether_tui.render.widths import JOINER, width_of
from tether_tui.ui.terminal.text_area import QuickTextArea
from tether_tui.ui.widgets.rows import Paragraph

# Past these, a TextArea takes longer than a frame over each key, so the text is shown as a stand-in.
_LONGEST_TEXT = 20_000
_LONGEST_LINE = 3000
_STAND_IN = re.compile(r"(\[Text \d+: [\d,]+ characters?\])")


def typed_text(character: str | None) -> str:
    """What a key writes, if anything.

    Textual goes by `str.isprintable`, which drops wide and no-break spaces, the joiners of Persian and of
    emoji, and any character that is newer than Python. Terminals send special keys as private-use ones.
    """
    return character if character and unicodedata.category(character[0]) not in ("Cc", "Co") else ""


def can_be_shown(text: str) -> bool:
    is_long = len(text) > _LONGEST_TEXT or max(map(len, text.split("\n"))) > _LONGEST_LINE
    return not is_long and printable(text) == text


class TextField(QuickTextArea, inherit_bindings=False):
    """A TextArea that holds any text exactly, and has readline's cuts. The app's table gives it its keys.

    Read and set it through `value`. `text` is what is shown, with a stand-in for whatever is too long
    to edit, or has characters that a terminal would obey.
    """

    BINDINGS: ClassVar[list[BindingType]] = []
    DEFAULT_CSS = """
    TextField, TextField:focus {
        height: auto;
        max-height: 12;
        border: none;
        padding: 0;
        background: $background;
        scrollbar-size: 0 0;
    }
    TextField .text-area--placeholder { color: $muted; }
    TextField:ansi .text-area--selection {
        color: $foreground;
        background: $selection;
        text-style: $selection-style;
    }
    """

    def __init__(self, value: str = "", *, placeholder: str = "") -> None:
        self._stood_for: dict[str, str] = {}  # by stand-in
        self._killed = ""
        super().__init__(self._shown(value), placeholder=placeholder, highlight_cursor_line=False)
        self.cursor_blink = self.match_cursor_bracket = False

    def on_mount(self) -> None:
        self.call_next(self.move_cursor, self.document.end)

    @property
    def value(self) -> str:
        return self._expanded(self.text)

    @value.setter
    def value(self, value: str) -> None:
        self._show(self._shown(value))

    @property
    def selected_value(self) -> str:
        return self._expanded(self.selected_text)

    @property
    def before_cursor(self) -> str:
        """What is shown on the cursor's line, up to the cursor."""
        row, column = self.cursor_location
        return self.document[row][:column]

    @property
    def line_end_location(self) -> Location:
        row, _ = self.cursor_location
        return row, len(self.document[row])

    def write(self, text: str) -> None:
        """Puts `text` in place of the selection."""
        self.replace(self._shown(text), *self.selection, maintain_selection_offset=False)

    def paste(self, text: str) -> None:
        self.write(text)

    def kill(self, to: Location) -> None:
        """Cuts the selection, or else from the cursor to `to`."""
        start, end = (self.cursor_location, to) if self.selection.is_empty else self.selection
        cut = self.delete(start, end, maintain_selection_offset=False).replaced_text
        self._killed = self._expanded(cut) or self._killed

    def yank(self) -> None:
        self.write(self._killed)

    def get_cursor_space_left_location(self) -> Location:
        row, column = self.cursor_location
        word = re.match(r"\s*\S*", self.before_cursor[::-1])
        return (row, column - word.end()) if word and column else self.get_cursor_left_location()

    def get_cursor_left_location(self) -> Location:
        row, column = super().get_cursor_left_location()
        while self._splits_a_character(row, column):
            column -= 1
        return row, column

    def get_cursor_right_location(self) -> Location:
        row, column = super().get_cursor_right_location()
        while self._splits_a_character(row, column):
            column += 1
        return row, column

    def edit(self, edit: Edit) -> EditResult:
        """A stand-in is deleted whole and never typed into, or the text behind it would be lost."""
        if self._stood_for:
            end = self._stand_in_around(edit.bottom)[1]
            start = end if edit.top == edit.bottom else self._stand_in_around(edit.top)[0]
            edit = replace(edit, from_location=start, to_location=end)
        return super().edit(edit)

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return min(self.virtual_size.height, max(1, viewport.height // 3))

    def render_lines(self, crop: Region) -> list[Strip]:
        if self.has_focus and self.screen.is_active:  # an input method opens at the terminal's own cursor
            self.app.cursor_position = self.cursor_screen_offset
        return super().render_lines(crop)

    def check_consume_key(self, key: str, character: str | None = None) -> bool:
        return bool(typed_text(character))

    def on_key(self, event: events.Key) -> None:
        if text := typed_text(event.character):
            event.stop().prevent_default()
            self.write(text)
        elif event.key == "enter":  # it bubbles to whichever action it is bound to
            event.prevent_default()

    def on_paste(self, event: events.Paste) -> None:
        event.stop().prevent_default()
        self.paste(with_plain_newlines(event.text))  # terminals send line ends as carriage returns

    def _show(self, shown: str) -> None:
        self.history.checkpoint()
        self.replace(shown, (0, 0), self.document.end, maintain_selection_offset=False)
        self.history.checkpoint()

    def _shown(self, text: str) -> str:
        return text if can_be_shown(text) else self._folded(text)

    def _folded(self, text: str) -> str:
        stand_in = f"[Text {len(self._stood_for) + 1}: {counted(len(text), 'character')}]"
        self._stood_for[stand_in] = text
        return stand_in

    def _expanded(self, shown: str) -> str:
        return "".join(text for text, _ in self._pieces(shown))

    def _pieces(self, shown: str) -> list[tuple[str, bool]]:
        """The text behind what is shown, in parts, each with whether it is folded."""
        return [(self._stood_for.get(part, part), part in self._stood_for) for part in _STAND_IN.split(shown)]

    def _stand_in_around(self, location: Location) -> tuple[Location, Location]:
        row, column = location
        for found in _STAND_IN.finditer(self.document[row]):
            if found.start() < column < found.end() and found[0] in self._stood_for:
                return (row, found.start()), (row, found.end())
        return location, location

    def _splits_a_character(self, row: int, column: int) -> bool:
        """Accents, skin tones and joined emoji are several code points."""
        line = self.document[row]
        return 0 < column < len(line) and (line[column - 1] == JOINER or width_of(line[column]) == 0)


class PromptLine(Horizontal):
    """A field with the prompt mark before it."""

    DEFAULT_CSS = """
    PromptLine { height: auto; background: $background; }
    PromptLine > Paragraph { width: 3; }
    """

    def __init__(self, field: Widget) -> None:
        super().__init__(Paragraph(("›", "accent")), field)
