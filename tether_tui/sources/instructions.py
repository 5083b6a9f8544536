"""A project's instructions for models: AGENTS.md, or else CLAUDE.md."""

import os
from pathlib import Path

from tether_tui.config.sensitive import is_sensitive
from tether_tui.core import limits
from tether_tui.core.text import with_plain_newlines
from tether_tui.sources.decoding import decode_text
from tether_tui.sources.disk import read_regular_file

_NAMES = ("AGENTS.md", "CLAUDE.md")


def find_instructions(folder: Path) -> Path | None:
    """The nearest file from `folder` up to the top of its repository."""
    folder = Path(os.path.realpath(folder))
    upwards = [folder, *folder.parents]
    top = next((one for one in upwards if os.path.lexists(one / ".git")), folder)
    candidates = (one / name for one in upwards[: upwards.index(top) + 1] for name in _NAMES)
    return next((file for file in candidates if _is_own_file(file)), None)


def read_instructions(file: Path) -> str:
    data = read_regular_file(file, file.name, limits.INSTRUCTIONS_BYTES)
    return with_plain_newlines(decode_text(data, file.name).text).strip()


def _is_own_file(file: Path) -> bool:
    """A repository can hold a link to any file of the user's, and trusting it must not send that file."""
    target = Path(os.path.realpath(file))
    return (
        os.path.isfile(target)  # noqa: PTH113  # Path.is_file raises in a folder that cannot be read.
        and target.is_relative_to(file.parent)
        and not is_sensitive(target.relative_to(file.parent).as_posix())
    )
