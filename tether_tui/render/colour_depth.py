"""Colours for a terminal that has only 256, as most seem to have over SSH, which drops COLORTERM."""

from collections.abc import Sequence
from functools import partial
from math import dist

from rich.color import Color, ColorSystem

_LEVELS = (0, 95, 135, 175, 215, 255)  # of each channel, in the cube of colours 16 to 231
_FIRST_GREY, _GREYS = 232, range(8, 239, 10)


def fitted(colour: Color, system: ColorSystem) -> Color:
    """The nearest that the terminal has. Rich's choice makes slate teal, and cream pink."""
    if system != ColorSystem.EIGHT_BIT or (wanted := colour.triplet) is None:
        return colour.downgrade(system)
    red, green, blue = (_nearest(_LEVELS, channel) for channel in wanted)
    grey = _nearest(_GREYS, sum(wanted) / 3)
    candidates = {
        (_LEVELS[red], _LEVELS[green], _LEVELS[blue]): 16 + 36 * red + 6 * green + blue,
        (_GREYS[grey],) * 3: _FIRST_GREY + grey,
    }
    return Color.from_ansi(candidates[min(candidates, key=partial(dist, wanted))])


def _nearest(levels: Sequence[int], value: float) -> int:
    return min(range(len(levels)), key=lambda index: abs(levels[index] - value))
