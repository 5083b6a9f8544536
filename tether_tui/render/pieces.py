"""Pieces: the parts of a text that are laid out on their own.

A piece is small however long its block is, so drawing a screen never costs more than a screenful.
Where a block is cut depends only on the text before the cut, never on how that text arrived.
"""

import re
from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

Kind = Literal["paragraph", "heading", "code", "table", "maths", "rule", "plain"]
Cells = tuple[str, ...]

TABLE_ROWS = 20
PLAIN_CHARACTERS = 2000
_UP_TO_THAT = f".{{1,{PLAIN_CHARACTERS}}}"
_PLAIN_CHUNK = re.compile(rf"(?s){_UP_TO_THAT}\Z|{_UP_TO_THAT}\n|{_UP_TO_THAT} |{_UP_TO_THAT}")
_CODE_LINES = (8, 40, 256)  # cut at a top-level line; at any line; even inside a comment
_PROSE_CHARACTERS = (600, 3000, 6000)  # cut at a line's end; at a sentence's; anywhere
_PROSE_BREAK = re.compile(r"\S(?=[ \t]*\n)|([.!?](?= )|[。！？])")
_NOT_SPACE = re.compile(r"\S")


class Piece(Struct, frozen=True, cache_hash=True):
    kind: Kind
    text: str = ""
    prefix: str = ""  # the quote bars and list markers of its first row
    hanging: str = ""  # and of its other rows
    gap: str | None = None  # and of the empty row above it, if there is one
    roles: str = ""
    info: str = ""  # a fence's language, a heading's level, or a letter for each column's alignment
    rows: tuple[Cells, ...] = ()
    sample: tuple[Cells, ...] = ()  # the first rows of its table, which decide the column widths
    continues: bool = False  # it goes on with the block of the piece before it
    is_open: bool = False  # its text is still arriving

    @property
    def starts_code(self) -> bool:
        return self.kind == "code" and not self.continues


def prose_cuts(text: str) -> Iterator[int]:
    """Each cut follows a character that is not a space, and has more text after it."""
    by_line, by_sentence, anywhere = _PROSE_CHARACTERS
    start = 0
    while len(text) - start > by_line:
        breaks = (found for found in _PROSE_BREAK.finditer(text, start + by_line, start + anywhere))
        natural = (found for found in breaks if not found[1] or found.start() - start >= by_sentence)
        found = next((one for one in natural if _is_balanced(text[start : one.end()])), None)
        found = found or _NOT_SPACE.search(text, start + anywhere)
        if found is None or found.end() == len(text):
            return
        yield (start := found.end())


def _is_balanced(text: str) -> bool:
    pairs = (text.count("`"), text.count("**"), text.count("*") - text.count(" * "), text.count("~~"))
    return not any(count % 2 for count in pairs) and text.count("[") == text.count("]")


def code_cuts(lines: list[str]) -> Iterator[int]:
    """The lines that start a piece. Each piece is highlighted afresh, so none starts inside a comment."""
    at_top_level, anywhere, at_most = _CODE_LINES
    start, number = 0, at_top_level
    while number < len(lines):
        line, length = lines[number], number - start
        is_candidate = line.strip() and (length >= anywhere or line[0] not in " \t)]}<")
        if is_candidate and (length >= at_most or _is_outside_comments("\n".join(lines[start:number]))):
            yield (start := number)
            number += at_top_level
        else:
            number += 1


def _is_outside_comments(code: str) -> bool:
    is_in_string = any(code.count(quote) % 2 for quote in ('"""', "'''", "`"))
    return not is_in_string and code.rfind("/*") <= code.rfind("*/")


def plain_pieces(
    text: str, prefix: str = "", *, hanging: str | None = None, roles: str = "", gap: str | None = None
) -> list[Piece]:
    """Text that is not Markdown, such as a prompt or a tool's output. Its rows hang under the first."""
    if hanging is None:
        hanging = " " * len(prefix)
    first, *others = _PLAIN_CHUNK.findall(text) or [""]
    return [
        Piece("plain", first, prefix, hanging, gap=gap, roles=roles),
        *(Piece("plain", chunk, hanging, hanging, roles=roles, continues=True) for chunk in others),
    ]
