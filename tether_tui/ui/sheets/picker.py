"""Choosing from a list, by typing a few of its letters."""

from collections.abc import Callable, Collection, Sequence
from itertools import zip_longest
from typing import TypeVar

from tether_tui.render.rows import BLANK, Row, Span, padded, wrap
from tether_tui.ui.fuzzy import ranked
from tether_tui.ui.sheets.choices import Choice, ChoiceList
from tether_tui.ui.sheets.sheet import Sheet
from tether_tui.ui.widgets.pane import indented

T = TypeVar("T")

_MOST_ROWS = 14
_WIDE = 100  # columns, from which a preview goes beside the list


class Picker(Sheet[Choice[T]]):
    placeholder = "Type to filter"

    def __init__(
        self,
        title: str,
        items: Sequence[Choice[T]] = (),
        *,
        current: T | None = None,
        text: str = "",
        keys: Collection[str] = (),
        on_highlight: Callable[[T], object] | None = None,
    ) -> None:
        """Any of `keys` chooses as Enter does, and is left in `chosen_with`."""
        super().__init__(title, text)
        self.chosen_with = "enter"
        self.note = ""
        self.preview: list[Span] | None = None
        self.choices: ChoiceList[T] = ChoiceList([])
        self._keys = {"enter", *keys}
        self._on_highlight = on_highlight
        self._highlighted: Choice[T] | None = None
        self.offer(items, current)

    def offer(self, items: Sequence[Choice[T]], current: T | None = None) -> None:
        self._items = items
        self._labels = [item.label for item in items]
        self.text_changed()
        if not self.editor.text:
            self.choices.index = next((index for index, item in enumerate(items) if item.value == current), 0)
        self._announce()

    def matching(self, query: str) -> Sequence[Choice[T]]:
        order = ranked(query, self._labels)
        found = set(order)
        described = (
            item
            for index, item in enumerate(self._items)
            if index not in found and query.lower() in item.detail.lower()
        )
        return [*(self._items[index] for index in order), *described]

    def text_changed(self) -> None:
        self.choices = ChoiceList(self.matching(self.editor.text.strip()))
        self._announce()

    def take_key(self, key: str) -> bool:
        if key in self._keys:
            if self.choices.current:
                self.chosen_with = key
                self.close(self.choices.current)
            return True
        is_taken = self.choices.take_key(key)
        self._announce()
        return is_taken

    def take_click(self, index: int) -> None:
        if self.choices.select(index):
            self.take_key("enter")

    def body(self, width: int, height: int) -> Sequence[Row]:
        note = []
        if self.note:
            note = indented(wrap([(self.note, "muted")], width - 4), ("   ", ""))[: height // 2]
        if not self.choices.items:
            why_none = "Nothing matches." if self._items else "There are none yet."
            return note or [Row(((f"   {why_none}", "muted"),))]
        return [*self._list_rows(width, min(height - len(note), _MOST_ROWS)), *note]

    def _list_rows(self, width: int, height: int) -> list[Row]:
        if self.preview is None:
            return self.choices.rows(width, height)
        if width < _WIDE:
            below = indented(wrap(self.preview, width - 6), ("   │ ", "faint"))
            return [*self.choices.rows(width, max(1, height - 4)), BLANK, *padded(below, 3)]
        half = width // 2
        beside = padded(wrap(self.preview, width - half - 4), height)
        pairs = zip_longest(self.choices.rows(half, height), beside, fillvalue=Row(((" " * half, ""),)))
        return [Row((*left.spans, (" │ ", "faint"), *right.spans)) for left, right in pairs]

    def _announce(self) -> None:
        if self._on_highlight and (current := self.choices.current) and current is not self._highlighted:
            self._highlighted = current
            self._on_highlight(current.value)


class LivePicker(Picker[T]):
    """Its items are fetched for what is typed, instead of filtered."""

    def __init__(self, title: str, text: str, on_query: Callable[[str], object]) -> None:
        self._on_query = on_query
        self._asked: str | None = None
        super().__init__(title, text=text)

    def matching(self, query: str) -> Sequence[Choice[T]]:
        if query != self._asked:
            self._asked = query
            self._on_query(query)
        return self._items
