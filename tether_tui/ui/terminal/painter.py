"""Knows what is on the terminal, and gives the escape sequences that turn it into the next frame. No I/O."""

from collections.abc import Sequence
from itertools import chain, compress, count
from operator import attrgetter, is_not, ne

from tether_tui.ui.terminal.cells import UNKNOWN, Cell, Piece, Row, blank
from tether_tui.ui.terminal.cursor import Cursor
from tether_tui.ui.terminal.scrolling import Scroll, best_scroll

_LONGEST_REWRITE = 4  # a longer run of cells that are already right is cheaper to jump over
_SHORTEST_ERASE = 10  # a shorter run of blanks is cheaper to write as spaces
_FEWEST_ROWS_TO_SCROLL = 3
_has_doubtful_width = attrgetter("has_doubtful_width")


class Painter:
    def __init__(self, *, erases_in_colour: bool = True) -> None:
        """Nearly every terminal erases with the pen's background. GNU Screen uses the default one."""
        self._erases_in_colour = erases_in_colour
        self._shown: list[Row] = []
        self._width = 0
        self._cursor = Cursor(0)

    def forget(self) -> None:
        """Assumes nothing about the terminal, so that the next frame is painted in full."""
        self._shown = []

    def paint(self, rows: Sequence[Row], cursor: tuple[int, int]) -> str:
        """The rows fill the terminal, and its cursor is left at column and row `cursor`."""
        width = sum(map(len, rows[0]))
        if (len(rows), width) != (len(self._shown), self._width):
            self._shown = [((UNKNOWN,) * width,)] * len(rows)
            self._width, self._cursor = width, Cursor(width)
        changed = self._changed(rows)
        while len(changed) >= _FEWEST_ROWS_TO_SCROLL and (scroll := best_scroll(self._shown, rows, changed)):
            self._scroll(scroll)
            before, changed = changed, self._changed(rows)
            if len(changed) >= len(before):
                break
        for y in changed:
            self._paint_row(y, rows[y])
        self._shown = list(rows)
        self._cursor.move_to(*cursor)
        return self._cursor.take()

    def _changed(self, rows: Sequence[Row]) -> list[int]:
        return list(compress(count(), map(ne, self._shown, rows)))

    def _scroll(self, scroll: Scroll) -> None:
        top, bottom, distance = scroll
        self._cursor.scroll(top, bottom, distance)
        # Terminals differ in whether the rows that come into view take the pen's background.
        empty = [((UNKNOWN if self._cursor.pen.background else blank(),) * self._width,)] * abs(distance)
        band = self._shown[top : bottom + 1]
        self._shown[top : bottom + 1] = band[distance:] + empty if distance > 0 else empty + band[:distance]

    def _paint_row(self, y: int, row: Row) -> None:
        old, new = _joined(self._shown[y]), _joined(row)
        differing = list(compress(count(), map(is_not, old, new)))
        if not differing:
            return
        # A right half is one cell whatever its glyph, so a change must be painted from the left half.
        start = differing[0] - (not new[differing[0]].glyph)
        doubtful = min(_first_doubtful(old), _first_doubtful(new))
        if doubtful < self._width:
            start = min(start, doubtful)
            self._rewrite_from(start - (not new[start].glyph), y, row)
            return
        tail = _start_of_blank_tail(new)
        erases_tail = differing[-1] >= tail and self._can_erase(new[-1])
        if erases_tail:
            first_in_tail = next(x for x in differing if x >= tail)
            erases_tail = differing[-1] - first_in_tail > 2
        painted_to = 0
        for x in differing:
            if x < painted_to:
                continue
            if erases_tail and x >= tail:
                self._cursor.move_to(tail if painted_to == tail else x, y)
                self._cursor.erase(new[-1])
                return
            painted_to = self._paint_run(x, y, old, new, tail if erases_tail else self._width)

    def _paint_run(self, x: int, y: int, old: Piece, new: Piece, limit: int) -> int:
        """Paints from `x` for as long as cells differ, and returns where it stopped."""
        x -= not new[x].glyph
        self._go_to(x, y, new)
        cell, end = new[x], x + 1
        if cell.is_blank and self._can_erase(cell):
            while end < limit and new[end] is cell:
                end += 1
            while old[end - 1] is cell:
                end -= 1
            if end - x >= _SHORTEST_ERASE:
                self._cursor.erase(cell, end - x)
                return end
        while end < limit and not new[end].is_blank and (new[end] is not old[end] or not new[end].glyph):
            end += 1
        self._cursor.write(new[x:end])
        return end

    def _go_to(self, x: int, y: int, row: Piece) -> None:
        cursor = self._cursor
        if cursor.y == y and cursor.x is not None and 0 < x - cursor.x <= _LONGEST_REWRITE:
            between = row[cursor.x : x]
            if between[0].glyph and all(map(cursor.can_write, between)):
                cursor.write(between)
        cursor.move_to(x, y)

    def _rewrite_from(self, start: int, y: int, row: Row) -> None:
        """For a row whose text the terminal may have measured differently, so that no cell is certain.

        Within a piece the text flows as the terminal sees fit, so no glyph is lost. Each piece starts at its
        own column, so a neighbouring widget stays straight.
        """
        end = 0
        for piece in row:
            x, end = max(start, end), end + len(piece)
            if x >= end:
                continue
            cells = piece[x - end :]
            self._cursor.move_to(x, y)
            if self._can_erase(last := cells[-1]) or any(map(_has_doubtful_width, cells)):
                self._cursor.erase(blank(last.pen.background))
            self._cursor.write(cells[: _start_of_blank_tail(cells)] if self._can_erase(last) else cells)

    def _can_erase(self, cell: Cell) -> bool:
        return cell.is_blank and (self._erases_in_colour or not cell.pen.background)


def _joined(row: Row) -> Piece:
    return row[0] if len(row) == 1 else tuple(chain.from_iterable(row))


def _first_doubtful(cells: Piece) -> int:
    return next(compress(count(), map(_has_doubtful_width, cells)), len(cells))


def _start_of_blank_tail(cells: Piece) -> int:
    """Where the run of equal blanks at the end begins."""
    last = cells[-1]
    if not last.is_blank:
        return len(cells)
    others = compress(count(len(cells), -1), map(is_not, reversed(cells), [last] * len(cells)))
    return next(others, 0)
