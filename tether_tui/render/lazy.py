"""Scrolling through a text that may be too long to lay out whole."""

from collections.abc import Callable, Iterator
from itertools import islice

from tether_tui.render.rows import Row


class LazyRows:
    """Rows that are made only as far as they have been scrolled."""

    def __init__(self, make: Callable[[int], Iterator[Row]]) -> None:
        self.top = 0
        self.has_more = False
        self._make = make
        self._width = self._height = 0
        self._made: list[Row] = []
        self._rest: Iterator[Row] = iter(())

    def window(self, width: int, height: int) -> list[Row]:
        if width != self._width:
            self._width = width
            self._made = []
            self._rest = self._make(width)
        self._height = height
        self._made += islice(self._rest, max(0, self.top + height + 1 - len(self._made)))
        self.top = max(0, min(self.top, len(self._made) - height))
        self.has_more = len(self._made) > self.top + height
        return self._made[self.top : self.top + height]

    def scroll(self, rows: int = 0, pages: int = 0) -> None:
        self.top = max(0, self.top + rows + pages * max(1, self._height - 1))
