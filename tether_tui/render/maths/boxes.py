"""Rectangles of text, and ways to put them together."""

from collections.abc import Sequence
from typing import NamedTuple

from tether_tui.render.widths import width_of

# The top, the sides, the middle and the bottom of a tall bracket.
_TALL = {
    "(": "⎛⎜⎜⎝", ")": "⎞⎟⎟⎠", "[": "⎡⎢⎢⎣", "]": "⎤⎥⎥⎦", "{": "⎧⎪⎨⎩", "}": "⎫⎪⎬⎭", "|": "││││", "‖": "║║║║",
    "⌊": "⎢⎢⎢⎣", "⌋": "⎥⎥⎥⎦", "⌈": "⎡⎢⎢⎢", "⌉": "⎤⎥⎥⎥", "∫": "⌠⎮⎮⌡",
}  # fmt: skip


class Box(NamedTuple):
    lines: tuple[str, ...]  # all of the same width
    width: int
    baseline: int = 0  # the line that is level with what stands beside it

    @property
    def height(self) -> int:
        return len(self.lines)


NOTHING = Box((), 0)


def text_box(text: str) -> Box:
    return Box((text,), width_of(text))


def beside(*boxes: Box) -> Box:
    """With their baselines level."""
    above = max((box.baseline for box in boxes), default=0)
    height = above + max([1, *(box.height - box.baseline for box in boxes)])
    columns = []
    for box in boxes:
        blank, top = " " * box.width, above - box.baseline
        columns.append([*[blank] * top, *box.lines, *[blank] * (height - top - box.height)])
    lines = tuple(map("".join, zip(*columns, strict=True))) or ("",)
    return Box(lines, sum(box.width for box in boxes), above)


def aligned(box: Box, width: int, alignment: str = "c") -> Box:
    spare = width - box.width
    left = {"l": 0, "c": spare // 2, "r": spare}[alignment]
    return Box(tuple(" " * left + line + " " * (spare - left) for line in box.lines), width, box.baseline)


def stacked(boxes: Sequence[Box], main: int, alignment: str = "c") -> Box:
    """One over the other, with the baseline of `boxes[main]`."""
    width = max(box.width for box in boxes)
    lines = tuple(line for box in boxes for line in aligned(box, width, alignment).lines)
    return Box(lines, width, sum(box.height for box in boxes[:main]) + boxes[main].baseline)


def bracket(glyph: str, height: int, baseline: int) -> Box:
    """One that has no tall form stands on the baseline."""
    if height == 1 or glyph not in _TALL:
        return text_box(glyph)
    top, side, middle, bottom = tuple(_TALL[glyph])
    inner = (middle if line == (height - 1) // 2 else side for line in range(1, height - 1))
    return Box((top, *inner, bottom), 1, baseline)


def framed(box: Box) -> Box:
    edge = "─" * (box.width + 2)
    lines = (f"┌{edge}┐", *(f"│ {line} │" for line in box.lines), f"└{edge}┘")
    return Box(lines, box.width + 4, box.baseline + 1)
