"""LaTeX as text: on one line, or in two dimensions. What cannot be drawn truly is not drawn at all."""

import re
from functools import lru_cache

from tether_tui.render.maths.display import fitted
from tether_tui.render.maths.linear import linear
from tether_tui.render.maths.nodes import Nodes, UnsupportedError
from tether_tui.render.maths.parser import parse

LONGEST_FORMULA = 4000
_CANNOT_DRAW = (UnsupportedError, RecursionError)  # the second for brackets nested by the hundred
_DELIMITED = re.compile(r"(?s)\$\$(.*)\$\$|\$(.*)\$|\\\((.*)\\\)|\\\[(.*)\\\]|(\\begin.*)")


@lru_cache(maxsize=512)
def on_one_line(source: str) -> str | None:
    """`source` has its delimiters, such as `$`."""
    try:
        return linear(_parsed(source)).strip() or None
    except _CANNOT_DRAW:
        return None


@lru_cache(maxsize=128)
def in_two_dimensions(source: str, width: int, punctuation: str = "") -> tuple[str, ...] | None:
    """None also if it cannot be broken to fit the width."""
    try:
        return fitted(_parsed(source), width, punctuation) or None
    except _CANNOT_DRAW:
        return None


def latex_of(source: str) -> str | None:
    """What is between the delimiters. None until the closing one has arrived."""
    found = _DELIMITED.fullmatch(source)
    return found and "".join(filter(None, found.groups()))


def _parsed(source: str) -> Nodes:
    if len(source) > LONGEST_FORMULA or not (latex := latex_of(source)):
        raise UnsupportedError
    return parse(latex)
