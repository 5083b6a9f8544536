"""File names as they are typed after a command."""

import os
from pathlib import Path


def path_in(folder: Path, name: str) -> Path:
    """`Path.expanduser` would raise on a `~name` that is no user's."""
    return folder / os.path.expanduser(name.strip("\"'"))  # noqa: PTH111
