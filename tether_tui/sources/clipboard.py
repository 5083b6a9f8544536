"""Reads the system's clipboard, through whichever program the desktop has for that."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress

from msgspec import Struct

from tether_tui.sources.errors import SourceError
from tether_tui.sources.formats import Format, format_of

_SECONDS = 5
_POWERSHELL = ["powershell.exe", "-NoProfile", "-NonInteractive", "-STA", "-Command"]
_POWERSHELL_IMAGE = (
    "$image = Get-Clipboard -Format Image; $png = New-Object IO.MemoryStream;"
    " $image.Save($png, [Drawing.Imaging.ImageFormat]::Png); $png.WriteTo([Console]::OpenStandardOutput())"
)
_POWERSHELL_TEXT = "[Console]::OutputEncoding = [Text.Encoding]::UTF8; [Console]::Write((Get-Clipboard -Raw))"


class _ClipboardProgram(Struct, frozen=True):
    for_images: list[list[str]]
    for_text: list[str]


def read_clipboard() -> bytes | str:
    """An image's bytes, or else the text. Blocks."""
    programs = [program for program in _programs() if shutil.which(program.for_text[0])]
    if not programs:
        if "SSH_CONNECTION" in os.environ:
            raise SourceError(
                "The clipboard cannot be read over SSH.", "Copy the file here, and attach it with @."
            )
        raise SourceError("No program for reading the clipboard was found.", "Install wl-clipboard or xclip.")
    for program in programs:
        for command in program.for_images:
            if format_of(data := _without_applescript(_output(command)), "") is Format.IMAGE:
                return data
        if text := _output(program.for_text).decode("utf-8-sig", "replace"):
            return text
    raise SourceError("The clipboard holds no image and no text.")


def _programs() -> Iterator[_ClipboardProgram]:
    types = ("image/png", "image/jpeg", "image/bmp")
    if "WAYLAND_DISPLAY" in os.environ:
        yield _ClipboardProgram(
            [["wl-paste", "--type", one] for one in types], ["wl-paste", "--no-newline", "--type", "text"]
        )
    if "DISPLAY" in os.environ:
        xclip = ["xclip", "-selection", "clipboard", "-out"]
        yield _ClipboardProgram([[*xclip, "-target", one] for one in types], xclip)
    if "SSH_CONNECTION" in os.environ:  # The other clipboards would be those of the wrong machine.
        return
    if sys.platform == "darwin":
        yield _ClipboardProgram([["osascript", "-e", "the clipboard as «class PNGf»"]], ["pbpaste"])
    yield _ClipboardProgram(
        [[*_POWERSHELL, _POWERSHELL_IMAGE]], [*_POWERSHELL, _POWERSHELL_TEXT]
    )  # also under WSL


def _output(command: list[str]) -> bytes:
    with suppress(OSError, subprocess.SubprocessError):
        return subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_SECONDS, check=True
        ).stdout
    return b""


def _without_applescript(output: bytes) -> bytes:
    """AppleScript prints bytes as «data PNGf89504E47…»."""
    start = "«data PNGf".encode()
    if not output.startswith(start):
        return output
    return bytes.fromhex(output.removeprefix(start).decode().strip().removesuffix("»"))
