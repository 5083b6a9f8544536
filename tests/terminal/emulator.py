"""pyte, made to treat wide glyphs and scrolling as real terminals do, with the ways in which they differ."""

import re
from collections.abc import Callable
from typing import ClassVar

import pyte
from rich.cells import cell_len

_UNKNOWN_TO_PYTE = re.compile(r"\x1b\[[<>=?][0-9;]*[mnuq]|\x1b\[\?\d+\$p|\x1b[P_][^\x1b]*\x1b\\")


class Emulator(pyte.Screen):
    """`measure` gives a character's width. With `erases_in_colour`, new rows take the background too."""

    def __init__(
        self, columns: int, rows: int, measure: Callable[[str], int] = cell_len, erases_in_colour: bool = True
    ) -> None:
        super().__init__(columns, rows)
        self._measure = measure
        self._erases_in_colour = erases_in_colour
        self._stream = _Stream(self)

    def feed(self, text: str) -> Emulator:
        self._stream.feed(_UNKNOWN_TO_PYTE.sub("", text))
        return self

    @property
    def text(self) -> str:
        rows = ("".join(self.buffer[y][x].data for x in range(self.columns)) for y in range(self.lines))
        return "\n".join(row.rstrip() for row in rows)

    def looks(self) -> list[list[object]]:
        """Every cell, leaving out what cannot be seen, such as the foreground of a space."""
        return [[_look(self.buffer[y][x]) for x in range(self.columns)] for y in range(self.lines)]

    def draw(self, data: str) -> None:
        """Lines never wrap."""
        line = self.buffer[self.cursor.y]
        for character in data:
            if width := self._measure(character):
                x = min(self.cursor.x, self.columns - width)
                self._clear(x, x + width)
                for offset in range(width):
                    line[x + offset] = self.cursor.attrs._replace(data="" if offset else character)
                self.cursor.x = x + width
            elif self.cursor.x:
                x = self.cursor.x - 1 - (not line[self.cursor.x - 1].data)
                line[x] = line[x]._replace(data=line[x].data + character)

    def erase_characters(self, count: int | None = None) -> None:
        x = min(self.cursor.x, self.columns - 1)
        self._clear(x, min(x + (count or 1), self.columns))

    def erase_in_line(self, how: int = 0, private: bool = False) -> None:
        x = min(self.cursor.x, self.columns - 1)
        self._clear(x if how == 0 else 0, x + 1 if how == 1 else self.columns)

    def index(self) -> None:
        is_at_edge = self.cursor.y == self._edges[1]
        super().index()
        if is_at_edge:
            self.erase_in_line(2)

    def reverse_index(self) -> None:
        is_at_edge = self.cursor.y == self._edges[0]
        super().reverse_index()
        if is_at_edge:
            self.erase_in_line(2)

    def scroll_up(self, count: int = 1, **_: object) -> None:
        self._scroll(count, self._edges[1], self.index)

    def scroll_down(self, count: int = 1, **_: object) -> None:
        self._scroll(count, self._edges[0], self.reverse_index)

    @property
    def _edges(self) -> tuple[int, int]:
        return self.margins or (0, self.lines - 1)

    def _scroll(self, count: int, edge: int, step: Callable[[], None]) -> None:
        row, self.cursor.y = self.cursor.y, edge
        for _ in range(count or 1):
            step()
        self.cursor.y = row

    def _clear(self, start: int, end: int) -> None:
        """A wide glyph that loses one half loses the other."""
        line = self.buffer[self.cursor.y]
        if not line[start].data:
            line[start - 1] = line[start - 1]._replace(data=" ")
        if end < self.columns and not line[end].data:
            line[end] = line[end]._replace(data=" ")
        erased = self.default_char._replace(bg=self.cursor.attrs.bg if self._erases_in_colour else "default")
        line.update(dict.fromkeys(range(start, end), erased))


class _Stream(pyte.Stream):
    csi: ClassVar = {**pyte.Stream.csi, "S": "scroll_up", "T": "scroll_down"}  # type: ignore[misc]
    events = pyte.Stream.events | {"scroll_up", "scroll_down"}


def _look(cell: pyte.screens.Char) -> object:
    is_blank = cell.data == " " and not (cell.reverse or cell.underscore or cell.strikethrough)
    return cell.bg if is_blank else cell
