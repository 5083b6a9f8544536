"""A JSON value as a tree."""

from collections.abc import Iterator
from typing import Any

from tether_tui.core import jsontext
from tether_tui.render.rows import Row, Span, wrap

_LONGEST_VALUE = 2000


def tree_rows(value: object, width: int, *, from_end: bool = False) -> Iterator[Row]:
    """Lazily, so that showing either end of a large value costs only the rows that are shown."""
    if isinstance(value, dict | list) and value:
        return _branches(value, "", width, from_end)
    return iter(wrap([_leaf(value)], width)[:: -1 if from_end else 1])


def _branches(value: Any, stem: str, width: int, from_end: bool) -> Iterator[Row]:
    names = list(value) if isinstance(value, dict) else range(len(value))
    for name in reversed(names) if from_end else names:
        child, is_last = value[name], name == names[-1]
        has_children = isinstance(child, dict | list) and bool(child)
        below = (stem + ("  " if is_last else "│ "))[-(width // 2) :]
        spans = [
            (str(name), "function" if isinstance(name, str) else "muted"),
            *([] if has_children else [(" ", ""), _leaf(child)]),
        ]
        own = [
            Row(((below if number else below[:-2] + ("└ " if is_last else "├ "), "faint"), *row.spans))
            for number, row in enumerate(wrap(spans, max(width - len(below), 2)))
        ]
        yield from () if from_end else own
        if isinstance(child, dict | list):
            yield from _branches(child, below, width, from_end)
        yield from reversed(own) if from_end else ()


def _leaf(value: object) -> Span:
    if isinstance(value, str):
        return value[:_LONGEST_VALUE] + "…" * (len(value) > _LONGEST_VALUE) or '""', "string"
    return jsontext.dump(value), "number"
