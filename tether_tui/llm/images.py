"""Keeps the images that a model makes."""

import os
import tempfile
import time
from pathlib import Path

from tether_tui.core.errors import TetherError
from tether_tui.core.messages import Attachment

_SUFFIXES = {"image/png": ".png", "image/jpeg": ".jpg", "image/webp": ".webp", "image/gif": ".gif"}


def save_image(image: Attachment, folder: Path | None) -> Path:
    """Into a new private file. With no folder, it goes among the system's temporary files."""
    try:
        if folder:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        suffix = _SUFFIXES.get(image.media_type, ".bin")
        descriptor, name = tempfile.mkstemp(suffix, time.strftime("%Y-%m-%d-%H%M%S-"), folder)
        with os.fdopen(descriptor, "wb") as file:
            file.write(image.data)
    except OSError as error:
        raise TetherError("storage", f"The model made an image, but it could not be saved: {error}") from None
    return Path(name)
