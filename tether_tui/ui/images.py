"""The bytes of an image in the transcript, and a file of it for the system's viewer."""

import asyncio
import atexit
import os
from collections.abc import Callable
from functools import cache
from pathlib import Path
lazy import mimetypes
lazy import shutil
lazy import tempfile

from tether_tui.core.errors import UsageError
from tether_tui.core.protocol import ReadAttachment
from tether_tui.render.targets import OpenImage
from tether_tui.ui.session import Session
from tether_tui.ui.terminal import desktop
lazy from tether_tui.render import kitty

_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp")  # the system might run a file of another kind


class Images:
    def __init__(self, session: Session, generated: Path, write_control: Callable[[str], None]) -> None:
        """`generated` is the folder where the images that models make are saved."""
        self._session = session
        self._generated = generated
        self._write_control = write_control
        self.terminal_version = ""

    @property
    def send_graphics(self) -> Callable[[str], None] | None:
        is_able = kitty.has_placeholders(self.terminal_version) and not os.environ.get("NO_COLOR")
        return self._write_control if is_able else None

    async def read(self, image: OpenImage) -> bytes:
        if image.path:
            return await asyncio.to_thread(self._generated_file(image.path).read_bytes)
        return (await self._session.call(ReadAttachment(self._session.id, image.message, image.index))).data

    async def open(self, image: OpenImage) -> str:
        """Returns what to tell the user."""
        path = await self._as_file(image)
        return (
            "Opened the image." if await desktop.open_file(path) else f"No viewer could be opened for {path}"
        )

    async def _as_file(self, image: OpenImage) -> Path:
        if image.path:
            return self._generated_file(image.path)
        attachment = await self._session.call(ReadAttachment(self._session.id, image.message, image.index))
        suffix = (
            ".webp"
            if attachment.media_type == "image/webp"
            else mimetypes.guess_extension(attachment.media_type)
        )
        if suffix not in _SUFFIXES:
            raise UsageError(f"Only PNG, JPEG, GIF and WebP images are opened, not {attachment.media_type}.")
        with tempfile.NamedTemporaryFile(suffix=suffix, dir=_private_folder(), delete=False) as file:
            await asyncio.to_thread(file.write, attachment.data)
        return Path(file.name)

    def _generated_file(self, written: str) -> Path:
        """The path is from a reply's text, so a model could have named any file."""
        path = Path(written)
        if path.parent != self._generated or path.suffix not in _SUFFIXES or not path.is_file():
            raise UsageError(f"{path.name} is not among the images that Tether has saved on this computer.")
        return path


@cache
def _private_folder() -> str:
    """It is removed when Tether ends."""
    folder = tempfile.mkdtemp(prefix="tether-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder
