"""What the terminal says about itself."""

from collections.abc import Mapping

from textual.color import Color
from textual.message import Message

BACKGROUND_QUERY = "\x1b]11;?\x1b\\"


class BackgroundReported(Message):
    """The terminal has said what colour its background is."""

    def __init__(self, *, is_light: bool) -> None:
        super().__init__()
        self.is_light = is_light


def is_light(red: str, green: str, blue: str) -> bool:
    """Each channel is one to four hex digits, as in the answer to the query."""
    channels = (255 * int(digits, 16) // (16 ** len(digits) - 1) for digits in (red, green, blue))
    return Color(next(channels), next(channels), next(channels)).brightness > 0.5


def is_hinted_light(environ: Mapping[str, str]) -> bool:
    """COLORFGBG ends with the ANSI number of the background. 7 is light grey, and 8 dark grey."""
    number = environ.get("COLORFGBG", "").rpartition(";")[2]
    return number in {"7", "9", "10", "11", "12", "13", "14", "15"}
