"""Choices that carry over to the next run, such as the model and the theme."""

from contextlib import suppress

from tether_tui.config.files import read_text, write_private
from tether_tui.config.paths import Paths
from tether_tui.core.errors import TetherError


class Memory:
    """A convenience: a choice that cannot be read or written is simply made again."""

    def __init__(self, paths: Paths, *, writes: bool = True) -> None:
        self.paths = paths
        self._writes = writes

    def recall(self, name: str) -> str | None:
        with suppress(TetherError):
            return read_text(self.paths.remembered(name)).strip() or None
        return None

    def remember(self, name: str, value: str) -> None:
        if self._writes and self.recall(name) != value:
            with suppress(TetherError):
                write_private(self.paths.remembered(name), value)
