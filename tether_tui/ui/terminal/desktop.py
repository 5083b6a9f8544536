"""Reaching outside the app: the clipboard, the browser, the picture viewer, and the user's attention."""

import asyncio
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
lazy import base64
lazy import shutil

from tether_tui.core.errors import UsageError
from tether_tui.core.text import counted, one_line

Write = Callable[[str], None]

_LAUNCH_SECONDS = 2  # some openers run until the viewer closes, so one that is still running has worked


async def copy(text: str, write: Write) -> str:
    """Returns what to tell the user. It says "Copied" only if a program has confirmed it."""
    size = counted(len(text), "character")
    for command in _clipboard_commands():
        if await asyncio.to_thread(_succeeds, command, text):
            where = " to tmux, which offers it to the terminal" if command[0] == "tmux" else ""
            return f"Copied {size}{where}."
    write(f"\x1b]52;c;{base64.b64encode(text.encode()).decode()}\x07")
    return f"Asked the terminal to copy {size}. Not every terminal does."


def _clipboard_commands() -> Iterator[list[str]]:
    is_local = "SSH_CONNECTION" not in os.environ
    candidates = [
        (is_local and sys.platform == "darwin", ["pbcopy"]),
        ("WAYLAND_DISPLAY" in os.environ, ["wl-copy"]),
        ("DISPLAY" in os.environ, ["xclip", "-selection", "clipboard"]),
        ("DISPLAY" in os.environ, ["xsel", "--clipboard", "--input"]),
        ("TMUX" in os.environ, ["tmux", "load-buffer", "-w", "-"]),
    ]
    return (command for applies, command in candidates if applies and shutil.which(command[0]))


def _succeeds(command: list[str], text: str) -> bool:
    with suppress(OSError, subprocess.SubprocessError):
        subprocess.run(
            command,
            input=text.encode(),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            timeout=3,
            check=True,
        )
        return True
    return False


async def open_link(url: str) -> bool:
    """Returns whether a browser took it."""
    if not url.lower().startswith(("http://", "https://")) or not url.isprintable():
        raise UsageError(f"Only http and https links are opened, not {one_line(url, 80)}")
    script = "import sys, webbrowser; sys.exit(not webbrowser.open(sys.argv[1]))"
    return await _launch(sys.executable, "-I", "-c", script, url)


async def open_file(path: Path) -> bool:
    """Returns whether the system's viewer took it. That runs a program too, so pass only a picture."""
    opener = {"darwin": "open", "win32": "explorer"}.get(sys.platform, "xdg-open")
    return bool(shutil.which(opener)) and await _launch(opener, str(path.absolute()))


async def _launch(*command: str) -> bool:
    """With no terminal, since the program may print or even take the screen. It outlives Tether."""
    nothing = subprocess.DEVNULL
    # asyncio would kill a process of its own making when the loop closes.
    process = subprocess.Popen(  # noqa: ASYNC220
        command,
        stdin=nothing, stdout=nothing, stderr=nothing, start_new_session=True, env={**os.environ, "TERM": ""},
    )  # fmt: skip
    deadline = time.monotonic() + _LAUNCH_SECONDS
    while process.poll() is None and time.monotonic() < deadline:  # noqa: ASYNC110
        await asyncio.sleep(0.02)
    return not process.returncode


def set_title(title: str, write: Write) -> None:
    write(f"\x1b]2;{one_line(title, 80)}\x07")


def call_for_attention(reason: str, write: Write) -> None:
    """A notification where the terminal has them, and the bell."""
    write(f"\x1b]9;Tether: {one_line(reason, 80)}\x07\x07")
