"""A reply that was cut off inside a code block, and then continued, reads as one reply."""

import re
from collections.abc import Sequence
from functools import lru_cache

from msgspec.structs import replace

from tether_tui.core.messages import Message

_FENCE = re.compile(r"^[ \t>]*(?:[-*+] +|\d+[.)] +)?(`{3,}(?!.*`)|~{3,})(.*)", re.M)


def rejoined(messages: Sequence[Message]) -> tuple[Message, ...]:
    """The rest of such a reply moves up to its start. Drawn apart, its closing fence would open a block."""
    joined = list(messages)
    start = None  # of the reply that a continuation would add to
    for at, message in enumerate(messages):
        if message.role == "user":
            start = None
        elif message.role == "assistant":
            is_continued = messages[at - 1].role == "continuation"
            if start is not None and is_continued and _goes_on_in_code(joined[start].text, message.text):
                text = joined[start].text + message.text
                joined[start] = replace(joined[start], text=text, finish=message.finish)
                joined[at - 1] = replace(messages[at - 1], text="")
                joined[at] = replace(message, text="", finish=None)
            else:
                start = at
    return tuple(joined)


def _goes_on_in_code(before: str, after: str) -> bool:
    """Some models open the block afresh, and then their text stands on its own."""
    if not (opener := _opener_at_end(before)):
        return False
    fences = _FENCE.findall(after)
    names_a_language = fences and fences[0][1].strip()
    pairs_up_only_alone = fences and not _left_open(fences) and _left_open(fences, opener)
    return not (names_a_language or pairs_up_only_alone)


@lru_cache(maxsize=32)  # it is asked in every frame while the continuation arrives
def _opener_at_end(text: str) -> str:
    return _left_open(_FENCE.findall(text))


def _left_open(fences: list[tuple[str, str]], opener: str = "") -> str:
    for fence, rest in fences:
        if not opener:
            opener = fence
        elif fence.startswith(opener) and not rest.strip():
            opener = ""
    return opener
