"""Follows the terminal's cursor and pen, so that each move and each change of style takes few bytes."""

from collections.abc import Iterable
from functools import lru_cache

from tether_tui.ui.terminal.cells import DEFAULT_PEN, Cell, Pen

RESET = "\x1b[m\x1b]8;;\x1b\\"  # the default pen, outside any link
_SGR_OFF = {
    "1": "22", "2": "22", "3": "23", "4": "24", "5": "25", "7": "27",
    "8": "28", "9": "29", "21": "24", "53": "55",
}  # fmt: skip


class Cursor:
    """Collects escape sequences until they are taken. Lines must not wrap (DECAWM is off)."""

    def __init__(self, width: int) -> None:
        self._width = width
        self._written = [RESET]
        self.x: int | None = None  # None where it cannot be known
        self.y: int | None = None
        self.pen = DEFAULT_PEN

    def take(self) -> str:
        written, self._written = self._written, []
        return "".join(written)

    def move_to(self, x: int, y: int) -> None:
        if y == self.y:
            if x != self.x:
                self._written.append(self._along_the_row(x))
        elif x == 0 and y - 1 == self.y:
            self._written.append("\r\n")
        else:
            self._written.append(f"\x1b[{y + 1};{x + 1}H" if x else f"\x1b[{y + 1}H")
        self.x, self.y = x, y

    def write(self, cells: Iterable[Cell]) -> None:
        append, x = self._written.append, self.x
        for cell in cells:
            if cell.pen is not self.pen and not self.can_write(cell):
                self._use(cell.pen)
            append(cell.glyph)
            x = None if x is None or cell.has_doubtful_width else x + 1
        self.x = x if x is not None and x < self._width else None

    def can_write(self, cell: Cell) -> bool:
        """Whether the cell would look right with no change of pen."""
        pen = self.pen
        return cell.pen is pen or (
            cell.is_blank and cell.pen.background == pen.background and not pen.marks_spaces
        )

    def erase(self, blank: Cell, count: int | None = None) -> None:
        """Fills `count` cells, or the rest of the row, with the blank's background. The cursor stays."""
        if not self.can_write(blank):
            self._use(blank.pen)
        self._written.append("\x1b[K" if count is None else f"\x1b[{count}X")

    def scroll(self, top: int, bottom: int, distance: int) -> None:
        """Moves rows `top` to `bottom`, inclusive, up by `distance`, or down if it is negative."""
        # Line feed and reverse index work everywhere, which the shorter SU and SD do not.
        edge, step = (bottom, "\n") if distance > 0 else (top, "\x1bM")
        if self.pen.marks_spaces:
            self._use(DEFAULT_PEN)
        self._written.append(f"\x1b[{top + 1};{bottom + 1}r\x1b[{edge + 1}H{step * abs(distance)}\x1b[r")
        self.x = self.y = None

    def _along_the_row(self, x: int) -> str:
        if x == 0:
            return "\r"
        if self.x is not None and 0 < self.x - x < 4:
            return "\b" * (self.x - x)
        return f"\x1b[{x + 1}G"

    def _use(self, pen: Pen) -> None:
        self._written.append(_change_of_pen(self.pen, pen))
        self.pen = pen


@lru_cache(maxsize=4096)
def _change_of_pen(old: Pen, new: Pen) -> str:
    """The shorter of changing what differs, and resetting everything and starting again."""
    changes, from_reset = _sgr_parameters(old, new), _sgr_parameters(DEFAULT_PEN, new)
    shortest = min(changes, f"0;{from_reset}" if from_reset else "", key=len)
    link = f"\x1b]8;;{new.link}\x1b\\" if new.link != old.link else ""
    return f"\x1b[{shortest}m{link}" if changes else link


def _sgr_parameters(old: Pen, new: Pen) -> str:
    off = {_SGR_OFF[code] for code in old.attributes - new.attributes}
    # One code turns off both bold and dim, so the one that stays must be turned on again.
    on = {code for code in new.attributes if code not in old.attributes or _SGR_OFF[code] in off}
    parameters = [*sorted(off), *sorted(on)]
    if new.foreground != old.foreground:
        parameters.append(new.foreground or "39")
    if new.background != old.background:
        parameters.append(new.background or "49")
    return ";".join(parameters)
