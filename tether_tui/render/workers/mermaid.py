"""Reads Mermaid, and writes drawings of it as JSON lines, each narrower than the last."""

import html
import json
import re
import sys
from collections.abc import Iterator
from typing import Any

import termaid
from termaid.utils import display_width

_NARROW_ENOUGH = 34  # for one column of a comparison
_TALLEST = 300
_SPACINGS: tuple[dict[str, Any], ...] = (
    {"gap": 3, "padding_x": 2},
    {"gap": 1, "padding_x": 2, "max_label_width": 16},
    {"gap": 1, "padding_x": 0, "max_label_width": 10},
)
_SIDEWAYS = re.compile(r"^(\s*(?:graph|flowchart) +)(?:LR|RL)\b", re.M)
_NOT_DRAWN = re.compile(
    r"""\A\s*---\n(?s:.*?)\n---\n | %%\{(?s:.*?)\}%% | %%.* | </?[a-z]+\s*/?> | \bfa\w?:[\w-]+
    | :::?\w[\w-]* | \\n | @\{[^{}]*\}
    | ^\s*(?:style|classDef|linkStyle|click|callback|acc(?:Title|Descr)|rect|links?)\b.*""",
    re.X | re.M,
)
_LABEL = re.compile(r'"[^"\n]*"|\[[^\[\]\n]*\]|(?<=\w)\([^()\n]*\)|(?<=\w)\{[^{}\n]*\}|\|[^|\n]+\||: .*')
_MADE_OF_LABELS = ("graph", "flowchart", "sequence", "state", "class", "er")
_DANGLING_ARROW = re.compile(r"(?:--|==|\.-)>[ \t]*(?:$|;|--|==)", re.M)
_WORD = re.compile(r"[^\W\d_]{2,}")


def _is_well_formed(flowchart: str) -> bool:
    """The library would guess at an unclosed bracket or an arrow to nowhere."""
    bare = re.sub(r'"[^"]*"|(?<=\w)>[^\[\]\n]*\]', "", flowchart)
    are_closed = all(bare.count(left) == bare.count(right) for left, right in ("[]", "()", "{}"))
    return are_closed and not _DANGLING_ARROW.search(bare)


def drawings(source: str) -> Iterator[list[list[tuple[str, str]]]]:
    statements = html.unescape(_NOT_DRAWN.sub(" ", source)).strip()
    if statements.startswith(("graph", "flowchart")) and not _is_well_formed(statements):
        return
    labels = _LABEL.findall(statements) if statements.startswith(_MADE_OF_LABELS) else []
    words = {word for label in labels for word in _WORD.findall(label) if word.isascii()}
    narrowest = sys.maxsize
    # A flowchart says the same when it runs down the page, where there is more room.
    for text in dict.fromkeys([source, _SIDEWAYS.sub(r"\1TD", source)]):
        for spacing in _SPACINGS:
            chunks = termaid.render_styled(text, **spacing)["lines"]
            lines = ["".join(chunk["text"] for chunk in line) for line in chunks]
            width, drawn = max(map(display_width, lines), default=0), "\n".join(lines)
            # The library leaves out what it cannot parse, and shortens labels that it has no room for.
            if 0 < width < narrowest and len(lines) <= _TALLEST and all(word in drawn for word in words):
                narrowest = width
                yield [[(chunk["text"], chunk["style"]) for chunk in line] for line in chunks]
            if narrowest <= _NARROW_ENOUGH:
                return


if __name__ == "__main__":
    for drawing in drawings(sys.stdin.buffer.read().decode()):
        print(json.dumps(drawing), flush=True)
