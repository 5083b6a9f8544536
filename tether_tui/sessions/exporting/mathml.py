"""A formula as MathML, which browsers draw without a script or a font of ours."""

from html import escape
from itertools import cycle
from typing import assert_never

from tether_tui.render.maths import LONGEST_FORMULA, latex_of
from tether_tui.render.maths.nodes import (
    Atom,
    Binomial,
    Boxed,
    Fenced,
    Fraction,
    Grid,
    Mark,
    Marked,
    Node,
    Nodes,
    Root,
    Scripts,
    Stack,
    UnsupportedError,
    kind_of,
)
from tether_tui.render.maths.parser import parse
from tether_tui.render.maths.symbols import WITH_LIMITS

_ACCENTS: dict[Mark, str] = {
    "arrow": "→", "hat": "^", "tilde": "~", "dot": "˙", "ddot": "¨", "check": "ˇ", "breve": "˘",
}  # fmt: skip
_ALIGNMENTS = {"l": "left", "r": "right"}


def mathml(source: str, *, is_block: bool) -> str | None:
    """`source` has its delimiters. None if it cannot be drawn truly."""
    if len(source) > LONGEST_FORMULA or not (latex := latex_of(source)):
        return None
    try:
        body = _row(parse(latex))
    except UnsupportedError, RecursionError:
        return None
    annotation = f'<annotation encoding="application/x-tex">{escape(latex)}</annotation>'
    display = "block" if is_block else "inline"
    return f'<math display="{display}"><semantics>{body}{annotation}</semantics></math>'


def _row(nodes: Nodes, kind: str = "") -> str:
    return (f'<mrow class="{kind}">' if kind else "<mrow>") + "".join(map(_element, nodes)) + "</mrow>"


def _element(node: Node) -> str:
    match node:
        case Atom():
            return _atom(node)
        case Fraction(numerator, denominator):
            return f"<mfrac>{_row(numerator)}{_row(denominator)}</mfrac>"
        case Binomial(upper, lower):
            return _fenced("(", f'<mfrac linethickness="0">{_row(upper)}{_row(lower)}</mfrac>', ")")
        case Root(body, index):
            return f"<mroot>{_row(body)}{_row(index)}</mroot>" if index else f"<msqrt>{_row(body)}</msqrt>"
        case Scripts(base, below, above):
            has_limits = kind_of(base) == "large" or (isinstance(base, Atom) and base.text in WITH_LIMITS)
            tag = "munderover" if has_limits else "msubsup"
            return f"<{tag}>{_element(base)}{_row(below)}{_row(above)}</{tag}>"
        case Stack(body, below, above, brace):
            braced = {
                "": _row(body),
                "over": f"<mover>{_row(body)}<mo>⏞</mo></mover>",
                "under": f"<munder>{_row(body)}<mo>⏟</mo></munder>",
            }
            return f"<munderover>{braced[brace]}{_row(below)}{_row(above)}</munderover>"
        case Fenced(left, body, right):
            return _fenced(left, _row(body), right)
        case Marked(body, mark) if mark in _ACCENTS:
            return f'<mover accent="true">{_row(body)}<mo>{_ACCENTS[mark]}</mo></mover>'
        case Marked(body, mark):
            return _row(body, mark)
        case Boxed(body):
            return _row(body, "boxed")
        case Grid():
            return _grid(node)
    assert_never(node)


def _atom(atom: Atom) -> str:
    text = escape(atom.text)
    match atom.kind:
        case "space":
            return f'<mspace width="{len(text) / 4}em"></mspace>'
        case "text":
            return f"<mtext>{text.replace(' ', '&nbsp;')}</mtext>"
        case "number":
            return f"<mn>{text}</mn>"
        case "ordinary":
            return f"<mi>{text}</mi>"
        case "function" | "large":
            return f'<mo movablelimits="true" lspace="0.17em" rspace="0.17em">{text}</mo>'
    return f'<mo stretchy="false">{text.replace("-", "−")}</mo>'


def _fenced(left: str, body: str, right: str) -> str:
    opener, closer = (f'<mo stretchy="true">{escape(one)}</mo>' if one else "" for one in (left, right))
    return f"<mrow>{opener}{body}{closer}</mrow>"


def _grid(grid: Grid) -> str:
    classes: list[str] = []
    for letter in grid.columns:
        if letter != "|":
            classes.append(_ALIGNMENTS.get(letter, "centre"))
        elif classes:
            classes[-1] += " divided"
    rows = []
    for number, row in enumerate(grid.rows):
        # An empty operand keeps the spaces around a sign that starts the right side of an equation.
        cells = (
            f'<mtd class="{kind}">{_row((Atom(""), *cell) if grid.is_equations and place else cell)}</mtd>'
            for place, (cell, kind) in enumerate(zip(row, cycle(classes or ["centre"]), strict=False))
        )
        rows.append(('<mtr class="ruled">' if number in grid.rules else "<mtr>") + "".join(cells) + "</mtr>")
    opener = '<mtable class="equations" displaystyle="true">' if grid.is_equations else "<mtable>"
    return f"{opener}{''.join(rows)}</mtable>"
