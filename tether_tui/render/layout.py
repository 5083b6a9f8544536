"""Lays one part of a transcript out as rows."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, assert_never

from msgspec.structs import replace
lazy from pygments.lexer import Lexer

from tether_tui.render import assets, unformatted
from tether_tui.render.diffs import DiffPart
from tether_tui.render.figures import first_that_fits
from tether_tui.render.parts import Diagram, Label, Part, Picture
from tether_tui.render.pieces import PLAIN_CHARACTERS, Piece
from tether_tui.render.rows import Row, Span, clipped, spread, width_of_spans, with_role, with_target, wrap
from tether_tui.render.targets import CopyCode, ToggleFold
lazy from tether_tui.render import code, prose, tables

MEASURE = 100  # the longest line of prose: past it, the eye loses its way back to the next
_COPY = with_target([("copy", "muted")], CopyCode())
_PICTURE_INDENT = ("  ", "")


def rows_of(part: Part, width: int) -> tuple[Row, ...]:
    asset = asset_of(part)
    return _rows(part, width, asset and assets.ready.get(asset))


@lru_cache(maxsize=256)
def asset_of(part: Part) -> assets.Asset | None:
    """What the part needs before it can be drawn in full."""
    match part:
        case Piece(is_diagram=True, text=text) | Diagram(source=Piece(text=text)):
            return assets.Drawing(text)
        case Piece("code", text, info=language) if text and language:
            return assets.Highlighter(language)
        case DiffPart(language=file_name):
            return assets.Highlighter(file_name)
        case Picture(image=image):
            return assets.Thumbnail(image)
    return None


@lru_cache(maxsize=256)
def _rows(part: Part, width: int, asset: Any) -> tuple[Row, ...]:
    """The asset is part of the cache's key, so the part is laid out again once that is ready."""
    match part:
        case Diagram(source=source):
            return _diagram_rows(source, width, asset, part)
        case Piece(is_diagram=True):
            return _diagram_rows(part, width, asset)
        case Piece():
            return _with_margin(part, width, _content_or_source(part, width, asset))
        case DiffPart():
            return part.rows(width, asset)
        case Picture():
            return (*_label_rows(part, width), *_picture_rows(part, width, asset))
    return _label_rows(part, width)


def _label_rows(label: Label, width: int) -> tuple[Row, ...]:
    tail = clipped(label.tail, width * 2 // 3)
    spans = clipped(label.spans, width - width_of_spans(tail)) + tail
    row = Row(with_target(spans, ToggleFold(label.fold)) if label.fold else spans)
    return (Row(), row) if label.has_gap else (row,)


def _margin(text: str, width: int) -> str:
    return text[-max(width // 2, 1) :]  # however deep the nesting, half the row is for the text


def _room(piece: Piece, width: int) -> int:
    return max(width - len(_margin(piece.prefix, width)), 2)


def _with_margin(piece: Piece, width: int, content: Iterable[Row]) -> tuple[Row, ...]:
    prefix, hanging = _margin(piece.prefix, width), _margin(piece.hanging, width)
    copies_marker = piece.kind != "code" and bool(
        prefix.strip(" │┃▌›")
    )  # a list's, which is part of its text
    rows = []
    if piece.gap is not None:
        rows.append(Row(((_margin(piece.gap, width), piece.margin_roles),), gutter=1))
    for number, row in enumerate(content):
        spans = ((hanging if number else prefix, piece.margin_roles), *row.spans)
        gutter = 0 if copies_marker and not number else row.gutter + 1
        rows.append(
            Row(
                with_role(spans, piece.fill) if piece.fill else spans, gutter, row.end, row.fill or piece.fill
            )
        )
    return tuple(rows)


def _content_or_source(piece: Piece, width: int, lexer: Lexer | None) -> list[Row]:
    try:
        return list(_content(piece, width, lexer))
    except Exception as error:
        plain = (unformatted.apology(error), Piece("plain", unformatted.source_of(piece)))
        return [row for one in plain for row in _plain_rows(one, _room(piece, width))]


def _content(piece: Piece, full_width: int, lexer: Lexer | None) -> Iterable[Row]:
    width = _room(piece, full_width)
    measure = min(width, _room(piece, MEASURE))
    match piece.kind:
        case "paragraph" | "heading" | "summary" | "maths" | "table":
            return (
                tables.table_rows(piece, width)
                if piece.kind == "table"
                else prose.prose_rows(piece, measure, width)
            )
        case "code":
            return _code_rows(piece, width, lexer)
        case "rule":
            return [Row((("─" * measure, "faint"),))]
        case "plain":
            return _plain_rows(piece, measure if piece.fill else width)
        case "details":  # its summary takes no gap, so this row is the gap
            return [Row()]
        case "details_end":
            return [Row((("╌" * min(measure, 24), "faint"),), gutter=1, end="")]
        case _:
            assert_never(piece.kind)


def _plain_rows(piece: Piece, width: int) -> list[Row]:
    rows = wrap([(piece.text.removesuffix("\n"), piece.roles)], width)
    was_cut_mid_line = len(piece.text) >= PLAIN_CHARACTERS // 2 and not piece.text.endswith("\n")
    if was_cut_mid_line:  # a copy must not gain a line break here
        rows[-1] = replace(rows[-1], end=rows[-1].end.removesuffix("\n"))
    return rows


def _title_row(title: Sequence[Span], width: int) -> Row:
    spans = spread([(" ", ""), *title], [*_COPY, (" ", "")], width).spans
    return Row(with_role(spans, "block"), gutter=len(spans), end="", fill="block")


def _code_rows(piece: Piece, width: int, lexer: Lexer | None, title: Sequence[Span] = ()) -> Iterable[Row]:
    if piece.is_fenced and not piece.continues:
        yield _title_row(title or [(piece.info, "muted")], width)
    rows = wrap(code.highlighted(piece.text, lexer), max(width - 2, 2), at_words=False)
    if piece.text.endswith("\n"):
        rows.pop()
    else:  # its last line is still arriving, or goes on in the next piece
        rows[-1] = replace(rows[-1], end="")
    is_wrapped = piece.starts_mid_line
    for row in rows:
        margin = ("↪" if is_wrapped else " ", "faint")
        yield Row(with_role((margin, *row.spans), "block"), gutter=1, end=row.end, fill="block")
        is_wrapped = not row.end


def _diagram_rows(
    source: Piece, width: int, figures: assets.FigureSizes | None, fold: Label | None = None
) -> tuple[Row, ...]:
    """As code until it has been drawn, and also if it cannot be or does not fit."""
    room = _room(source, width)
    figure = first_that_fits(figures.sizes, room - 2) if figures else ()
    title: tuple[Span, ...] = ((source.info, "muted"),)
    if figure and fold and fold.fold:
        other = " · show diagram" if fold.is_open else " · show source"
        title = with_target([*title, (other, "muted")], ToggleFold(fold.fold))
    if not figure or (fold and fold.is_open):
        return _with_margin(source, width, _code_rows(source, room, None, title))
    rows = (Row(with_role(((" ", ""), *row.spans), "block"), gutter=1, fill="block") for row in figure)
    return _with_margin(source, width, [_title_row(title, room), *rows])


def _picture_rows(picture: Picture, width: int, figures: assets.FigureSizes | None) -> Iterable[Row]:
    for row in first_that_fits(figures.sizes, width - 2) if figures else ():
        yield Row((_PICTURE_INDENT, *with_target(row.spans, picture.image)), row.gutter + 1, row.end)
