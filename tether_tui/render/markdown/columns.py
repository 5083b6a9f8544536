"""Measures a table's columns as its rows arrive, so that all its pieces can share them."""

import re
from collections.abc import Sequence
from functools import lru_cache

from tether_tui.render.markdown.inline import inline_spans
from tether_tui.render.pieces import Cells, ColumnWidths
from tether_tui.render.rows import DENSE
from tether_tui.render.widths import width_of

_WIDEST = 400  # no screen gives a column more, and each change of width touches the whole table
_WIDEST_WORD = 24  # a longer one is an address or a hash, which may be broken
_WORD = re.compile(rf"[{DENSE}]|[^\s{DENSE}]+")


def widened(columns: tuple[ColumnWidths, ...], rows: Sequence[Cells]) -> tuple[ColumnWidths, ...]:
    """Columns that fit these rows too."""
    needs = [tuple(map(_needs, cells)) for cells in rows]
    by_column = zip(*needs, *([columns] if columns else []), strict=True)
    return tuple(
        ColumnWidths(max(line for line, _ in one), max(word for _, word in one)) for one in by_column
    )


@lru_cache(maxsize=4096)
def _needs(cell: str) -> ColumnWidths:
    text = "".join(text for text, _ in inline_spans(cell))
    line = max(map(width_of, text.split("\n")))
    word = max(map(width_of, _WORD.findall(text)), default=1)
    return ColumnWidths(min(max(line, 1), _WIDEST), min(max(word, 1), _WIDEST_WORD))
