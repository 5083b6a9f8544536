"""Reading a line for `--plain`, with no escape sequence written."""

import asyncio
import codecs
import os
import re
import sys
import threading
import unicodedata
from contextlib import suppress

from tether_tui.core.text import printable, with_plain_newlines

_KEY = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|O?.)?|[^\x00-\x08\x0b-\x1f\x7f]+|.", re.S)
_ERASES = {"\x7f": r".\Z", "\b": r".\Z", "\x17": r"\S*[ \t]*\Z", "\x15": r".*\Z"}  # also Ctrl+W, Ctrl+U
_PAUSE_SECONDS = 0.02  # what arrives without one was pasted


def is_editable() -> bool:
    return sys.platform != "win32" and sys.stdin.isatty()


async def read_line(*, is_fresh: bool = False) -> str:
    """With its newline, or empty at the end of input. A fresh line ignores what was typed ahead."""
    return await (_typed_line(is_fresh) if is_editable() else asyncio.shield(_piped_line()))


async def _typed_line(is_fresh: bool) -> str:
    """The terminal's own editing would cut a line at 4,095 bytes, and send each line of a paste."""
    import termios
    import tty

    loop, terminal = asyncio.get_running_loop(), sys.stdin.fileno()
    modes = termios.tcgetattr(terminal)
    reads: asyncio.Queue[bytes] = asyncio.Queue()

    def read() -> None:
        data = b""
        with suppress(OSError):  # the terminal has gone
            data = os.read(terminal, 1 << 16)
        reads.put_nowait(data)

    tty.setcbreak(terminal, termios.TCSAFLUSH if is_fresh else termios.TCSANOW)
    loop.add_reader(terminal, read)
    try:
        return await _edited(reads)
    finally:
        loop.remove_reader(terminal)
        with suppress(termios.error):
            termios.tcsetattr(terminal, termios.TCSANOW, modes)


async def _edited(reads: asyncio.Queue[bytes]) -> str:
    line, decode = "", codecs.getincrementaldecoder("utf-8")("replace").decode
    while burst := await reads.get():
        with suppress(TimeoutError):
            while b"\n" in burst and (more := await asyncio.wait_for(reads.get(), _PAUSE_SECONDS)):
                burst += more
        typed = with_plain_newlines(decode(burst))
        for key in _KEY.findall(typed):
            if key in "\x04\0" and not line:  # a Ctrl+D that was typed ahead arrives as NUL
                return ""
            if key in _ERASES and (erased := re.search(_ERASES[key], line.rpartition("\n")[2])):
                line = line.removesuffix(erased[0])
                _echo("\b \b" * sum(map(_width, erased[0])))
            elif key[0] in "\t\n" or " " <= key[0] != "\x7f":
                line += key
                _echo(printable(key))
        if typed.endswith("\n") and typed.count("\n") == 1:
            return line
    return ""


def _echo(text: str) -> None:
    """To the terminal that is typed on, wherever the output goes."""
    with suppress(OSError), open(sys.stdin.fileno(), "wb", closefd=False) as terminal:
        terminal.write(text.encode())


def _width(character: str) -> int:
    return 0 if unicodedata.combining(character) else 1 + (unicodedata.east_asian_width(character) in "WF")


def _piped_line() -> asyncio.Future[str]:
    """Read on a daemon thread, unbuffered, so that a read still waiting cannot hold up the exit."""
    loop = asyncio.get_running_loop()
    line: asyncio.Future[str] = loop.create_future()

    def read() -> None:
        with open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as stream, suppress(RuntimeError):
            loop.call_soon_threadsafe(line.set_result, stream.readline().decode(errors="replace"))

    threading.Thread(target=read, daemon=True).start()
    return line
