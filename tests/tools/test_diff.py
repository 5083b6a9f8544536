import difflib
import re
import threading
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tether_tui.tools.diff import diff

texts = st.lists(st.sampled_from([*"abcdefghijkl", "", "", "+", "@@"]), max_size=40).map("\n".join)


def patched(before, hunks):
    old, new, position = before.splitlines(keepends=True), [], 0
    for line in re.sub(r"\n\\ No newline at end of file", "\0", hunks).split("\n") if hunks else ():
        if header := re.match(r"@@ -(\d+)(,0)?", line):
            start = int(header[1]) - (not header[2])
            new, position = new + old[position:start], start
            continue
        text = f"{line[1:]}\n".replace("\0\n", "")
        if line[0] != "+":
            assert old[position] == text
            position += 1
        if line[0] != "-":
            new.append(text)
    return "".join(new + old[position:])


@settings(derandomize=True, deadline=None, max_examples=300)
@given(texts, texts)
def test_applying_a_diff_gives_the_new_text(before, after):
    result = diff(before, after)
    assert patched(before, result.hunks) == after
    assert result.added - result.removed == len(after.splitlines()) - len(before.splitlines())


@pytest.mark.parametrize(
    ("before", "after"),
    [("", "a"), ("a", ""), ("abcdefghijklmnopqrst", "aXcdefghYijklmnopqst"), ("abc", "abc")],
)
def test_hunks_are_written_as_difflib_writes_them(before, after):
    expected = "\n".join(list(difflib.unified_diff([*before], [*after], lineterm=""))[2:])
    assert diff(*("".join(f"{line}\n" for line in text) for text in (before, after))).hunks == expected


@pytest.mark.parametrize("record", ['{{\n"id": {0},\n"kind": {1},\n"on": false\n}},\n', "{1}\nfalse\n"])
def test_a_large_repetitive_file_gives_an_exact_diff_and_little_work_for_difflib(record):
    before = "".join(record.format(number, number % 150) for number in range(20_000))
    with patch("tether_tui.tools.diff.SequenceMatcher", wraps=difflib.SequenceMatcher) as matcher:
        result = diff(before, before.replace("false", "true"))
    assert (result.added, result.removed) == (20_000, 20_000)
    assert sum(len(call.args[1]) * len(call.args[2]) for call in matcher.call_args_list) <= 250_000


def test_a_large_diff_is_made_by_a_process_that_a_stop_kills():
    before = "".join(f"line é {number}\n" for number in range(30_000))
    after, abandoned = before.replace("99\n", "changed\n"), threading.Event()
    assert diff(before, after, abandoned) == diff(before, after)
    abandoned.set()
    with pytest.raises(OSError, match="status -9"):
        diff(before * 50, after * 50, abandoned)
