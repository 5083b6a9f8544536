"""The last rows of a terminal, which are redrawn until they are final."""

import math
import re

lazy from rich.cells import cell_len

_RESET = "\x1b[m"
_ERASE_ROW = "\r\x1b[K"
# Row by row, because tmux copies the screen into its history when it is all erased at once.
_ERASE_ROW_ABOVE = "\x1b[A\x1b[K"
_UNKNOWN = "\0"  # equal to no row, so a row that is shown as this gets erased
_STYLE = re.compile(r"\x1b\[[0-9;]*m")


class LiveRegion:
    """Does no I/O. A row is text with style sequences, each of which stands on its own.

    A row that has scrolled off the screen cannot be changed. So of the rows that may yet change, only as
    many are shown as fit, and the scrollback gets each row once, in its final form.
    """

    def __init__(self, *, rewraps: bool = False) -> None:
        """`rewraps` says that the terminal wraps its rows again when its window is narrowed."""
        self._rewraps = rewraps
        self._shown = [""]  # the cursor is at the end of the last
        self._width = 0

    def redraw(self, final: list[str], live: list[str], width: int, height: int) -> str:
        """What to write so that these rows replace the live ones. Only a final row may be too wide."""
        if self._rewraps and width < self._width:
            self._shown = [_UNKNOWN] * sum(_rows_taken(row, width) for row in self._shown)
        self._width = width
        rows = final + (live[-max(height - 1, 1) :] or [""])
        shown, self._shown = self._shown, rows[len(final) :]
        same = 0
        while same < min(len(shown), len(rows)) - 1 and shown[same] == rows[same]:
            same += 1
        rows_up = len(shown) - 1 - same
        if rows_up == 0 and rows[same].startswith(shown[same]):
            start = _rest_of(rows[same], len(shown[same]))
        else:
            start = _ERASE_ROW + _ERASE_ROW_ABOVE * rows_up + rows[same]
        return "\r\n".join(row + _RESET if "\x1b" in row else row for row in [start, *rows[same + 1 :]])

    def forget(self) -> None:
        """For when something else has written below the live rows, as the shell does after Ctrl+Z."""
        self._shown = [_UNKNOWN]


def _rows_taken(row: str, width: int) -> int:
    return math.ceil(cell_len(_STYLE.sub("", row)) / width) or 1


def _rest_of(row: str, written: int) -> str:
    rest = row[written:]
    styles = _STYLE.findall(row, 0, written)
    needs_style = rest and styles and styles[-1] != _RESET and not rest.startswith("\x1b")
    return styles[-1] + rest if needs_style else rest
