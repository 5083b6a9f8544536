"""Keeps the images that a model makes."""

import hashlib
import os
import tempfile
import time
from pathlib import Path

from tether_tui.core.errors import TetherError
from tether_tui.core.messages import Attachment

_SUFFIXES = {"image/png": ".png", "image/jpeg": ".jpg", "image/webp": ".webp", "image/gif": ".gif"}


def save_image(image: Attachment, folder: Path | None, conversation: str) -> Path:
    """Into a new private file. With no folder, it goes among the system's temporary files."""
    try:
        if folder:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        suffix = _SUFFIXES.get(image.media_type, ".bin")
        prefix = time.strftime("%Y-%m-%d-%H%M%S") + _mark(conversation)
        descriptor, name = tempfile.mkstemp(suffix, prefix, folder)
        with os.fdopen(descriptor, "wb") as file:
            file.write(image.data)
    except OSError as error:
        raise TetherError("storage", f"The model made an image, but it could not be saved: {error}") from None
    return Path(name)


def remove_images(folder: Path, conversation: str) -> None:
    try:
        for path in folder.glob(f"*{_mark(conversation)}*"):
            path.unlink(missing_ok=True)
    except OSError as error:
        raise TetherError("storage", f"An image of the conversation could not be removed: {error}") from None


def _mark(conversation: str) -> str:
    """The part of a file's name that says whose it is. It is a hash, since an id need not suit a name."""
    return f"-{hashlib.sha256(conversation.encode()).hexdigest()[:12]}-"
