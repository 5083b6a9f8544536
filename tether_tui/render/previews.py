"""Draws all that a call would do, with nothing hidden, for the person who must approve it."""

from collections.abc import Iterator

from tether_tui.core.questions import Approval
from tether_tui.core.text import revealed
from tether_tui.render.diffs import diff_parts, with_warnings
from tether_tui.render.layout import rows_of
from tether_tui.render.rows import Row, with_role, wrap

_SLICE = 4000  # characters of a long line that are wrapped at a time


def preview_rows(approval: Approval, width: int) -> Iterator[Row]:
    if approval.form == "diff":
        for part in diff_parts(approval.preview, approval.path, indent=1, reveals=True):
            yield from rows_of(part, width)
    elif approval.preview:
        for line in approval.preview.split("\n"):
            yield from _line_rows(line, width, at_words=approval.form == "text")


def _line_rows(line: str, width: int, *, at_words: bool) -> Iterator[Row]:
    margin = " "
    for start in range(0, len(line) or 1, _SLICE):
        spans = with_warnings([(revealed(line[start : start + _SLICE]), "")])
        for row in wrap(spans, width - 2, at_words=at_words):
            yield Row(with_role([(margin, "faint"), *row.spans], "block"), fill="block")
            margin = "↪"
