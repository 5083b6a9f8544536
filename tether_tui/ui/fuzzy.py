"""Fuzzy filtering."""

import re
from collections.abc import Sequence


def ranked(query: str, candidates: Sequence[str]) -> list[int]:
    """The indexes of the candidates that hold each word's letters in order, best first."""
    words = query.lower().split()[:8]
    if not words:
        return list(range(len(candidates)))
    # Each letter takes the first place that it can, so a pattern never backtracks.
    patterns = (
        re.compile("".join(f"[^{letter}]*+{letter}" for letter in map(re.escape, word[:100])))
        for word in words
    )
    found = list(enumerate(map(str.lower, candidates)))
    for pattern in patterns:
        matches = pattern.match
        found = [(index, text) for index, text in found if matches(text)]
    scores = {index: sum(_distance(word, text) for word in words) for index, text in found}
    return sorted(scores, key=scores.__getitem__)


def _distance(word: str, text: str) -> int:
    """Least for a word that stands whole at the end of a path; most for scattered letters."""
    at = text.rfind(word)
    if at < 0:
        return 9
    end = at + len(word)
    starts_a_word = at == 0 or not text[at - 1].isalnum()
    is_in_last_part = "/" not in text[end:-1]
    return 4 - 2 * starts_a_word - is_in_last_part - (starts_a_word and end == len(text))
