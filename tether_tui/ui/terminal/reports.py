"""What the terminal says about itself."""

from collections.abc import Mapping

from textual.message import Message

BACKGROUND_QUERY = "\x1b]11;?\x1b\\"
_LIGHT_ANSI_NUMBERS = {"7", "9", "10", "11", "12", "13", "14", "15"}  # 7 is light grey, and 8 dark grey

Rgb = tuple[int, int, int]


class BackgroundReported(Message):
    """The terminal has said what colour its background is."""

    def __init__(self, colour: Rgb) -> None:
        super().__init__()
        self.colour = colour


def reported_colour(*channels: str) -> Rgb:
    """Each channel is one to four hex digits, as in the answer to the query."""
    red, green, blue = (round(255 * int(digits, 16) / (16 ** len(digits) - 1)) for digits in channels)
    return red, green, blue


def hinted_background(environ: Mapping[str, str]) -> Rgb | None:
    """White, if COLORFGBG ends with the number of a light colour."""
    is_light = environ.get("COLORFGBG", "").rpartition(";")[2] in _LIGHT_ANSI_NUMBERS
    return (255, 255, 255) if is_light else None
