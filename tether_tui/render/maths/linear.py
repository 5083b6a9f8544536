"""A formula on one line, with brackets wherever its layout had said what belongs together."""

import unicodedata
from typing import TypeGuard, assert_never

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
    spaced,
)
from tether_tui.render.maths.symbols import lowered, raised

COMBINING: dict[Mark, str] = {
    "bar": "\u0305", "arrow": "\u20d7", "hat": "\u0302", "tilde": "\u0303", "dot": "\u0307", "ddot": "\u0308",
    "check": "\u030c", "breve": "\u0306", "underline": "\u0332", "cancel": "\u0336",
}  # fmt: skip
_VULGAR = {unicodedata.normalize("NFKD", glyph): glyph for glyph in "¼½¾⅓⅔⅕⅖⅗⅘⅙⅚⅛⅜⅝⅞"}
_ROOT_SIGNS = {"": "√", "3": "∛", "4": "∜"}
_SEPARATORS = ("binary", "sign", "relation", "open", "close", "punctuation")
_BINDS_TIGHTLY = (Atom("÷", "binary"), Atom("/"), Atom(" mod ", "text"))


def linear(nodes: Nodes, *, is_tight: bool = False) -> str:
    row = list(spaced(_without_plain_groups(nodes), is_tight=is_tight))
    solid = [node for node in row if not _is_space(node)]
    neighbours = zip([None, *solid], [*solid[1:], None], strict=False)
    texts = []
    for index, node in enumerate(row):
        if _is_space(node):
            texts.append(node.text)
            continue
        before, after = next(neighbours)
        touches_next = index + 1 < len(row) and row[index + 1] is after and _is_factor(after)
        texts.append(_among(node, before, after, touches_next, is_tight))
    return "".join(texts)


def _is_space(node: Node) -> TypeGuard[Atom]:
    """A space that carries a script, as in `25\\,^\\circ`, is something to draw."""
    return isinstance(node, Atom) and node.kind == "space"


def _without_plain_groups(nodes: Nodes) -> Nodes:
    """A box or a pair of braces cannot be seen on a line, so what it holds has the group's neighbours."""
    flat: list[Node] = []
    for node in nodes:
        match node:
            case Boxed(body) | Fenced("", body, ""):
                flat += _without_plain_groups(body)
            case _:
                flat.append(node)
    return tuple(flat)


def _is_factor(node: Node | None) -> bool:
    if isinstance(node, Atom) and (node.text[:1] in (" ", ".", "") or node.text.endswith(" ")):
        return False
    return node is not None and kind_of(node) not in _SEPARATORS


def _among(node: Node, before: Node | None, after: Node | None, touches_next: bool, is_tight: bool) -> str:
    """The node, set off from its neighbours where it would otherwise run into them."""
    match node, before:
        case Fraction((Atom(top, "number"),), (Atom(bottom, "number"),)), Atom(whole, "number") if (
            whole + top + bottom
        ).isdecimal() and raised(top + bottom):
            return _VULGAR.get(f"{top}⁄{bottom}") or f" {raised(top)}⁄{lowered(bottom)}"
        case Fraction(), _ if _is_factor(before) or _is_factor(after) or before in _BINDS_TIGHTLY:
            return f"({_alone(node, is_tight)})"
        case Root(body, index), _:
            sign = root_sign(index)
            is_power = any(isinstance(one, Scripts) and one.above for one in body)  # √x² is not (√x)²
            needs_brackets = touches_next or is_power
            text = sign + (
                f"({linear(body, is_tight=is_tight)})" if needs_brackets else _operand(body, is_tight)
            )
            return f"({text})" if len(sign) > 1 and _is_factor(before) else text
        case Scripts(_, below, above), _ if touches_next and not isinstance(after, Fenced):
            return _alone(node, is_tight) + ("" if small_scripts(below, above) else " ")
    return _alone(node, is_tight)


