"""How many cells of a terminal a text takes."""

import re

from rich.cells import cell_len, get_character_cell_size

from tether_tui.core.text import printable

# Every terminal gives these one cell: Latin, Greek, Cyrillic, punctuation, arrows, maths, boxes, ticks.
_NARROW = (
    " -~\xa0-\xac\xae-\u02ff\u0370-\u0482\u048a-\u052f\u1e00-\u1fff\u2010-\u2027\u2030-\u205e\u2070-\u20bf"
    "\u2100-\u2319\u239b-\u23e1\u2400-\u2426\u2500-\u25fc\u2610-\u2612\u2713-\u2718\u276e\u276f\u27e6-\u27ef\u2800-\u28ff"
)
_OTHER = re.compile(f"[^{_NARROW}]")
JOINER = "\u200d"
_EMOJI_FORM = "\ufe0f"
_MOST_CHARACTERS_IN_A_CELL = 8


def split_narrow(text: str) -> tuple[str, str, str]:
    """Measuring is slow, and the start and end of this are known to take one cell for each character.

    The middle keeps a narrow character at each side, since an accent or a joiner may belong to it.
    """
    if not (first := _OTHER.search(text)):
        return text, "", ""
    last = _OTHER.search(text[::-1])
    assert last is not None
    start, stop = max(0, first.start() - 1), len(text) - last.start() + 1
    return text[:start], text[start:stop], text[stop:]


def shown(text: str) -> str:
    return text if text.isprintable() else printable(text).replace("\t", "    ").replace("\n", "␊")


def width_of(text: str) -> int:
    if (text := shown(text)).isascii():
        return len(text)
    before, middle, after = split_narrow(text)
    return len(before) + cell_len(middle) + len(after)


def fit(text: str, start: int, width: int, at_least: int = 1) -> int:
    """Where the longest run from `start` that is at most `width` cells wide ends."""
    run = text[start : start + max(width, 0) + 1]
    if run.isprintable() and not _OTHER.search(run):
        return min(len(text), start + max(width, at_least))
    used = len(split_narrow(run)[0]) if run.isprintable() else 0
    end = start + used
    base = ""  # the last character that took room
    is_joined = False
    for character in text[end : start + max(width, 1) * _MOST_CHARACTERS_IN_A_CELL]:
        if " " <= character <= "~":
            size = 0 if is_joined else 1
        elif character == _EMOJI_FORM:
            size = cell_len(base + _EMOJI_FORM) - cell_len(base)
        elif not character.isprintable():
            size = width_of(character)
        else:
            size = 0 if is_joined else get_character_cell_size(character)
        if size:
            base = character
        is_joined = character == JOINER and not is_joined
        used += size
        if used > width and end - start >= at_least:
            would_split_an_emoji = character == _EMOJI_FORM and end - start > 1
            return end - 1 if would_split_an_emoji else end
        end += 1
    return end
