"""Tables, fitted to a width."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import zip_longest

from tether_tui.render.markdown.inline import inline_spans
from tether_tui.render.pieces import Cells, ColumnWidths, Piece, References
from tether_tui.render.rows import Row, Span, fair_shares, width_of_spans, wrap

_DIVIDER = (" │ ", "faint")


def table_rows(piece: Piece, width: int) -> Iterator[Row]:
    widths = _column_widths(piece.columns, width)
    if widths is None:
        yield from _records(piece, width)
        return
    if not piece.continues:
        yield from _row(piece.header, widths, piece.info, f"{piece.roles} strong", piece.references)
        yield Row((("─┼─".join("─" * size for size in widths), "faint"),))
    for cells in piece.rows:
        yield from _row(cells, widths, piece.info, piece.roles, piece.references)


def _column_widths(columns: tuple[ColumnWidths, ...], width: int) -> tuple[int, ...] | None:
    """Each column gets its longest word, and a fair share of what is left. None if the words do not fit."""
    words = [column.widest_word for column in columns]
    spare = width - len(_DIVIDER[0]) * (len(columns) - 1) - sum(words)
    if spare < 0:
        return None
    extras = fair_shares([column.widest_line - column.widest_word for column in columns], spare)
    return tuple(word + extra for word, extra in zip(words, extras, strict=True))


@lru_cache(maxsize=256)
def _row(
    cells: Cells, widths: tuple[int, ...], alignments: str, roles: str, references: References
) -> tuple[Row, ...]:
    sized = zip(cells, widths, strict=True)
    columns = [wrap(inline_spans(cell, roles, references), size) for cell, size in sized]
    rows = []
    for parts in zip_longest(*columns, fillvalue=Row()):
        spans: list[Span] = []
        for part, size, alignment in zip(parts, widths, alignments, strict=True):
            spare = size - width_of_spans(part.spans)
            before = {"r": spare, "c": spare // 2}.get(alignment, 0)
            spans += [(" " * before, ""), *part.spans, (" " * (spare - before), ""), _DIVIDER]
        rows.append(Row(tuple(spans[:-2])))  # the last cell needs no padding or divider
    return tuple(rows)


def _records(piece: Piece, width: int) -> Iterator[Row]:
    """With no room for columns, each row is a list of its fields."""
    for cells in piece.rows or [("",) * len(piece.header)]:
        yield Row((("─" * min(width, 24), "faint"),))
        for name, cell in zip(piece.header, cells, strict=True):
            label = inline_spans(name, f"{piece.roles} strong", piece.references)
            value = inline_spans(cell, piece.roles, piece.references)
            yield from wrap([*label, (": ", "muted"), *value], width)
