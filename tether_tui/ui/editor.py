"""A text being edited, with readline's movements. It holds no widget, so a key takes effect at once."""

import re
from collections import deque
from typing import NamedTuple

from tether_tui.render.rows import Row, width_of, wrap

_REACH = 4000  # characters on each side of the cursor that are ever wrapped
_WORD = re.compile(r"\W*\w*")
_UNSPACED = re.compile(r"\s*\S*")


EditorRow = tuple[int, Row]  # where in the text it starts, and the row


class Layout(NamedTuple):
    """The rows near the cursor."""

    rows: list[EditorRow]
    cursor_row: int
    cursor_column: int


class Editor:
    def __init__(self, text: str = "") -> None:
        self.text = text
        self.cursor = len(text)
        self.width = 80
        self._killed = ""
        self._undo: deque[tuple[str, int]] = deque(maxlen=50)
        self._typed_to = -1

    def replace(self, start: int, stop: int, new: str) -> None:
        continues_a_word = start == stop == self._typed_to and new.isalnum()
        if not continues_a_word:
            self._undo.append((self.text, self.cursor))
        self.text = self.text[:start] + new + self.text[stop:]
        self.cursor = self._typed_to = start + len(new)

    def insert(self, new: str) -> None:
        self.replace(self.cursor, self.cursor, new)

    def set(self, text: str) -> None:
        self.replace(0, len(self.text), text)

    def undo(self) -> None:
        if self._undo:
            self.text, self.cursor = self._undo.pop()
            self._typed_to = -1

    def move(self, to: int) -> None:
        self.cursor = to

    def delete(self, to: int) -> None:
        self.replace(min(self.cursor, to), max(self.cursor, to), "")

    def kill(self, to: int) -> None:
        self._killed = self.text[min(self.cursor, to) : max(self.cursor, to)] or self._killed
        self.delete(to)

    def yank(self) -> None:
        self.insert(self._killed)

    @property
    def left(self) -> int:
        at = max(self.cursor - 1, 0)
        while at and self._is_inside_a_character(at):
            at -= 1
        return at

    @property
    def right(self) -> int:
        at = min(self.cursor + 1, len(self.text))
        while at < len(self.text) and self._is_inside_a_character(at):
            at += 1
        return at

    @property
    def word_left(self) -> int:
        return self.cursor - _length(_WORD, self._before[::-1])

    @property
    def word_right(self) -> int:
        return self.cursor + _length(_WORD, self.text[self.cursor : self.cursor + _REACH])

    @property
    def space_left(self) -> int:
        return self.cursor - _length(_UNSPACED, self._before[::-1])

    @property
    def line_start(self) -> int:
        return self.text.rfind("\n", 0, self.cursor) + 1

    @property
    def line_end(self) -> int:
        end = self.text.find("\n", self.cursor)
        return len(self.text) if end < 0 else end

    def move_rows(self, step: int) -> bool:
        """Returns False if there is no row that way."""
        rows, number, column = self.layout()
        if not 0 <= number + step < len(rows):
            return False
        self.move_to_cell(rows[number + step], column)
        return True

    def move_to_cell(self, row: EditorRow, column: int) -> None:
        start, content = row
        last = len(content.text) if content.end else len(content.text) - 1  # one more is on the next row
        self.cursor = start + min(content.offset_at(column), max(last, 0))

    def layout(self) -> Layout:
        start = self._window_start
        rows: list[EditorRow] = []
        number = column = 0
        for row in wrap([(self.text[start : self.cursor + _REACH], "")], max(self.width - 1, 2)):
            if start <= self.cursor:
                number = len(rows)
                column = min(width_of(self.text[start : self.cursor][: self.width]), self.width - 1)
            rows.append((start, row))
            start += len(row.text) + len(row.end)
        return Layout(rows, number, column)

    def with_cursor(self, start: int, row: Row) -> Row:
        at = self.cursor - start
        if at < len(row.text):
            return row.marked(at, self.right - start, "cursor")
        spaces = min(at - len(row.text), self.width - 1 - width_of(row.text))  # that the break swallowed
        return Row((*row.spans, (" " * spaces, ""), (" ", "cursor")))

    @property
    def _window_start(self) -> int:
        """It moves in jumps, and to the start of a line if one is near, so that rows seldom rewrap."""
        start = max(0, self.cursor - _REACH) // _REACH * _REACH
        if start and (newline := self.text.find("\n", start, start + _REACH // 2)) >= 0:
            return newline + 1
        return start

    @property
    def _before(self) -> str:
        return self.text[max(0, self.cursor - _REACH) : self.cursor]

    def _is_inside_a_character(self, at: int) -> bool:
        return self.text[at - 1] == "\u200d" or width_of(self.text[at]) == 0


def _length(pattern: re.Pattern[str], text: str) -> int:
    found = pattern.match(text)
    return found.end() if found else 0
