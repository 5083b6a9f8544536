"""Writing to a terminal or a pipe."""

import os
import sys
from typing import TextIO

from tether_tui.core.errors import TetherError
from tether_tui.core.text import printable


def write(text: str, stream: TextIO | None = None) -> None:
    """A pipe gets the text exactly. A terminal gets nothing that it would obey."""
    stream = stream or sys.stdout
    try:
        stream.write(printable(text.replace("\r\n", "\n")) if stream.isatty() else text)
        stream.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())  # or Python would fail again at exit
        if isinstance(error, BrokenPipeError):
            raise
        raise TetherError("storage", f"Cannot write the output: {error.strerror}.") from None


def write_json(text: str) -> None:
    """Escapes the control characters that JSON allows raw, which leaves its meaning as it was."""
    if sys.stdout.isatty():
        text = "".join(char if printable(char) == char else f"\\u{ord(char):04x}" for char in text)
    write(text)


def complain(text: object) -> None:
    write(f"{text}\n", sys.stderr)


def use_utf8() -> None:
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if reconfigure := getattr(stream, "reconfigure", None):
            reconfigure(encoding="utf-8", errors="replace")
