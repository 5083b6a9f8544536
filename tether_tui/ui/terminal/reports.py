"""What the terminal is asked about itself, and its answers, which arrive among the keys."""

import re
from collections.abc import Mapping

from textual.message import Message

from tether_tui.config.themes import Rgb

# A slow link can part an answer from its first Esc for longer than the keyboard waits, so that is optional.
ANSWER = re.compile(r"\x1b?(?:\]11;(?P<colour>[\w:/#]{0,40})|P>\|(?P<version>[ -~]{0,80}))(?:\x07|\x1b\\)")
UNFINISHED_ANSWER = re.compile(r"\x1b(\]|\]11?|\]11;[\w:/#]{0,40}\x1b?|P>?|P>\|[ -~]{0,80}\x1b?)\Z")
_COLOUR = re.compile(r"(?i)rgba?:([0-9a-f]{1,4})/([0-9a-f]{1,4})/([0-9a-f]{1,4})")
_LIGHT_ANSI_NUMBERS = {"7", "9", "10", "11", "12", "13", "14", "15"}  # 7 is light grey, and 8 dark grey


class BackgroundReported(Message):
    """The terminal has said what colour its background is."""

    def __init__(self, colour: Rgb) -> None:
        super().__init__()
        self.colour = colour


class VersionReported(Message):
    """The terminal has named itself, for example as "kitty(0.26.5)"."""

    def __init__(self, version: str) -> None:
        super().__init__()
        self.version = version


def queries(environ: Mapping[str, str]) -> str:
    background, version, synchronized_output = "\x1b]11;?\x1b\\", "\x1b[>0q", "\x1b[?2026$p"
    if environ.get("TERM") in (
        "xterm-kitty",
        "xterm-ghostty",
    ):  # whose version decides how pictures are shown
        return background + version + synchronized_output
    if environ.get("TERM_PROGRAM") == "Apple_Terminal":  # which would print part of the last query
        return background
    return background + synchronized_output


def events_for(answer: re.Match[str]) -> list[Message]:
    if answer["version"]:
        return [VersionReported(answer["version"])]
    if colour := _COLOUR.match(answer["colour"] or ""):
        red, green, blue = (round(255 * int(part, 16) / (16 ** len(part) - 1)) for part in colour.groups())
        return [BackgroundReported((red, green, blue))]
    return []


def hinted_background(environ: Mapping[str, str]) -> Rgb | None:
    """White, if COLORFGBG ends with the number of a light colour."""
    is_light = environ.get("COLORFGBG", "").rpartition(";")[2] in _LIGHT_ANSI_NUMBERS
    return (255, 255, 255) if is_light else None
