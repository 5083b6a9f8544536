"""Lays one part of a transcript out as rows."""

from collections.abc import Iterable
from functools import lru_cache
from typing import assert_never

from msgspec import Struct
from msgspec.structs import replace
from pygments.lexer import Lexer

from tether_tui.render import code
from tether_tui.render.inline import inline_spans
from tether_tui.render.maths import to_unicode
from tether_tui.render.mend import mended
from tether_tui.render.pieces import Piece
from tether_tui.render.rows import Row, Span, clipped, spread, wrap
from tether_tui.render.tables import table_rows

_HEADINGS = {"1": "heading underline", "2": "heading"}


class Label(Struct, frozen=True, cache_hash=True):
    """One row that Tether writes itself."""

    spans: tuple[Span, ...]
    has_gap: bool = True
    fold: str | None = None  # the name of what it opens and closes
    is_open: bool = False


Part = Piece | Label


def rows_of(part: Part, width: int) -> tuple[Row, ...]:
    is_code = isinstance(part, Piece) and part.kind == "code"
    return _rows(part, width, code.lexers.get(part.info) if is_code else None)  # type: ignore[union-attr]


@lru_cache(maxsize=256)
def _rows(part: Part, width: int, lexer: Lexer | None) -> tuple[Row, ...]:
    if isinstance(part, Label):
        spans = (
            tuple((text, f"{roles} fold={part.fold}") for text, roles in part.spans)
            if part.fold
            else part.spans
        )
        return (*[Row()] * part.has_gap, Row(clipped(spans, width)))
    keep = -max(width // 2, 1)  # however deep the nesting, half the row is for the text
    prefix, hanging = part.prefix[keep:], part.hanging[keep:]
    rows = [] if part.gap is None else [Row(((part.gap[keep:], "marker"),), 1)]
    is_marked = any(character not in " │┃›" for character in prefix) and part.kind != "code"
    for number, row in enumerate(_content(part, max(width - len(prefix), 2), lexer)):
        margin = (hanging if number else prefix, "accent" if "›" in prefix else "marker")
        gutter = 0 if is_marked and not number else row.gutter + 1  # a list's markers are copied with it
        rows.append(Row((margin, *row.spans), gutter, row.end, row.fill))
    return tuple(rows)


def _content(piece: Piece, width: int, lexer: Lexer | None) -> Iterable[Row]:
    match piece.kind:
        case "paragraph" if piece.is_open and piece.text.startswith("|") and "\n" not in piece.text:
            header = " │ ".join(
                cell.strip() for cell in piece.text.strip("|").split("|")
            )  # of a table to come
            return wrap(inline_spans(mended(header), f"{piece.roles} strong"), width)
        case "paragraph" | "heading":
            roles = (
                f"{piece.roles} {_HEADINGS.get(piece.info, 'strong')}"
                if piece.kind == "heading"
                else piece.roles
            )
            return wrap(inline_spans(mended(piece.text) if piece.is_open else piece.text, roles), width)
        case "code":
            return _code_rows(piece, width, lexer)
        case "table":
            return table_rows(piece, width)
        case "maths":
            rows = wrap([(to_unicode(piece.text.strip()), f"{piece.roles} maths")], max(width - 2, 2))
            return [Row((("  ", ""), *row.spans), 1, row.end) for row in rows]
        case "rule":
            return [Row((("─" * width, "faint"),))]
        case "plain":
            *rows, last = wrap([(piece.text.removesuffix("\n"), piece.roles)], width)
            return [
                *rows,
                last
                if len(piece.text) < 1000 or piece.text.endswith("\n")
                else replace(last, end=last.end[:-1]),
            ]
        case _:
            assert_never(piece.kind)


def _code_rows(piece: Piece, width: int, lexer: Lexer | None) -> Iterable[Row]:
    if not piece.continues:
        title = spread([(f" {piece.info}", "muted")], [("copy", "muted copy=code"), (" ", "")], width)
        yield Row(
            tuple((text, f"{roles} block") for text, roles in title.spans), len(title.spans), "", "block"
        )
    rows = wrap(code.highlighted(piece.text, lexer), max(width - 2, 2), at_words=False)
    is_wrapped = False
    for row in rows[:-1] if piece.text.endswith("\n") else rows:
        spans = ((text, f"{roles} block") for text, roles in row.spans)
        yield Row((("↪" if is_wrapped else " ", "faint block"), *spans), 1, row.end, "block")
        is_wrapped = not row.end
