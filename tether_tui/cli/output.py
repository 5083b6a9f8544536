"""Writing to a terminal or a pipe, for commands that can afford to wait for their reader."""

import os
import sys
from typing import TextIO

from tether_tui.core.errors import TetherError
from tether_tui.core.text import printable


def write(text: str, stream: TextIO | None = None) -> None:
    """A pipe gets the text exactly. A terminal gets nothing that it would obey."""
    stream = stream or sys.stdout
    try:
        stream.write(for_terminal(text) if stream.isatty() else text)
        stream.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())  # or Python would fail again at exit
        raise failure_to_write(error) from None


def write_json(text: str) -> None:
    write(json_for_terminal(text) if sys.stdout.isatty() else text)


def complain(text: object) -> None:
    write(f"{text}\n", sys.stderr)


def for_terminal(text: str) -> str:
    return printable(text.replace("\r\n", "\n"))


def json_for_terminal(text: str) -> str:
    """Escapes the control characters that JSON allows raw, which leaves its meaning as it was."""
    if printable(text) == text:
        return text
    return "".join(char if printable(char) == char else f"\\u{ord(char):04x}" for char in text)


def failure_to_write(error: OSError) -> Exception:
    """A closed pipe is no failure to report: its reader has all that it wanted."""
    if isinstance(error, BrokenPipeError):
        return error
    return TetherError("storage", f"Cannot write the output: {error.strerror}.")


def use_utf8() -> None:
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if reconfigure := getattr(stream, "reconfigure", None):
            reconfigure(encoding="utf-8", errors="replace")
