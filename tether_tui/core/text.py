"""Making outside text safe and short enough to show."""

import os
import re
import unicodedata

# Controls other than tab and newline, line separators, bidirectional overrides and lone surrogates.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_UNUSUAL = re.compile(r"[^\n -~]")
_BLANK_GLYPHS = re.compile("[\u034f\u115f\u1160\u2800\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]")


def printable(text: str) -> str:
    """Replaces each character that a terminal would obey with one that it only draws."""
    return _UNSAFE.sub(lambda match: chr(0x2400 + ord(match[0])) if match[0] < " " else "\ufffd", text)


def encodable(text: str) -> str:
    """Arguments and file names can hold any bytes, which JSON and SQLite would refuse."""
    return text.encode(errors="replace").decode()


def revealed(text: str) -> str:
    """Spells out every character that cannot be seen, for text that someone must approve."""

    def spell(match: re.Match[str]) -> str:
        character = match[0]
        if character == "\t":
            return "⇥   "
        is_hidden = unicodedata.category(character)[0] in "CZ" or _BLANK_GLYPHS.match(character)
        return f"‹U+{ord(character):04X}›" if is_hidden else character

    return _UNUSUAL.sub(spell, text)


def with_plain_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def one_line(text: str, limit: int = 200) -> str:
    line = printable(" ".join(text[: limit * 4].split()))
    return line if len(line) <= limit else line[: limit - 1].rstrip() + "…"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(seconds: float) -> str:
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    if seconds < 10:
        return f"{seconds:.1f}".removesuffix(".0") + " s"
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.0f} h"


def quantity(number: float, unit: str = "") -> str:
    """`quantity(32768)` is "33k"; `quantity(1500, "B")` is "1.5 kB"."""
    prefix = ""
    for larger in "kMG":
        if number < 1000:
            break
        number, prefix = number / 1000, larger
    digits = f"{number:.1f}".removesuffix(".0") if number < 10 else f"{number:.0f}"
    return f"{digits} {prefix}{unit}" if unit else digits + prefix


def home_relative(path: str) -> str:
    """With `~` for the user's home folder."""
    home = os.path.expanduser("~").rstrip(os.sep)  # noqa: PTH111  # Path.home raises if there is none.
    return "~" + path[len(home) :] if home and f"{path}{os.sep}".startswith(home + os.sep) else path
