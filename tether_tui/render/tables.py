"""Tables, fitted to a width."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import zip_longest

from tether_tui.render.inline import inline_spans
from tether_tui.render.mend import mended
from tether_tui.render.pieces import Cells, Piece
from tether_tui.render.rows import Row, Span, fair_shares, width_of, width_of_spans, wrap

_DIVIDER = (" │ ", "faint")
_NARROWEST = 8


def table_rows(piece: Piece, width: int) -> Iterator[Row]:
    body = list(piece.rows)
    if piece.is_open and body:
        body[-1] = tuple(map(mended, body[-1]))
    header = piece.sample[0]
    sample = piece.sample if piece.continues else (header, *body)
    widths = _column_widths(sample, width)
    if widths is None:
        yield from _records(header, body or [("",) * len(header)], piece.roles, width)
        return
    if not piece.continues:
        yield from _row(header, widths, piece.info, f"{piece.roles} strong")
        yield Row((("─┼─".join("─" * size for size in widths), "faint"),))
    for cells in body:
        yield from _row(cells, widths, piece.info, piece.roles)


@lru_cache(maxsize=4096)
def _cell_width(cell: str) -> int:
    return max(map(width_of, "".join(text for text, _ in inline_spans(cell)).split("\n")))


def _column_widths(sample: tuple[Cells, ...], width: int) -> tuple[int, ...] | None:
    """Narrow columns keep their width and wide ones share the rest. None if that is too little."""
    natural = [max(1, *map(_cell_width, column)) for column in zip(*sample, strict=True)]
    room = width - len(_DIVIDER[0]) * (len(natural) - 1)
    if sum(min(size, _NARROWEST) for size in natural) > room:
        return None
    return tuple(fair_shares(natural, room))


@lru_cache(maxsize=256)
def _row(cells: Cells, widths: tuple[int, ...], alignments: str, roles: str) -> tuple[Row, ...]:
    columns = [wrap(inline_spans(cell, roles), size) for cell, size in zip(cells, widths, strict=True)]
    rows = []
    for parts in zip_longest(*columns, fillvalue=Row()):
        spans: list[Span] = []
        for part, size, alignment in zip(parts, widths, alignments, strict=True):
            spare = size - width_of_spans(part.spans)
            before = {"r": spare, "c": spare // 2}.get(alignment, 0)
            spans += [(" " * before, ""), *part.spans, (" " * (spare - before), ""), _DIVIDER]
        rows.append(Row(tuple(spans[:-2])))  # the last cell needs no padding or divider
    return tuple(rows)


def _records(header: Cells, body: list[Cells], roles: str, width: int) -> Iterator[Row]:
    """With no room for columns, each row is a list of its fields."""
    for cells in body:
        yield Row((("─" * min(width, 24), "faint"),))
        for name, cell in zip(header, cells, strict=True):
            field = [*inline_spans(name, f"{roles} strong"), (": ", "muted"), *inline_spans(cell, roles)]
            yield from wrap(field, width)
