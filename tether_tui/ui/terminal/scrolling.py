"""Finds the scroll of a band of rows that leaves the least to paint."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate, chain
from operator import is_not
from typing import NamedTuple

from tether_tui.ui.terminal.cells import CellRow, Stretch

# Costs are rough counts of bytes.
_SCROLL_COST = 20
_MOVE_COST = 8


class Scroll(NamedTuple):
    top: int
    bottom: int  # inclusive
    distance: int  # rows move up by this, or down if it is negative


def best_scroll(shown: Sequence[CellRow], wanted: Sequence[CellRow], changed: Sequence[int]) -> Scroll | None:
    """Terminals scroll whole rows, so whatever stands still beside the moving text counts against it."""
    distance = _likeliest_distance(shown, wanted, changed)
    if distance > 0:
        return _best_band(shown, wanted, distance)
    if distance < 0 and (mirrored := _best_band(shown[::-1], wanted[::-1], -distance)):
        last = len(shown) - 1
        return Scroll(last - mirrored.bottom, last - mirrored.top, distance)
    return None


def _likeliest_distance(shown: Sequence[CellRow], wanted: Sequence[CellRow], changed: Sequence[int]) -> int:
    """Each piece that was on just one other row votes for the distance that it has moved."""
    rows_of: dict[tuple[int, Stretch], list[int]] = {}
    for y in changed:
        for placed in _placed(shown[y]):
            rows_of.setdefault(placed, []).append(y)
    votes: Counter[int] = Counter()
    for y in changed:
        for placed in _placed(wanted[y]):
            if len(rows := rows_of.get(placed, [])) == 1 and rows[0] != y:
                votes[rows[0] - y] += len(placed[1])
    return max(votes, key=votes.__getitem__, default=0)


def _placed(row: CellRow) -> Iterator[tuple[int, Stretch]]:
    return zip(accumulate(map(len, row), initial=0), row, strict=False)


def _best_band(shown: Sequence[CellRow], wanted: Sequence[CellRow], distance: int) -> Scroll | None:
    """The band with the greatest saving, by Kadane's algorithm. Its last `distance` rows become empty."""
    from_empty = [_cost_from_empty(row) for row in wanted]
    in_place = list(map(_cost, shown, wanted, from_empty))
    scrolled = list(map(_cost, shown[distance:], wanted, from_empty))
    best, best_saving = None, _SCROLL_COST
    top = saving = 0
    for y, cost in enumerate(scrolled):
        if saving <= 0:
            top, saving = y, 0
        saving += in_place[y] - cost
        emptied = slice(y + 1, y + 1 + distance)
        total = saving + sum(in_place[emptied]) - sum(from_empty[emptied])
        if total > best_saving:
            best, best_saving = Scroll(top, y + distance, distance), total
    return best


def _cost(shown: CellRow, wanted: CellRow, from_empty: int) -> int:
    if shown == wanted:
        return 0
    differing = sum(map(is_not, chain.from_iterable(shown), chain.from_iterable(wanted)))
    return _MOVE_COST + min(differing, from_empty)


def _cost_from_empty(row: CellRow) -> int:
    """A piece's last cell is nearly always the blank that pads it."""
    return _MOVE_COST + sum(len(piece) - piece.count(piece[-1]) * piece[-1].is_blank for piece in row)
