"""A formula in two dimensions."""

import re
from collections.abc import Iterator
from itertools import cycle, islice, pairwise
from typing import assert_never

from tether_tui.render.maths.boxes import NOTHING, Box, aligned, beside, bracket, framed, stacked, text_box
from tether_tui.render.maths.linear import linear, marked, root_sign, small_scripts
from tether_tui.render.maths.nodes import (
    SPACE,
    Atom,
    Binomial,
    Boxed,
    Fenced,
    Fraction,
    Grid,
    Marked,
    Node,
    Nodes,
    Root,
    Scripts,
    Stack,
    kind_of,
    spaced,
)
from tether_tui.render.maths.symbols import WITH_LIMITS

_TALLEST = 200
_GAP = text_box(" ")
_INDENT = text_box("  ")
_LEFT_SIDE = Atom("")  # stands before the right side of an equation, so that its sign gets its spaces


def fitted(nodes: Nodes, width: int, punctuation: str) -> tuple[str, ...]:
    """The formula's lines, broken at its operators if it is too wide. None at all if that is not enough."""
    boxes = [beside(_row(nodes), text_box(punctuation))]
    if boxes[0].width > width:
        boxes = [box for line in _equations(nodes) for box in _broken(line, width - len(punctuation))]
        boxes[-1] = beside(boxes[-1], text_box(punctuation))
    box = stacked(_with_gaps(boxes), 0, "l")
    return () if box.width > width or box.height > _TALLEST else tuple(line.rstrip() for line in box.lines)


def _equations(nodes: Nodes) -> list[Nodes]:
    match nodes:
        case (Grid(rows, is_equations=True),):
            return [sum(row, ()) for row in rows]
        case (Grid(rows),) if all(len(row) == 1 for row in rows):
            return [row[0] for row in rows]
    return [nodes]


def _broken(nodes: Nodes, width: int) -> Iterator[Box]:
    """Breaks before a relation if it can, and otherwise before a binary operator."""
    line = NOTHING
    for side in _runs(nodes, "relation"):
        is_too_wide = _row((_LEFT_SIDE, *side)).width + _INDENT.width > width
        for run in _runs(side, "binary") if is_too_wide else [side]:
            box = _row((_LEFT_SIDE, *run) if line.width else run)
            if line.width and line.width + box.width > width:
                yield line
                line = _GAP
            line = beside(line, box)
    yield line


def _runs(nodes: Nodes, kind: str) -> list[Nodes]:
    """Each but the first starts with a node of this kind."""
    starts = [
        index
        for index, (before, node) in enumerate(pairwise(nodes), 1)
        if kind_of(node) == kind and kind_of(before) not in ("binary", "relation")
    ]
    return [nodes[start:stop] for start, stop in pairwise([0, *starts, len(nodes)])]


def _with_gaps(boxes: list[Box]) -> list[Box]:
    """Tall lines need a blank one between them, to show where each ends."""
    if all(box.height == 1 for box in boxes):
        return boxes
    return [one for box in boxes for one in (_GAP, box)][1:]


def _row(nodes: Nodes) -> Box:
    boxes = []
    before: Node = SPACE
    for node in spaced(nodes):
        is_apart = any(kind_of(one) in ("space", "punctuation") for one in (before, node))
        if not is_apart and (
            isinstance(before, Fraction | Root | Stack) or isinstance(node, Fraction | Stack)
        ):
            boxes.append(_GAP)  # or a minus would join the bar, and a factor would seem to be under the root
        boxes.append(_box(node))
        before = node
    return beside(*boxes)


def _box(node: Node) -> Box:
    match node:
        case Atom("∫"):
            return bracket("∫", 3, 1)
        case Atom(text):
            return text_box(text)
        case Fraction(numerator, denominator):
            top, bottom = _row(numerator), _row(denominator)
            overhang = 2 if top.height + bottom.height > 2 else 0  # the longest bar is the main one
            return stacked([top, text_box("─" * (max(top.width, bottom.width, 1) + overhang)), bottom], 1)
        case Binomial(upper, lower):
            return _fenced("(", stacked([_row(upper), _GAP, _row(lower)], 1), ")")
        case Root(body, index):
            return _root(body, root_sign(index))
        case Scripts():
            return _scripts(node)
        case Stack():
            return _stack(node)
        case Fenced(left, (Grid() as grid,), right) if left or right:
            body_box = _grid(grid, has_middle="{" in left or "}" in right)
            return _fenced(left, beside(_GAP, body_box, _GAP), right)
        case Fenced(left, body, right):
            return _fenced(left, _row(body), right)
        case Marked():
            return _marked(node)
        case Boxed(body):
            return framed(_row(body))
        case Grid():
            return _grid(node)
        case _:
            assert_never(node)


def _fenced(left: str, box: Box, right: str) -> Box:
    return beside(bracket(left, box.height, box.baseline), box, bracket(right, box.height, box.baseline))


