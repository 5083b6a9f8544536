"""The folder that file tools may touch, and the files in it that always need a fresh yes."""

import os
import re
from pathlib import Path

from msgspec import Struct

from tether_tui.config.paths import Paths
from tether_tui.config.sensitive import SensitiveFiles
from tether_tui.sources.disk import home_expanded
from tether_tui.tools.tool import StaleError, ToolError


class Location(Struct, frozen=True):
    asked: str
    path: Path  # with links resolved
    name: str  # relative to the workspace
    is_sensitive: bool

    @property
    def in_words(self) -> str:
        return "this folder" if self.name == "." else self.name


class Workspace:
    def __init__(self, root: Path, paths: Paths) -> None:
        self.root = root.resolve()
        self.paths = paths
        self._sensitive = SensitiveFiles(self.root, paths)
        home = Path(home_expanded("~")).resolve()
        self._hidden_in_home = None
        if home.is_relative_to(self.root):
            folders = "".join(f"{part}/" for part in home.relative_to(self.root).parts)
            self._hidden_in_home = re.compile(rf"{re.escape(folders)}\.[^./]", re.IGNORECASE)

    def locate(self, asked: str) -> Location:
        try:
            written = self.root / home_expanded(asked)
            path = written.resolve()
        except (OSError, RuntimeError, ValueError) as error:
            raise ToolError(f"{asked!r} is not a usable path: {error}.") from None
        if not path.is_relative_to(self.root):
            raise ToolError(f"{asked} is outside the working directory.")
        name = path.relative_to(self.root).as_posix()
        return Location(asked, path, name, self.is_sensitive(name) or self.is_sensitive_path(written))

    def confirm(self, location: Location) -> None:
        """A link may have been changed while the question was open."""
        if self.locate(location.asked) != location:
            raise StaleError

    def is_sensitive(self, name: str) -> bool:
        """`name` is relative to the workspace."""
        return name in self._sensitive or self._is_hidden_in_home(name)

    def is_sensitive_path(self, path: Path) -> bool:
        """Also judges a path outside the workspace, which a command can name."""
        return self.is_sensitive(Path(os.path.relpath(path, self.root)).as_posix())

    def _is_hidden_in_home(self, name: str) -> bool:
        """Tether is often started at home, where such files hold logins, or run as the user at each login."""
        return bool(self._hidden_in_home and self._hidden_in_home.match(name))
