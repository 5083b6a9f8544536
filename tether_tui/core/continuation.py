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
                joined[at] = replace(message, text="", finish=None)
            else:
                start = at
    return tuple(joined)


def _goes_on_in_code(before: str, after: str) -> bool:
    """Some models open the block afresh, and then their text stands on its own."""
    if not _is_in_code(before):
        return False
    first_fence = _FENCE.search(after)
    if first_fence is None:
        return True
    pairs_up_only_alone = not _is_in_code(after) and _is_in_code(f"{before}\n{after}")
    return not (first_fence[2].strip() or pairs_up_only_alone)


@lru_cache(maxsize=8)
def _is_in_code(text: str) -> bool:
    opener = ""
    for fence, rest in _FENCE.findall(text):
        if not opener:
            opener = fence
        elif fence.startswith(opener) and not rest.strip():
            opener = ""
    return bool(opener)
