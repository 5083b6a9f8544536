"""Closes the markup of text that is still arriving, so that it is never shown raw."""

import re

_MARK = re.compile(r"\\.|`+|\*{1,3}|~~|_{1,3}", re.S)
_HALF_A_LINK = re.compile(r"!?\[([^\[\]\n]*)\]\([^()\s]*$")
_DANGLING = re.compile(r"(?:[*~`\\]|(?<!\w)_)+$")


def mended(text: str) -> str:
    text = _HALF_A_LINK.sub(r"\1", text) if "](" in text[-500:] else text
    if dangling := _DANGLING.search(text, max(0, len(text) - 8)):
        text = text[: dangling.start()]
    text = text.rstrip()
    unclosed: list[str] = []
    for found in _MARK.finditer(text):
        mark = found[0]
        before, after = text[found.start() - 1 : found.start()], text[found.end() : found.end() + 1]
        if unclosed and unclosed[-1][0] == "`":
            if mark == unclosed[-1] or (mark == "\\`" and unclosed[-1] == "`"):
                unclosed.pop()
        elif mark[0] == "`":
            unclosed.append(mark)
        elif mark[0] == "\\" or (mark[0] == "_" and before.isalnum() and after.isalnum()):
            pass
        elif before.strip() and (mark in unclosed or "".join(unclosed[-2:]) == mark):
            del unclosed[unclosed.index(mark) if mark in unclosed else -2 :]
        elif after.strip() and not (before.isascii() and before.isalnum() and mark != "**"):
            unclosed.append(mark)
    return text + "".join(reversed(unclosed))
