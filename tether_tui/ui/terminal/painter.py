"""Knows what is on the terminal, and gives the escape sequences that turn it into the next frame. No I/O."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate, chain, compress, count, repeat
from operator import attrgetter, is_not, ne

from tether_tui.ui.terminal.cells import UNKNOWN, Cell, CellRow, Stretch, blank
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
        self._shown: list[CellRow] = []
        self._width = 0
        self._cursor = Cursor(0)

    def forget(self) -> None:
        """Assumes nothing about the terminal, so that the next frame is painted in full."""
        self._shown = []

    def paint(self, rows: Sequence[CellRow], cursor: tuple[int, int]) -> str:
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

    def _changed(self, rows: Sequence[CellRow]) -> list[int]:
        return list(compress(count(), map(ne, self._shown, rows)))

    def _scroll(self, scroll: Scroll) -> None:
        top, bottom, distance = scroll
        self._cursor.scroll(top, bottom, distance)
        # Terminals differ in whether the rows that come into view take the pen's background.
        empty = [((UNKNOWN if self._cursor.pen.background else blank(),) * self._width,)] * abs(distance)
        band = self._shown[top : bottom + 1]
        self._shown[top : bottom + 1] = band[distance:] + empty if distance > 0 else empty + band[:distance]

    def _paint_row(self, y: int, row: CellRow) -> None:
        old, new = _joined(self._shown[y]), _joined(row)
        differing = list(compress(count(), map(is_not, old, new)))
        if (start := _start_of_doubt(self._shown[y], row, differing)) is not None:
            self._rewrite_from(start, y, row)
        elif differing:
            self._paint_cells(y, old, new, differing)

    def _paint_cells(self, y: int, old: Stretch, new: Stretch, differing: list[int]) -> None:
        tail = _start_of_blank_tail(new) if self._can_erase(new[-1]) else self._width
        in_tail = differing[bisect_left(differing, tail) :]
        limit = tail if len(in_tail) > len("\x1b[K") else self._width
        painted_to = None
        for x in differing[: bisect_left(differing, limit)]:
            if painted_to is not None:
                if x < painted_to:
                    continue
                self._bridge(new[painted_to:x], painted_to)
            self._cursor.move_to(x, y)
            painted_to = self._paint_run(x, old, new, limit)
        if limit < self._width:
            self._cursor.move_to(tail if painted_to == tail else in_tail[0], y)
            self._cursor.erase(new[-1])

    def _paint_run(self, x: int, old: Stretch, new: Stretch, limit: int) -> int:
        """Paints from `x`, where the cursor is, for as long as cells differ. Returns where it stopped."""
        cell, end = new[x], x + 1
        if self._can_erase(cell):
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

    def _bridge(self, cells: Stretch, x: int) -> None:
        """Writes a few cells that are already right, where that is shorter than jumping over them."""
        cursor = self._cursor
        if cursor.x == x and len(cells) <= _LONGEST_REWRITE and all(map(cursor.can_write, cells)):
            cursor.write(cells)

    def _rewrite_from(self, start: int, y: int, row: CellRow) -> None:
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


def _joined(row: CellRow) -> Stretch:
    return row[0] if len(row) == 1 else tuple(chain.from_iterable(row))


def _start_of_doubt(shown: CellRow, wanted: CellRow, differing: list[int]) -> int | None:
    """Where to rewrite from, if a change comes at or after a glyph that may have moved the cells after it."""
    edges = list(accumulate(map(len, wanted), initial=0))
    if edges != list(accumulate(map(len, shown), initial=0)):
        start, end = 0, edges[-1]
    elif differing:
        start, end = edges[bisect_right(edges, differing[0]) - 1], differing[-1] + 1
    else:
        return None
    doubtful = [
        x
        for row in (shown, wanted)
        for x in compress(count(start), map(_has_doubtful_width, _joined(row)[start:end]))
    ]
    return min(doubtful + differing[:1]) if doubtful else None


def _start_of_blank_tail(cells: Stretch) -> int:
    """Where the run of equal blanks at the end begins."""
    last = cells[-1]
    if not last.is_blank:
        return len(cells)
    others = compress(count(len(cells), -1), map(is_not, reversed(cells), repeat(last)))
    return next(others, 0)
