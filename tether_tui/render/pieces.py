"""Pieces: the parts of a text that are laid out on their own.

A piece is small however long its block is, so drawing a screen never costs more than a screenful.
"""

import re
from typing import Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

# `details`, `summary` and `details_end` are the lines that hold those HTML tags.
Kind = Literal[
    "paragraph", "heading", "code", "table", "maths", "rule", "plain", "details", "summary", "details_end"
]
Cells = tuple[str, ...]
References = tuple[tuple[str, str], ...]  # the label and the address of each

PLAIN_CHARACTERS = 2000
_UP_TO_THAT = f".{{1,{PLAIN_CHARACTERS}}}"
_PLAIN_CHUNK = re.compile(rf"(?s){_UP_TO_THAT}\Z|{_UP_TO_THAT}\n|{_UP_TO_THAT} |{_UP_TO_THAT}")


class ColumnWidths(NamedTuple):
    """What a table's column needs, in cells of the screen."""

    widest_line: int = 1
    widest_word: int = 1


class Piece(Struct, frozen=True, cache_hash=True):
    kind: Kind
    text: str = ""
    prefix: str = ""  # the quote bars and list markers of its first row
    hanging: str = ""  # and of its other rows
    gap: str | None = None  # and of the empty row above it, if there is one
    roles: str = ""
    margin_roles: str = "marker"
    fill: str = ""  # the roles of a band behind its rows
    info: str = ""  # a fence's language, a heading's level, or a letter for each column's alignment
    header: Cells = ()
    rows: tuple[Cells, ...] = ()
    columns: tuple[ColumnWidths, ...] = ()  # the same in every piece of a table
    references: References = ()  # those that its text refers to
    continues: bool = False  # it goes on with the block of the piece before it
    starts_mid_line: bool = False  # the piece before it ended inside a very long line of code
    is_arriving: bool = False
    is_fenced: bool = True  # False for code that is only indented, or is recognised by its look
    is_diagram: bool = False  # it is the whole of a Mermaid block

    @property
    def starts_code(self) -> bool:
        return self.kind == "code" and not self.continues

    @property
    def is_diagram_source(self) -> bool:
        return self.kind == "code" and self.info.lower() == "mermaid"

    @property
    def texts(self) -> tuple[str, ...]:
        return (self.text, *self.header, *(cell for cells in self.rows for cell in cells))


def plain_pieces(
    text: str,
    prefix: str = "",
    *,
    hanging: str | None = None,
    roles: str = "",
    gap: str | None = None,
    margin_roles: str = "marker",
    fill: str = "",
) -> list[Piece]:
    """Text that is not Markdown, such as a prompt or a tool's output. Its rows hang under the first."""
    if hanging is None:
        hanging = " " * len(prefix)
    text, *others = _PLAIN_CHUNK.findall(text) or [""]
    first = Piece("plain", text, prefix, hanging, gap, roles, margin_roles, fill)
    return [first, *(replace(first, text=one, prefix=hanging, gap=None, continues=True) for one in others)]