def _root(body: Nodes, sign: str) -> Box:
    box = _row(body)
    if len(body) == 1 and isinstance(body[0], Atom) and body[0].kind != "text":
        return beside(text_box(sign), box)
    if box.height == 1:
        return beside(text_box(sign), stacked([text_box("_" * box.width), box], 1))
    index = {"∛": "³", "∜": "⁴"}.get(sign, sign[:-1])
    tick = Box(("╲",), 1, box.baseline - box.height + 1)
    roofed = (f"┌{'─' * (box.width + 1)}", *(f"│ {line}" for line in box.lines))
    if index:
        tick = stacked([text_box(index), text_box("╲")], 0, "r")._replace(baseline=tick.baseline + 1)
    return beside(tick, Box(roofed, box.width + 2, box.baseline + 1))


def _script(nodes: Nodes) -> Box:
    if any(isinstance(node, Grid) for node in nodes):
        return _row(nodes)
    return text_box(linear(nodes, is_tight=True)) if nodes else NOTHING


def _scripts(node: Scripts) -> Box:
    base, below, above = _box(node.base), _script(node.below), _script(node.above)
    if isinstance(node.base, Fraction | Root):  # or the script would seem to belong to what is inside
        base = _fenced("(", base, ")")
    if isinstance(node.base, Atom) and (node.base.kind == "large" or node.base.text in WITH_LIMITS):
        return stacked([above, base, below], 1)
    if base.height == 1:
        if (small := small_scripts(node.below, node.above)) is not None:
            return beside(base, text_box(small))
        if (small := small_scripts((), node.above)) is not None:
            return beside(base, stacked([text_box(small), below], 0, "l"))
        if (small := small_scripts(node.below, ())) is not None:
            return beside(base, stacked([above, text_box(small)], 1, "l"))
        return beside(base, stacked([above, _GAP, below], 1, "l"))
    # Beside a tall base, the scripts are level with its first and last lines.
    if node.above and (small := small_scripts((), node.above)) and node.base != Atom("∫", "integral"):
        above = text_box(small)
    top, bottom = above if above.height else _GAP, below if below.height else _GAP
    column = stacked([top, *[_GAP] * (base.height - 2), bottom], 0, "l")
    return beside(base, column._replace(baseline=top.height - 1 + base.baseline))


def _stack(node: Stack) -> Box:
    body, below, above = _row(node.body), _script(node.below), _script(node.above)
    if node.body == (Atom("→", "relation"),):
        body = text_box("─" * max(above.width, below.width) + "→")
    brace = "─" * (body.width - 2)
    over = text_box(f"╭{brace}╮") if node.brace == "over" else NOTHING
    under = text_box(f"╰{brace}╯") if node.brace == "under" else NOTHING
    return stacked([above, over, body, under, below], 2)


def _marked(node: Marked) -> Box:
    box = _row(node.body)
    if box.width > 1 and node.mark in ("bar", "arrow"):
        line = "_" * box.width if node.mark == "bar" else "─" * (box.width - 1) + "→"
        return stacked([text_box(line), box], 1)
    if box.height > 1 and node.mark in ("cancel", "underline"):
        lines = box.lines if node.mark == "cancel" else box.lines[-1:]
        return box._replace(lines=(*box.lines[: -len(lines)], *(marked(line, node.mark) for line in lines)))
    return text_box(marked(linear(node.body), node.mark))


def _grid(grid: Grid, *, has_middle: bool = False) -> Box:
    """A grid that `has_middle` gets an odd number of lines, for the point of a brace."""
    count = max(map(len, grid.rows))
    columns = list(islice(cycle(re.findall(r"(\|*)([lcr])", grid.columns)), count))
    rows = [
        [
            _row(
                (_LEFT_SIDE, *cell)
                if grid.is_equations and number % 2 and _starts_with_operator(cell)
                else cell
            )
            for number, cell in enumerate((*row, *[()] * (count - len(row))))
        ]
        for row in grid.rows
    ]
    widths = [max(box.width for box in column) for column in zip(*rows, strict=True)]
    gaps = [
        "" if not number or (grid.is_equations and number % 2) else " │ " if bar else "  "
        for number, (bar, _) in enumerate(columns)
    ]

    def joined(cells: list[Box]) -> Box:
        extent = beside(*cells)
        parts = []
        for gap, cell, width, (_, alignment) in zip(gaps, cells, widths, columns, strict=True):
            parts += [Box((gap,) * extent.height, len(gap), extent.baseline), aligned(cell, width, alignment)]
        return beside(*parts)

    rule = text_box(
        "".join(
            gap.replace(" ", "─").replace("│", "┼") + "─" * w for gap, w in zip(gaps, widths, strict=True)
        )
    )
    is_airy = any(cell.height > 1 for row in rows for cell in row) or (has_middle and len(rows) == 2)
    lines = []
    for number, row in enumerate(rows):
        if number in grid.rules:
            lines.append(rule)
        elif number and is_airy:
            lines.append(joined([text_box("")] * count))
        lines.append(joined(row))
    box = stacked([*lines, rule] if len(rows) in grid.rules else lines, 0, "l")
    return box if len(rows) == 1 else box._replace(baseline=(box.height - 1) // 2)


def _starts_with_operator(cell: Nodes) -> bool:
    return next((kind for kind in map(kind_of, cell) if kind != "space"), None) in ("relation", "binary")
