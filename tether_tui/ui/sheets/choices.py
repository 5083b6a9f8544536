"""A list with one item highlighted. Only the items on screen are ever drawn."""

from collections.abc import Sequence
from typing import Generic, TypeVar

from msgspec import Struct

from tether_tui.render.rows import Row, clipped, spread, width_of, width_of_spans

T = TypeVar("T")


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

    def take_key(self, key: str) -> bool:
        step = {
            "up": -1,
            "down": 1,
            "ctrl+p": -1,
            "ctrl+n": 1,
            "pageup": -self._height,
            "pagedown": self._height,
        }.get(key, 0)
        if step and self.items:
            moved = self.index + step
            self.index = (
                moved % len(self.items) if abs(step) == 1 else min(max(moved, 0), len(self.items) - 1)
            )
        return bool(step)

    def rows(self, width: int, height: int) -> list[Row]:
        self._height = height
        self._top = max(0, min(self._top, self.index, len(self.items) - height), self.index - height + 1)
        visible = self.items[self._top : self._top + height]
        column = min(max((width_of(item.label[:width]) for item in visible), default=0), width * 2 // 5)
        return [self._row(index, item, column, width) for index, item in enumerate(visible, self._top)]

    def _row(self, index: int, item: Choice[T], column: int, width: int) -> Row:
        is_current = index == self.index
        label = clipped(
            [(item.label[:width], "strong" if is_current else "")], column if item.detail else width
        )
        detail = (
            [(" " * (column - width_of_spans(label) + 2), ""), (item.detail[:width], "muted")]
            if item.detail
            else []
        )
        row = spread(
            [(" › " if is_current else "   ", "accent"), *label, *detail],
            [(f"{item.aside} ", "muted")],
            width,
        )
        extra = f"pick={index} selected" if is_current else f"pick={index}"
        return Row(tuple((text, f"{roles} {extra}") for text, roles in row.spans))
