"""A list with one item highlighted. Only the items on screen are ever drawn."""

from collections.abc import Sequence
from typing import Generic, TypeVar

from msgspec import Struct

from tether_tui.render.rows import Row, clipped, spread, width_of, width_of_spans, with_role

T = TypeVar("T")

_STEPS = {"up": -1, "down": 1, "ctrl+p": -1, "ctrl+n": 1}
_PAGES = {"pageup": -1, "pagedown": 1}


class Choice(Struct, Generic[T], frozen=True):
    value: T
    label: str
    detail: str = ""
    aside: str = ""


class ChoiceList(Generic[T]):
    def __init__(self, items: Sequence[Choice[T]], index: int = 0) -> None:
        self.items = items
        self.index = index
        self._top = 0
        self._height = 1

    @property
    def current(self) -> Choice[T] | None:
        return self.items[self.index] if self.items else None

    def select(self, index: int) -> bool:
        """Returns False if there is no such item: a click may be on a list that has just been replaced."""
        if index >= len(self.items):
            return False
        self.index = index
        return True

    def take_key(self, key: str) -> bool:
        """A step goes round at the ends, and a page stops there."""
        if self.items and key in _STEPS:
            self.index = (self.index + _STEPS[key]) % len(self.items)
        elif self.items and key in _PAGES:
            self.index = min(max(self.index + _PAGES[key] * self._height, 0), len(self.items) - 1)
        return key in _STEPS or key in _PAGES

    def rows(self, width: int, height: int) -> list[Row]:
        self._height = height
        self._top = max(0, min(self._top, self.index, len(self.items) - height), self.index - height + 1)
        visible = self.items[self._top : self._top + height]
        column = min(max((width_of(item.label[:width]) for item in visible), default=0), width * 2 // 5)
        return [self._row(index, item, column, width) for index, item in enumerate(visible, self._top)]

    def _row(self, index: int, item: Choice[T], column: int, width: int) -> Row:
        is_current = index == self.index
        role = "strong" if is_current else ""
        label = clipped([(item.label[:width], role)], column if item.detail else width)
        left = [(" › " if is_current else "   ", "accent"), *label]
        if item.detail:
            left += [(" " * (column - width_of_spans(label) + 2), ""), (item.detail[:width], "muted")]
        row = spread(left, [(f"{item.aside} ", "muted")], width)
        return Row(with_role(row.spans, f"pick={index} selected" if is_current else f"pick={index}"))
