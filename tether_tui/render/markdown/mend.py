"""Closes the markup of text that is still arriving, so that it is never shown raw."""

import re

from tether_tui.render.markdown import marks
from tether_tui.render.markdown.inline_rules import URL

# The lookahead only makes the search quicker.
_MARK = re.compile(rf"(?=[\\`*~_h])(?:\\.|`+|\*{{1,3}}|~~|_{{1,3}}|(?P<url>(?x:{URL.pattern})))", re.S)
_HALF_A_LINK = re.compile(r"!?\[([^\[\]\n]*)\]\([^()\s]*$")
_DANGLING = re.compile(r"(?:[*~`\\]|(?<!\w)_)+$")


def mended(text: str) -> str:
    if "](" in text[-500:]:
        text = _HALF_A_LINK.sub(r"\1", text)
    if dangling := _DANGLING.search(text, max(0, len(text) - 8)):
        text = text[: dangling.start()]
    text = text.rstrip()
    return text + "".join(reversed(_unclosed_marks(text)))


def _unclosed_marks(text: str) -> list[str]:
    unclosed: list[str] = []
    for found in _MARK.finditer(text):
        mark, (start, end) = found[0], found.span()
        before, after = text[start - 1 : start], text[end : end + 1]
        if unclosed and unclosed[-1][0] == "`":  # in code, only its own closer counts
            if mark == unclosed[-1] or (mark == "\\`" and unclosed[-1] == "`"):
                unclosed.pop()
        elif mark[0] == "`":
            unclosed.append(mark)
        elif found["url"] or mark[0] == "\\" or (mark[0] == "_" and before.isalnum() and after.isalnum()):
            continue
        elif before.strip() and mark in unclosed:
            del unclosed[unclosed.index(mark) :]
        elif before.strip() and mark == "".join(unclosed[-2:]):  # `***` closes both `**` and `*`
            del unclosed[-2:]
        elif after.strip() and (mark == "~~" or marks.may_open(text, start)):
            unclosed.append(mark)
    return unclosed
