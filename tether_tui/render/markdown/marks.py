"""Tells Markdown's stars, underscores and backslashes from those of code, paths and arithmetic.

CommonMark would draw `2*3*4` as 234, and `__name__` as a bold word.
"""

import re

from tether_tui.render.rows import DENSE

_NEAR = 120  # characters looked at on each side of a mark
_BEFORE_A_WORD = re.compile(rf"""(?<![^\s(\["'“‘«*_~>—–:{DENSE}-])""")
_SINGLE_IN_CODE = re.compile(
    r""".[\s,;:=/)\]>] | .\.(?!\.) | _[^\w"'“*(\[] | \*args\b | (?<=::) | (?<=->) | (?<=")." | (?<=').'""",
    re.X,
)
_DOUBLE_IN_CODE = re.compile(
    r"""(?<=[\w)\]])\*\*[\d(-] | (?<=/)\*\* | \*\*(?:/|kwargs\b)
    | __\w+(?:__|\() | (?<=[^\s(*])__ | __[^A-Z\x80-\uffff]""",
    re.X | re.A,
)
_CANNOT_CLOSE = re.compile(
    r"""[*_][A-Za-z\d({] | __[_(] | (?<=[(\[/])\* | _\.[a-z] | _/¯
    | (?: (?<=[\d)\]]) | (?<=\b[a-z]) ) \*\*\d""",
    re.X,
)
_DUNDER_SO_FAR = re.compile(r"(?<!\w)__\w+\Z")
_ESCAPED = re.compile(r"\\[*_`|#\[\]<>~$!]|(?<=\d)\\[.)] |^\\[-+]", re.M)
_PATH_OR_PATTERN = re.compile(r"\\[A-Za-z\d]|[A-Za-z]:\\|\\\.|(?<!\w)\.\\_|¯")


def may_open(text: str, start: int) -> bool:
    """Whether the run of `*` or `_` that starts here may open emphasis."""
    if text.startswith(("**", "__"), start):
        return not _DOUBLE_IN_CODE.match(text, start)
    return _BEFORE_A_WORD.match(text, start) is not None and not _SINGLE_IN_CODE.match(text, start)


def may_close(text: str, start: int) -> bool:
    """The end of `__init__` closes nothing, or it would pair with the start of an earlier `_private`."""
    name = text.startswith("__", start) and _DUNDER_SO_FAR.search(text, max(0, start - _NEAR), start)
    return _CANNOT_CLOSE.match(text, start) is None and (not name or may_open(text, name.start()))


def is_escape(text: str, start: int) -> bool:
    """Whether the backslash here only keeps the next character from being read as Markdown."""
    found = _ESCAPED.match(text, start)
    if not found or found[0].endswith(" "):
        return found is not None
    before = re.split(r"\s", text[max(0, start - _NEAR) : start])[-1]
    after = re.split(r"\s", text[start : start + _NEAR], maxsplit=1)[0]
    return not _PATH_OR_PATTERN.search(before + after)
