"""Draws a diff, with line numbers, syntax colour and tinted rows."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, pairwise, takewhile
from typing import NamedTuple

from msgspec import Struct
lazy from pygments.lexer import Lexer

from tether_tui.core.text import revealed
from tether_tui.render.rows import Row, Span, cut, with_role, wrap
lazy from tether_tui.render.code import highlighted

_HUNK_HEADER = re.compile(r"@@ -(\d{1,12})(?:,\d+)? \+(\d{1,12})")
_SPELLED_OUT = re.compile(r"(?:‹U\+\w+›)+")
_LINES_PER_PART = 30
_CHARACTERS_PER_PART = 2000
_TINTS = {"+": "added", "-": "removed"}
_SIGN_ROLES = {"+": "success", "-": "error"}
_BRIEF_LINES = 12
_BRIEF_CHARACTERS = 240  # of one line


class DiffLine(NamedTuple):
    sign: str  # "+", "-" or " "; empty for a note that is no line of the file
    number: int | None  # in the old file for a removed line, otherwise in the new one
    text: str

    @property
    def is_change(self) -> bool:
        return self.sign in _TINTS


_BREAK = DiffLine("", None, "⋮")


class DiffPart(Struct, frozen=True, cache_hash=True):
    """A few lines of a diff, which are laid out only once they are on the screen."""

    lines: tuple[DiffLine, ...]
    language: str  # the file's name
    gutter_width: int
    reveals: bool  # spells out invisible characters, for a diff that someone must approve

    def rows(self, width: int, lexer: Lexer | None) -> tuple[Row, ...]:
        lines = [line._replace(text=self._shown(line.text)) for line in self.lines]
        coloured = _emphasised(lines, _coloured(lines, lexer))
        return tuple(
            row for line, spans in zip(lines, coloured, strict=True) for row in self._rows(line, spans, width)
        )

    def _shown(self, text: str) -> str:
        return revealed(text) if self.reveals else text

    def _rows(self, line: DiffLine, spans: Sequence[Span], width: int) -> Iterator[Row]:
        tint, spans = _TINTS.get(line.sign, ""), with_warnings(spans) if self.reveals else spans
        number, sign = str(line.number or ""), line.sign or " "
        for row in wrap(spans, max(width - self.gutter_width - 3, 2), at_words=False):
            gutter = ((number.rjust(self.gutter_width), "muted"), (f" {sign} ", _SIGN_ROLES.get(sign, "")))
            yield Row(with_role((*gutter, *row.spans), tint), gutter=2, end=row.end, fill=tint)
            number = "↪"


def diff_parts(hunks: str, path: str, *, indent: int = 0, reveals: bool = False) -> Iterator[DiffPart]:
    """Made as they are needed, since a diff can have a million lines."""
    name, gutter_width = path.rpartition("/")[2], indent + _number_width(hunks)
    return (DiffPart(chunk, name, gutter_width, reveals) for chunk in _chunks(_lines(hunks)))


def brief_diff(hunks: str, path: str, *, indent: int) -> DiffPart:
    """The first few changed lines, each with the line on either side of it unless that is blank."""
    lines = list(_lines(hunks))
    changed = {index for index, line in enumerate(lines) if line.is_change}
    kept: list[DiffLine] = []
    has_skipped = False
    for index, line in enumerate(lines):
        if index in changed or (line.sign and line.text.strip() and changed & {index - 1, index + 1}):
            kept += [_BREAK, line] if has_skipped and kept else [line]
            has_skipped = False
        elif line.sign or line is _BREAK:
            has_skipped = True
    shown = tuple(line._replace(text=shortened(line.text)) for line in kept[:_BRIEF_LINES])
    return DiffPart(shown, path.rpartition("/")[2], indent + _number_width(hunks), reveals=False)


def shortened(line: str) -> str:
    return line if len(line) <= _BRIEF_CHARACTERS else line[:_BRIEF_CHARACTERS] + "…"


def with_warnings(spans: Sequence[Span]) -> tuple[Span, ...]:
    """Marks the invisible characters that `revealed` has spelled out."""
    row = Row(tuple(spans))
    for match in _SPELLED_OUT.finditer(row.text):
        row = row.marked(*match.span(), "warning")
    return row.spans


def _lines(hunks: str) -> Iterator[DiffLine]:
    old = new = 1
    for index, line in enumerate(hunks.split("\n") if hunks else ()):
        sign = line[:1]
        if sign in (" ", "+", "-"):
            yield DiffLine(sign, old if sign == "-" else new, line[1:])
            old, new = old + (sign != "+"), new + (sign != "-")
        elif header := _HUNK_HEADER.match(line):
            old, new = int(header[1]), int(header[2])
            if index:
                yield _BREAK
        else:
            yield DiffLine("", None, line.removeprefix("\\ "))


def _number_width(hunks: str) -> int:
    """Enough digits for the last line of the last hunk."""
    start = hunks.rfind("\n@@ ") + 1
    header = _HUNK_HEADER.match(hunks, start)
    first = max(map(int, header.groups())) if header else 1
    return len(str(first + hunks.count("\n", start)))


def _chunks(lines: Iterable[DiffLine]) -> Iterator[tuple[DiffLine, ...]]:
    chunk: list[DiffLine] = []
    size = 0
    for line in lines:
        for start in range(0, len(line.text) or 1, _CHARACTERS_PER_PART):
            if len(chunk) == _LINES_PER_PART or size >= _CHARACTERS_PER_PART:
                yield tuple(chunk)
                chunk, size = [], 0
            text = line.text[start : start + _CHARACTERS_PER_PART]
            chunk.append(DiffLine(line.sign, None if start else line.number, text))
            size += len(text)
    if chunk:
        yield tuple(chunk)


def _coloured(lines: Sequence[DiffLine], lexer: Lexer | None) -> list[tuple[Span, ...]]:
    """The old and the new text are lexed apart, since mixed together they are not a program."""
    coloured: list[tuple[Span, ...]] = [((line.text, "muted"),) for line in lines]
    for side in ((" ", "-"), (" ", "+")):
        indexes = [index for index, line in enumerate(lines) if line.sign in side]
        spans, start = highlighted("".join(f"{lines[index].text}\n" for index in indexes), lexer), 0
        for index in indexes:
            end = start + len(lines[index].text)
            coloured[index], start = tuple(cut(spans, start, end)), end + 1
    return coloured


def _emphasised(lines: Sequence[DiffLine], coloured: list[tuple[Span, ...]]) -> list[tuple[Span, ...]]:
    """Where lines are replaced one for one, marks the part of each that differs."""
    runs = [list(run) for _, run in groupby(range(len(lines)), lambda index: lines[index].sign)]
    for removed, added in pairwise(runs):
        if (lines[removed[0]].sign, lines[added[0]].sign) == ("-", "+") and len(removed) == len(added):
            for pair in zip(removed, added, strict=True):
                old, new = (lines[index].text for index in pair)
                start = _shared_length(old, new)
                end = _shared_length(old[start:][::-1], new[start:][::-1])
                if 2 * (start + end) >= min(len(old), len(new)):  # otherwise the whole line is new
                    for index in pair:
                        coloured[index] = (
                            Row(coloured[index]).marked(start, len(lines[index].text) - end, "strong").spans
                        )
    return coloured


def _shared_length(one: str, other: str) -> int:
    return sum(takewhile(bool, map(str.__eq__, one, other)))
