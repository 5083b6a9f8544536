"""The last rows of a terminal, which are redrawn until they are final."""

import re

_RESET = "\x1b[m"
_ERASE_ROW = "\r\x1b[K"
# Row by row, because tmux copies the screen into its history when it is all erased at once.
_ERASE_ROW_ABOVE = "\x1b[A\x1b[K"
_STYLE = re.compile(r"\x1b\[[0-9;]*m")


class LiveRegion:
    """Does no I/O. A row is text with style sequences, each of which stands on its own.

    A row that has scrolled off the screen cannot be changed. So of the rows that may yet change, only as
    many are shown as fit, and the scrollback gets each row once, in its final form.
    """

    def __init__(self) -> None:
        self._shown = [""]  # the cursor is at the end of the last

    def redraw(self, final: list[str], live: list[str], height: int) -> str:
        """What to write so that these rows replace the live ones. Only a final row may be too wide."""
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
        self._shown = ["\0"]  # like no row, so the one that the cursor is on gets erased


def _rest_of(row: str, written: int) -> str:
    rest = row[written:]
    styles = _STYLE.findall(row, 0, written)
    needs_style = rest and styles and styles[-1] != _RESET and not rest.startswith("\x1b")
    return styles[-1] + rest if needs_style else rest
