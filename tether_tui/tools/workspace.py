"""The folder that file tools may touch, and the files in it that always need a fresh yes."""

import os
import re
from pathlib import Path

from msgspec import Struct

from tether_tui.config.paths import Paths
from tether_tui.tools.tool import StaleError, ToolError

_SENSITIVE_NAME = re.compile(r"\.git|\.ssh|\.envrc|\.env([._-].*)?|.*\.env", re.I)


class Location(Struct, frozen=True):
    asked: str
    path: Path  # with links resolved
    name: str  # relative to the workspace
    is_sensitive: bool


class Workspace:
    def __init__(self, root: Path, paths: Paths) -> None:
        self.root = root.resolve()
        own = (
            paths.settings,
            paths.themes,
            paths.keys,
            paths.database,
            paths.data / "locks",
            paths.remembered(""),
        )
        self._own_prefixes = tuple(str(path.resolve()).casefold() for path in own)

    def locate(self, asked: str) -> Location:
        try:
            written = self.root / Path(asked).expanduser()
            path = written.resolve()
        except (OSError, RuntimeError, ValueError) as error:
            raise ToolError(f"{asked!r} is not a usable path: {error}.") from None
        if not path.is_relative_to(self.root):
            raise ToolError(f"{asked} is outside the working directory.")
        name = path.relative_to(self.root).as_posix()
        name_as_written = Path(os.path.relpath(written, self.root)).as_posix()
        is_sensitive = any(map(self.is_sensitive, (name, name_as_written, self.root.name)))
        return Location(asked, path, name, is_sensitive)

    def confirm(self, location: Location) -> None:
        """A link may have been changed while the question was open."""
        if self.locate(location.asked) != location:
            raise StaleError

    def is_sensitive(self, name: str) -> bool:
        is_own = f"{self.root}{os.sep}{name}".casefold().startswith(self._own_prefixes)
        return is_own or any(map(_SENSITIVE_NAME.fullmatch, name.split("/")))
