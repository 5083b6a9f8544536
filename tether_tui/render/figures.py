"""The rows of diagrams and pictures, from what their workers wrote."""

from itertools import groupby, zip_longest

from tether_tui.render.rows import Row, width_of_spans

Figure = tuple[Row, ...]

_LINES = ("node", "edge", "subgraph", "class", "nodestyle", "subgraphstyle", "linkstyle")
_SERIES = ("function", "string", "number", "keyword", "type", "warning")


def diagram_figure(drawing: list[list[tuple[str, str]]]) -> Figure:
    return tuple(Row(tuple((text, _role(style)) for text, style in line)) for line in drawing)


def _role(style: str) -> str:
    """For one of termaid's style keys. A diagram's own colours could be unreadable in the theme."""
    name, _, detail = style.partition(":")
    if name.startswith("section") and (number := detail.partition(":")[0]).isdecimal():
        return _SERIES[int(number) % len(_SERIES)]
    if name in _LINES and not style.endswith(":text"):
        return "muted"
    return {"arrow": "accent", "bold_label": "strong", "italic_label": "emphasis"}.get(name, "")


def picture_figure(pixels: list[list[str]]) -> Figure:
    """Each cell is two pixels: a half block, and the background under it."""
    rows = []
    for upper, lower in zip_longest(pixels[::2], pixels[1::2], fillvalue=()):
        cells = (f"#{top}" + (f"/#{bottom}" if bottom else "") for top, bottom in zip_longest(upper, lower))
        spans = tuple(("▀" * len(list(run)), colours) for colours, run in groupby(cells))
        rows.append(Row(spans, gutter=len(spans), end=""))
    return tuple(rows)


def first_that_fits(figures: tuple[Figure, ...], width: int) -> Figure:
    return next((rows for rows in figures if all(width_of_spans(row.spans) <= width for row in rows)), ())
