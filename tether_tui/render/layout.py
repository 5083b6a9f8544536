"""Lays one part of a transcript out as rows."""

from collections.abc import Iterable
from functools import lru_cache
from typing import assert_never

from msgspec import Struct
from msgspec.structs import replace
from pygments.lexer import Lexer

from tether_tui.render import assets, code
from tether_tui.render.inline import inline_spans
from tether_tui.render.maths import to_unicode
from tether_tui.render.mend import mended
from tether_tui.render.pieces import PLAIN_CHARACTERS, Piece
from tether_tui.render.rows import (
    Clickable,
    Row,
    Span,
    clipped,
    spread,
    width_of_spans,
    with_role,
    with_target,
    wrap,
)
from tether_tui.render.tables import table_rows
from tether_tui.render.targets import CopyCode, ToggleFold

_HEADINGS = {"1": "heading underline", "2": "heading"}


class Label(Struct, frozen=True, cache_hash=True):
    """One row that Tether writes itself."""

    spans: tuple[Span, ...]
    has_gap: bool = True
    fold: str | None = None  # the name of what it opens and closes
    is_open: bool = False
    tail: tuple[Span, ...] = ()  # where the row is too long, the spans give way to this


Part = Piece | Label


def rows_of(part: Part, width: int) -> tuple[Row, ...]:
    asset = asset_of(part, width)
    return _rows(part, width, asset and (assets.ready.get(asset) or code.lexers.get(asset.language)))


def asset_of(part: Part, width: int) -> assets.Asset | None:
    """What the part needs before it can be drawn in full."""
    if isinstance(part, Piece) and part.kind == "code" and part.info and part.text:
        return assets.Highlighter(part.info)
    return None


@lru_cache(maxsize=256)
def _rows(part: Part, width: int, lexer: Lexer | None) -> tuple[Row, ...]:
    """The lexer is part of the cache's key, so code is laid out again once it has loaded."""
    return _label_rows(part, width) if isinstance(part, Label) else _piece_rows(part, width, lexer)


def _label_rows(label: Label, width: int) -> tuple[Row, ...]:
    tail = clipped(label.tail, width * 2 // 3)
    spans = clipped(label.spans, width - width_of_spans(tail)) + tail
    row = Row(with_target(spans, ToggleFold(label.fold)) if label.fold else spans)
    return (Row(), row) if label.has_gap else (row,)


def _piece_rows(piece: Piece, width: int, lexer: Lexer | None) -> tuple[Row, ...]:
    widest_margin = max(width // 2, 1)  # however deep the nesting, half the row is for the text
    prefix, hanging = piece.prefix[-widest_margin:], piece.hanging[-widest_margin:]
    margin_role = "accent" if "›" in prefix else "marker"
    copies_marker = piece.kind != "code" and bool(prefix.strip(" │┃›"))  # a list's, which is part of its text
    rows = []
    if piece.gap is not None:
        rows.append(Row(((piece.gap[-widest_margin:], "marker"),), gutter=1))
    for number, row in enumerate(_content(piece, max(width - len(prefix), 2), lexer)):
        margin = hanging if number else prefix
        gutter = 0 if copies_marker and not number else row.gutter + 1
        rows.append(Row(((margin, margin_role), *row.spans), gutter, row.end, row.fill))
    return tuple(rows)


def _content(piece: Piece, width: int, lexer: Lexer | None) -> Iterable[Row]:
    match piece.kind:
        case "paragraph" | "heading":
            return wrap(_prose_spans(piece), width)
        case "code":
            return _code_rows(piece, width, lexer)
        case "table":
            return table_rows(piece, width)
        case "maths":
            rows = wrap([(to_unicode(piece.text.strip()), f"{piece.roles} maths")], max(width - 2, 2))
            return [Row((("  ", ""), *row.spans), gutter=1, end=row.end) for row in rows]
        case "rule":
            return [Row((("─" * width, "faint"),))]
        case "plain":
            return _plain_rows(piece, width)
        case _:
            assert_never(piece.kind)


def _prose_spans(piece: Piece) -> tuple[Span, ...]:
    text, roles = piece.text, piece.roles
    if piece.kind == "heading":
        roles += f" {_HEADINGS.get(piece.info, 'strong')}"
    elif piece.is_open and text.startswith("|") and "\n" not in text:  # the header of a table to come
        text = " │ ".join(cell.strip() for cell in text.strip("|").split("|"))
        roles += " strong"
    return inline_spans(mended(text) if piece.is_open else text, roles)


def _plain_rows(piece: Piece, width: int) -> list[Row]:
    rows = wrap([(piece.text.removesuffix("\n"), piece.roles)], width)
    was_cut_mid_line = len(piece.text) >= PLAIN_CHARACTERS // 2 and not piece.text.endswith("\n")
    if was_cut_mid_line:  # a copy must not gain a line break here
        rows[-1] = replace(rows[-1], end=rows[-1].end.removesuffix("\n"))
    return rows


def _code_rows(piece: Piece, width: int, lexer: Lexer | None) -> Iterable[Row]:
    if not piece.continues:
        title = spread(
            [(f" {piece.info}", "muted")], [("copy", Clickable("muted", CopyCode())), (" ", "")], width
        ).spans
        yield Row(with_role(title, "block"), gutter=len(title), end="", fill="block")
    rows = wrap(code.highlighted(piece.text, lexer), max(width - 2, 2), at_words=False)
    if piece.text.endswith("\n"):
        rows.pop()
    is_wrapped = False
    for row in rows:
        margin = ("↪" if is_wrapped else " ", "faint")
        yield Row(with_role((margin, *row.spans), "block"), gutter=1, end=row.end, fill="block")
        is_wrapped = not row.end