def _alone(node: Node, is_tight: bool) -> str:
    match node:
        case Atom(text):
            return text
        case Fraction(numerator, denominator):
            return f"{_operand(numerator, is_tight, may_be_product=True)}/{_operand(denominator, is_tight)}"
        case Binomial(upper, lower):
            return f"C({linear(upper)}, {linear(lower)})"
        case Root():
            return _among(node, None, None, False, is_tight)
        case Scripts(base, below, above):
            text = linear((base,), is_tight=is_tight)
            is_compound = any(
                isinstance(one, Fraction | Root | Scripts) for one in _without_plain_groups((base,))
            )
            return (f"({text})" if is_compound else text) + _scripts(below, above)
        case Stack(brace="over" | "under"):  # on a line, its note would seem to be an exponent
            raise UnsupportedError
        case Stack(body, below, above):
            return (_operand(body, is_tight) if body else "") + _scripts(below, above)
        case Fenced("{", (Grid(),) as cases, ""):  # on a line, only a second brace shows where they end
            return f"{{{linear(cases)}}}"
        case Fenced(left, body, right):
            return f"{left}{linear(body, is_tight=is_tight)}{right}"
        case Marked(body, mark):
            return marked(linear(body, is_tight=is_tight), mark)
        case Boxed(body):
            return linear(body, is_tight=is_tight)
        case Grid(rows, is_equations=True):
            return "; ".join(linear(sum(row, ())) for row in rows)
        case Grid(rows):
            return "; ".join(
                ", ".join(linear(cell).strip().removesuffix(",") for cell in row) for row in rows
            )
        case _:
            assert_never(node)


def _operand(nodes: Nodes, is_tight: bool, *, may_be_product: bool = False) -> str:
    nodes = _without_plain_groups(nodes)
    text = linear(nodes, is_tight=is_tight)
    is_one_thing = (len(nodes) == 1 or may_be_product) and all(map(_holds_together, nodes))
    return text if is_one_thing and nodes else f"({text})"


def _holds_together(node: Node) -> bool:
    match node:
        case Atom(text, kind):
            is_word = kind == "text" and text.isalnum()
            return is_word or (kind in ("ordinary", "number", "relation") and text not in ("/", "|", "‖"))
        case Scripts(base, _, above):
            return _holds_together(base) and small_scripts((), above) is not None
        case Fenced(left, _, right):
            return bool(left and right)
        case Root(_, index):
            return len(root_sign(index)) == 1
    return isinstance(node, Marked | Binomial)


def root_sign(index: Nodes) -> str:
    text = linear(index, is_tight=True)
    return _ROOT_SIGNS.get(text) or f"{raised(text) or f'[{text}]'}√"


def small_scripts(below: Nodes, above: Nodes) -> str | None:
    """Both scripts in Unicode's small letters, if it has them all."""
    low, high = lowered(linear(below, is_tight=True)), raised(linear(above, is_tight=True))
    return None if low is None or high is None else low + high


def _scripts(below: Nodes, above: Nodes) -> str:
    low, high = linear(below, is_tight=True), linear(above, is_tight=True)
    small_low, small_high = lowered(low), raised(high)
    if small_low is None:  # a small exponent after `x_b` would seem to belong to the b
        return f"_{_script_text(low)}" + (f"^{_script_text(high)}" if high else "")
    return small_low + (f"^{_script_text(high)}" if small_high is None else small_high)


def _script_text(text: str) -> str:
    return text if len(text) == 1 or (text.isalnum() and text.isascii()) else f"({text})"


def marked(text: str, mark: Mark) -> str:
    """With combining characters. A line runs over the whole text, and an arrow's head is at its end."""
    accent = COMBINING[mark]
    if len(text) == 1:
        return unicodedata.normalize("NFC", text + accent)
    if mark in ("bar", "underline", "cancel"):
        return "".join(character + accent for character in text)
    if mark == "arrow":
        return "".join(character + COMBINING["bar"] for character in text[:-1]) + text[-1:] + accent
    return f"({text}){accent}"
