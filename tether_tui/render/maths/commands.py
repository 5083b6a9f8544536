"""The commands and environments that take arguments, as tables for the parser."""

from collections.abc import Callable

from tether_tui.render.maths.nodes import (
    SPACE,
    Atom,
    Binomial,
    Boxed,
    Fenced,
    Fraction,
    Mark,
    Node,
    Nodes,
    Stack,
)

MARKS: dict[str, Mark] = {
    "bar": "bar", "overline": "bar", "vec": "arrow", "overrightarrow": "arrow",
    "hat": "hat", "widehat": "hat", "tilde": "tilde", "widetilde": "tilde",
    "dot": "dot", "ddot": "ddot", "check": "check", "breve": "breve",
    "underline": "underline", "cancel": "cancel", "bcancel": "cancel", "xcancel": "cancel",
}  # fmt: skip
# The names that Unicode gives these alphabets. The others change nothing that a terminal can show.
ALPHABETS = {
    "mathbb": "DOUBLE-STRUCK", "mathbbm": "DOUBLE-STRUCK", "mathcal": "SCRIPT", "mathscr": "SCRIPT",
    "mathfrak": "FRAKTUR", "mathbf": "BOLD", "boldsymbol": "BOLD", "bm": "BOLD", "bold": "BOLD",
    "mathrm": "", "mathit": "", "mathsf": "", "mathtt": "", "mathnormal": "",
}  # fmt: skip
TEXTS = {
    "text",
    "textrm",
    "textbf",
    "textit",
    "texttt",
    "textsf",
    "textnormal",
    "textup",
    "emph",
    "mbox",
    "hbox",
}
IGNORED = {
    "displaystyle", "textstyle", "scriptstyle", "limits", "nolimits", "nonumber", "notag", "!", "/",
    "rm", "it", "bf", "tiny", "small", "normalsize", "large", "Large", "LARGE", "huge", "Huge", "strut",
    "mathop", "mathrel", "mathbin", "mathord", "allowbreak",
}  # fmt: skip
IGNORED_WITH_ARGUMENT = {"label", "color", "textcolor", "vphantom", "vspace"}
BLANK_WITH_ARGUMENT = {"hspace", "phantom", "hphantom"}
SIZES = {"middle", *(size + side for size in ("big", "Big", "bigg", "Bigg") for side in ("", "l", "r", "m"))}
ARROWS = {"xrightarrow": "→", "xleftarrow": "←", "xRightarrow": "⇒", "xleftrightarrow": "↔"}

ONE_ARGUMENT: dict[str, Callable[[Nodes], Node]] = {
    "boxed": Boxed,
    "ket": lambda body: Fenced("|", body, "⟩"),
    "bra": lambda body: Fenced("⟨", body, "|"),
    "braket": lambda body: Fenced("⟨", body, "⟩"),
    "abs": lambda body: Fenced("|", body, "|"),
    "norm": lambda body: Fenced("‖", body, "‖"),
    "pmod": lambda body: Fenced(" (", (Atom("mod", "text"), SPACE, *body), ")"),
    "tag": lambda body: Fenced("    (", body, ")"),
    "overbrace": lambda body: Stack(body, brace="over"),
    "underbrace": lambda body: Stack(body, brace="under"),
}
TWO_ARGUMENTS: dict[str, Callable[[Nodes, Nodes], Node]] = {
    **dict.fromkeys(("frac", "dfrac", "tfrac", "cfrac"), Fraction),
    **dict.fromkeys(("binom", "dbinom", "tbinom"), Binomial),
    **dict.fromkeys(("overset", "stackrel"), lambda above, body: Stack(body, above=above)),
    "underset": lambda below, body: Stack(body, below=below),
}
INFIXES: dict[str, Callable[[Nodes, Nodes], Node]] = {r"\over": Fraction, r"\choose": Binomial}

EQUATIONS = "rl"
# The brackets and the columns of each. Empty columns are read from its argument.
ENVIRONMENTS = {
    "matrix": ("", "r", ""), "smallmatrix": ("", "r", ""), "pmatrix": ("(", "r", ")"),
    "bmatrix": ("[", "r", "]"), "Bmatrix": ("{", "r", "}"), "vmatrix": ("|", "r", "|"),
    "Vmatrix": ("‖", "r", "‖"), "cases": ("{", "l", ""), "dcases": ("{", "l", ""), "rcases": ("", "l", "}"),
    "array": ("", "", ""), "eqnarray": ("", "rcl", ""),
    **dict.fromkeys(("equation", "gather", "gathered", "multline", "displaymath"), ("", "l", "")),
    **dict.fromkeys(("align", "aligned", "alignat", "alignedat", "flalign", "split"), ("", EQUATIONS, "")),
}  # fmt: skip
