"""Tables, fitted to a width."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import zip_longest

from tether_tui.render.inline import inline_spans
from tether_tui.render.pieces import Cells, Column, Piece, References
from tether_tui.render.rows import DENSE, Row, Span, fair_shares, width_of, width_of_spans, wrap

_DIVIDER = (" │ ", "faint")
_WIDEST = 400  # no screen gives a column more, and each change of width touches the whole table
_WIDEST_WORD = 24  # a longer one is an address or a hash, which may be broken
_WORD = re.compile(rf"[{DENSE}]|[^\s{DENSE}]+")


def widened(columns: tuple[Column, ...], rows: Sequence[Cells]) -> tuple[Column, ...]:
    """Columns that fit these rows too."""
    needs = [tuple(map(_needs, cells)) for cells in rows]
    by_column = zip(*needs, *([columns] if columns else []), strict=True)
    return tuple(Column(max(line for line, _ in one), max(word for _, word in one)) for one in by_column)


@lru_cache(maxsize=4096)
def _needs(cell: str) -> Column:
    text = "".join(text for text, _ in inline_spans(cell))
    line = max(map(width_of, text.split("\n")))
    word = max(map(width_of, _WORD.findall(text)), default=1)
    return Column(min(max(line, 1), _WIDEST), min(max(word, 1), _WIDEST_WORD))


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


def _column_widths(columns: tuple[Column, ...], width: int) -> tuple[int, ...] | None:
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
