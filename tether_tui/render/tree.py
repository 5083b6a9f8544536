"""A JSON value as a tree."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from tether_tui.core import jsontext
from tether_tui.render.rows import Row, Span, wrap

_LONGEST_VALUE = 2000


def tree_rows(value: object, width: int, *, from_end: bool = False) -> Iterator[Row]:
    """Lazily, so that showing either end of a large value costs only the rows that are shown."""
    if _has_children(value):
        return _branches(value, "", width, from_end)
    rows = wrap([_leaf(value)], width)
    return reversed(rows) if from_end else iter(rows)


def _branches(value: Any, stem: str, width: int, from_end: bool) -> Iterator[Row]:
    names = list(value) if isinstance(value, dict) else range(len(value))
    for name in reversed(names) if from_end else names:
        child = value[name]
        fork, trunk = ("└ ", "  ") if name == names[-1] else ("├ ", "│ ")
        below = (stem + trunk)[-(width // 2) :]
        spans: list[Span] = [(str(name), "function" if isinstance(name, str) else "muted")]
        children: Iterable[Row] = ()
        if _has_children(child):
            children = _branches(child, below, width, from_end)
        else:
            spans += [(" ", ""), _leaf(child)]
        own = [
            Row(((below if number else below[:-2] + fork, "faint"), *row.spans))
            for number, row in enumerate(wrap(spans, max(width - len(below), 2)))
        ]
        yield from chain(children, reversed(own)) if from_end else chain(own, children)


def _has_children(value: object) -> bool:
    return isinstance(value, dict | list) and bool(value)


def _leaf(value: object) -> Span:
    if not isinstance(value, str):
        return jsontext.dump(value), "number"
    if len(value) > _LONGEST_VALUE:
        return value[:_LONGEST_VALUE] + "…", "string"
    return value or '""', "string"
