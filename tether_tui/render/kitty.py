"""Pictures at full resolution, by the graphics protocol of kitty, which Ghostty also speaks.

The image is sent once. Ordinary cells then stand for it, so it scrolls and is covered like any text.
"""

import re
from itertools import cycle

from tether_tui.render.rows import Row

_PLACEHOLDER = "\U0010eeee"
# A mark on a row's first cell says which row of the image it is. The cells after it count on from there.
_ROW_MARKS = (
    "\u0305\u030d\u030e\u0310\u0312\u033d\u033e\u033f\u0346\u034a\u034b\u034c\u0350\u0351\u0352\u0357"
)
_CHUNK = 4096
# A cell names its image by its colour. These are the palette's entries that no theme uses.
_ids = cycle(range(16, 256))


def has_placeholders(terminal_version: str) -> bool:
    """From the terminal's answer to XTVERSION. tmux answers for itself, and passes no images on."""
    if found := re.match(r"kitty\((\d+)\.(\d+)", terminal_version):
        return (int(found[1]), int(found[2])) >= (0, 28)
    return terminal_version.startswith("ghostty")


def placed(png_in_base64: str, columns: int, rows: int) -> tuple[str, tuple[Row, ...]]:
    """What to write to the terminal, and the rows that then show the image."""
    image = next(_ids)
    keys = f"a=T,U=1,f=100,q=2,i={image},c={columns},r={rows},"
    commands = []
    for start in range(0, len(png_in_base64), _CHUNK):
        has_more = start + _CHUNK < len(png_in_base64)
        commands.append(f"\x1b_G{keys}m={has_more:d};{png_in_base64[start : start + _CHUNK]}\x1b\\")
        keys = "q=2,"
    lines = (_PLACEHOLDER + mark + _PLACEHOLDER * (columns - 1) for mark in _ROW_MARKS[:rows])
    return "".join(commands), tuple(Row(((line, f"color({image})"),), gutter=1, end="") for line in lines)
