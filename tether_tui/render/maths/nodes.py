"""A parsed formula, and TeX's rules for the spaces in it."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

# A `function` is a name such as sin, a `large` operator is ∑ or lim, and a `sign` is a unary + or -.
AtomKind = Literal[
    "ordinary", "number", "text", "space", "function", "large", "integral",
    "binary", "sign", "relation", "open", "close", "punctuation",
]  # fmt: skip
Mark = Literal["bar", "arrow", "hat", "tilde", "dot", "ddot", "check", "breve", "underline", "cancel"]


class UnsupportedError(Exception):
    """The formula is malformed, or uses something that cannot be drawn."""


class Atom(Struct, frozen=True):
    text: str
    kind: AtomKind = "ordinary"


class Fraction(Struct, frozen=True):
    numerator: Nodes
    denominator: Nodes


class Binomial(Struct, frozen=True):
    upper: Nodes
    lower: Nodes


class Root(Struct, frozen=True):
    body: Nodes
    index: Nodes


class Scripts(Struct, frozen=True):
    base: Node
    below: Nodes = ()
    above: Nodes = ()


class Stack(Struct, frozen=True):
    """Something written straight over or under something else, perhaps with a brace between."""

    body: Nodes
    below: Nodes = ()
    above: Nodes = ()
    brace: Literal["", "over", "under"] = ""


class Fenced(Struct, frozen=True):
    """A group between brackets, either of which may be empty."""

    left: str
    body: Nodes
    right: str


class Marked(Struct, frozen=True):
    body: Nodes
    mark: Mark


class Boxed(Struct, frozen=True):
    body: Nodes


class Grid(Struct, frozen=True):
    rows: tuple[tuple[Nodes, ...], ...]
    columns: str = "c"  # as in `array`, such as "cc|r"; it repeats if it is too short
    rules: tuple[int, ...] = ()  # the rows that have a line above them
    is_equations: bool = False  # its cells are the two sides of equations


Node = Atom | Fraction | Binomial | Root | Scripts | Stack | Fenced | Marked | Boxed | Grid
Nodes = tuple[Node, ...]

SPACE = Atom(" ", "space")
_BARS = (Atom("|"), Atom("‖"))
OPERATORS = ("function", "large", "integral")
_BEFORE_A_SIGN = (None, "binary", "sign", "relation", "open", "punctuation", *OPERATORS)


def kind_of(node: Node) -> AtomKind:
    match node:
        case Atom(kind=kind):
            return kind
        case Scripts(base) | Stack((base,), brace="") | Fenced("", (base,), ""):
            return "ordinary" if (kind := kind_of(base)) == "number" else kind
    return "ordinary"


def spaced(nodes: Nodes, *, is_tight: bool = False) -> Iterator[Node]:
    """The nodes, with spaces between them. A script `is_tight`: it has none around its operators."""
    before: AtomKind | None = None
    has_space = True
    for index, node in enumerate(nodes):
        kind = kind_of(node)
        if kind == "space":
            has_space = True
            yield node
            continue
        if before in _BEFORE_A_SIGN and node in _BARS:
            kind = "open"
        lacks_an_operand = before in _BEFORE_A_SIGN or index == len(nodes) - 1
        if kind == "binary" and isinstance(node, Atom) and lacks_an_operand:
            node = Atom(node.text, kind := "sign")
        starts_with_space = isinstance(node, Atom) and node.text.startswith(" ")
        if not has_space and not starts_with_space and _needs_space(before, node, kind, is_tight):
            yield SPACE
        yield node
        before = kind
        has_space = isinstance(node, Atom) and node.text.endswith(" ")


def _needs_space(before: AtomKind | None, node: Node, kind: AtomKind, is_tight: bool) -> bool:
    if kind in ("close", "punctuation") or before in (None, "open", "sign"):
        return False
    if {before, kind} & {"binary", "relation"} or before == "punctuation":
        return not is_tight and not before == kind == "relation"
    if before == "function":
        return not (kind == "open" or (isinstance(node, Fenced) and node.left))
    return before in OPERATORS or kind in OPERATORS
