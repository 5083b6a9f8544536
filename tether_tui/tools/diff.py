"""Line diffs whose time stays close to linear, however large or repetitive the file.

difflib alone takes minutes on half a megabyte of JSON. Here, as in a patience diff, the lines that occur
once on each side pin the two texts together, and difflib sees only small gaps between them.
"""

import marshal
import sys
import threading
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from subprocess import DEVNULL, PIPE, Popen
from typing import NamedTuple

_CONTEXT_LINES = 3
_MOST_LINES_ON_A_THREAD = 40_000  # of both texts together; about a tenth of a second
_DEEPEST_PINNING = 4
_DIFFLIB_BUDGET = 250_000  # pairs of lines, over the whole diff


class Diff(NamedTuple):
    hunks: str  # in the unified format, without the file names
    added: int
    removed: int


class _Difference(NamedTuple):
    """Lines of the old text, and the lines of the new text that stand in their place."""

    old: range
    new: range


def diff(before: str, after: str, abandoned: threading.Event | None = None) -> Diff:
    """A large one is made by a process of its own, which is killed once `abandoned` is set.

    On a thread it would starve the event loop for seconds, and could not be stopped.
    """
    if abandoned is None or before.count("\n") + after.count("\n") <= _MOST_LINES_ON_A_THREAD:
        return _diff(before, after)
    with Popen([sys.executable, "-I", "-S", __file__], stdin=PIPE, stdout=PIPE, stderr=DEVNULL) as child:

        def kill_once_abandoned() -> None:
            abandoned.wait()
            child.kill()

        threading.Thread(target=kill_once_abandoned, daemon=True).start()
        answer, _ = child.communicate(marshal.dumps((before, after)))
    if child.returncode:
        raise OSError(f"Comparing the two texts failed with status {child.returncode}.")
    return Diff(*marshal.loads(answer))


def _diff(before: str, after: str) -> Diff:
    ending = "\r\n" if all(uses_crlf(text) or "\n" not in text for text in (before, after)) else "\n"
    old, new = _lines(before, ending), _lines(after, ending)
    gaps = list(_gaps(matching_lines(old, new), _Difference(range(len(old)), range(len(new)))))
    hunks = "\n".join(line for group in _groups(gaps) for line in _hunk(group, old, new))
    return Diff(hunks, sum(len(gap.new) for gap in gaps), sum(len(gap.old) for gap in gaps))


def uses_crlf(text: str) -> bool:
    return text.count("\r\n") == text.count("\n") > 0


def matching_lines(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int]]:
    """The index on each side of every line that stays, in order."""
    pairs: list[tuple[int, int]] = []
    budget = _DIFFLIB_BUDGET
    pending = [(_Difference(range(len(old)), range(len(new))), 0)]
    while pending:
        gap, depth = pending.pop()
        gap = _trim(old, new, gap, pairs)
        size = len(gap.old) * len(gap.new)
        if size <= 1:
            continue
        if depth < _DEEPEST_PINNING and (pins := _pins(old, new, gap)):
            pairs += pins
            pending += ((inner, depth + 1) for inner in _gaps(pins, gap))
        elif size <= budget:
            budget -= size
            pairs += _by_difflib(old, new, gap)
        elif len(gap.old) == len(gap.new):  # such as after replacing a word everywhere
            pairs += ((i, j) for i, j in zip(gap.old, gap.new, strict=True) if old[i] == new[j])
    return sorted(pairs)


def _trim(
    old: Sequence[str], new: Sequence[str], gap: _Difference, pairs: list[tuple[int, int]]
) -> _Difference:
    """Moves the lines that both sides start or end with from the gap to `pairs`."""
    i, j, old_end, new_end = gap.old.start, gap.new.start, gap.old.stop, gap.new.stop
    while i < old_end and j < new_end and old[i] == new[j]:
        pairs.append((i, j))
        i, j = i + 1, j + 1
    while i < old_end and j < new_end and old[old_end - 1] == new[new_end - 1]:
        old_end, new_end = old_end - 1, new_end - 1
        pairs.append((old_end, new_end))
    return _Difference(range(i, old_end), range(j, new_end))


def _pins(old: Sequence[str], new: Sequence[str], gap: _Difference) -> list[tuple[int, int]]:
    """The longest run of lines that occur once on each side, and in the same order on both."""
    old_counts = Counter(old[gap.old.start : gap.old.stop])
    new_counts = Counter(new[gap.new.start : gap.new.stop])
    places = {new[j]: j for j in gap.new if new_counts[new[j]] == 1 == old_counts[new[j]]}
    unique = [(i, places[old[i]]) for i in gap.old if old[i] in places]
    lowest_ends: list[int] = []  # for each length, the lowest new index that a run of that length ends on
    lengths = []
    for _, j in unique:
        lengths.append(length := bisect_left(lowest_ends, j))
        lowest_ends[length : length + 1] = [j]
    run: list[tuple[int, int]] = []
    for pair, length in zip(reversed(unique), reversed(lengths), strict=True):
        if length == len(lowest_ends) - len(run) - 1:
            run.append(pair)
    return run[::-1]


def _by_difflib(old: Sequence[str], new: Sequence[str], gap: _Difference) -> Iterator[tuple[int, int]]:
    matcher = SequenceMatcher(None, old[gap.old.start : gap.old.stop], new[gap.new.start : gap.new.stop])
    for i, j, size in matcher.get_matching_blocks():
        yield from zip(gap.old[i : i + size], gap.new[j : j + size], strict=True)


def _gaps(pairs: list[tuple[int, int]], within: _Difference) -> Iterator[_Difference]:
    next_old, next_new = within.old.start, within.new.start
    for i, j in (*pairs, (within.old.stop, within.new.stop)):
        if i > next_old or j > next_new:
            yield _Difference(range(next_old, i), range(next_new, j))
        next_old, next_new = i + 1, j + 1


def _lines(text: str, ending: str) -> list[str]:
    *whole, rest = text.split(ending)
    return [*whole, f"{rest}\n\\ No newline at end of file"] if rest else whole


def _groups(gaps: list[_Difference]) -> list[list[_Difference]]:
    """Changes whose context lines would meet share a hunk."""
    groups: list[list[_Difference]] = []
    for gap in gaps:
        if groups and gap.old.start - groups[-1][-1].old.stop <= 2 * _CONTEXT_LINES:
            groups[-1].append(gap)
        else:
            groups.append([gap])
    return groups


def _hunk(gaps: list[_Difference], old: list[str], new: list[str]) -> Iterator[str]:
    first, last = gaps[0], gaps[-1]
    above, below = min(_CONTEXT_LINES, first.old.start), min(_CONTEXT_LINES, len(old) - last.old.stop)
    old_lines = range(first.old.start - above, last.old.stop + below)
    new_lines = range(first.new.start - above, last.new.stop + below)
    yield f"@@ -{_span(old_lines)} +{_span(new_lines)} @@"
    position = old_lines.start
    for gap in gaps:
        yield from (f" {line}" for line in old[position : gap.old.start])
        yield from (f"-{old[i]}" for i in gap.old)
        yield from (f"+{new[j]}" for j in gap.new)
        position = gap.old.stop
    yield from (f" {line}" for line in old[position : old_lines.stop])


def _span(lines: range) -> str:
    return str(lines.stop) if len(lines) == 1 else f"{lines.start + bool(lines)},{len(lines)}"


if __name__ == "__main__":
    sys.stdout.buffer.write(marshal.dumps(tuple(_diff(*marshal.loads(sys.stdin.buffer.read())))))
