"""What every sheet has, and the two simplest ones."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Generic, TypeVar

from tether_tui.render.rows import Row, wrap
from tether_tui.ui.editor import Editor
from tether_tui.ui.widgets.pane import indented, rule

T = TypeVar("T")


class Sheet(Generic[T]):
    is_secret = False
    placeholder = ""

    def __init__(self, title: str, text: str = "") -> None:
        self.title = title
        self.aside = ""
        self.editor = Editor(text)
        self.answer: asyncio.Future[T | None] = asyncio.get_running_loop().create_future()

    def close(self, answer: T | None = None) -> None:
        if not self.answer.done():
            self.answer.set_result(answer)

    def rows(self, width: int, height: int) -> list[Row]:
        return [rule([(self.title, "strong")], width, self.aside), *self.body(width, height - 1)]

    def body(self, width: int, height: int) -> Sequence[Row]:
        return []

    def take_key(self, key: str) -> bool:
        """Returns False to leave the key to the field."""
        return False

    def take_click(self, index: int) -> None:
        pass

    def text_changed(self) -> None:
        pass


class Question(Sheet[str]):
    def __init__(self, title: str, explanation: str, text: str = "", *, is_secret: bool = False) -> None:
        super().__init__(title, text)
        self.is_secret = is_secret
        self._explanation = explanation

    def body(self, width: int, height: int) -> Sequence[Row]:
        return indented(wrap([(self._explanation, "muted")], width - 2))

    def take_key(self, key: str) -> bool:
        if key == "enter":
            self.close(self.editor.text.strip())
        return key == "enter"


class LazyRows:
    """Rows that are made only as far as they have been scrolled."""

    def __init__(self, make: Callable[[int], Iterator[Row]]) -> None:
        self.top = 0
        self.has_more = False
        self._make = make
        self._width = self._height = 0
        self._made: list[Row] = []
        self._source: Iterator[Row] = iter(())

    def window(self, width: int, height: int) -> list[Row]:
        if width != self._width:
            self._width = width
            self._made = []
            self._source = self._make(width)
        self._height = height
        self._made += islice(self._source, max(0, self.top + height + 1 - len(self._made)))
        self.top = max(0, min(self.top, len(self._made) - height))
        self.has_more = len(self._made) > self.top + height
        return self._made[self.top : self.top + height]

    def take_key(self, key: str) -> bool:
        page = max(1, self._height - 1)
        step = {"up": -1, "down": 1, "pageup": -page, "pagedown": page}.get(key, 0)
        self.top = max(0, self.top + step)
        return bool(step)


class Page(Sheet[None]):
    """Something to read."""

    placeholder = "↑ ↓ pgup pgdn scroll"

    def __init__(self, title: str, make_rows: Callable[[int], Iterator[Row]]) -> None:
        super().__init__(title)
        self._rows = LazyRows(make_rows)

    def body(self, width: int, height: int) -> Sequence[Row]:
        return indented(self._rows.window(width - 2, height))

    def rows(self, width: int, height: int) -> list[Row]:
        body = self.body(width, height - 1)
        return [rule([(self.title, "strong")], width, "↓ more" if self._rows.has_more else ""), *body]

    def take_key(self, key: str) -> bool:
        if key in ("enter", "q"):
            self.close()
        return self._rows.take_key(key)

    def text_changed(self) -> None:
        self.editor.set("")
