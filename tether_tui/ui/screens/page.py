"""Something to read, such as the help."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.widget import Widget

from tether_tui.render.lazy import LazyRows
from tether_tui.render.rows import Row
from tether_tui.ui.screens.panel import Panel
from tether_tui.ui.widgets.rows import RowsWidget, indented, rule

_ROWS_AROUND = 6  # the header, a glimpse of the conversation, the rules and the status line
_WHEEL_ROWS = 3
_ALL_ROWS = 1_000_000


class Page(Panel[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter,q", "dismiss")]

    def __init__(self, title: str, make_rows: Callable[[int], Iterator[Row]]) -> None:
        """`make_rows` is given the width, and is read only as far as the page is scrolled."""
        super().__init__(title)
        self._pager = _Pager(LazyRows(make_rows))

    def contents(self) -> Iterable[Widget]:
        return [self._pager]


class _Pager(RowsWidget, can_focus=True):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "move(-1, 0)"),
        Binding("down", "move(1, 0)"),
        Binding("pageup", "move(0, -1)"),
        Binding("pagedown,space", "move(0, 1)"),
        Binding("home", f"move({-_ALL_ROWS}, 0)"),
        Binding("end", f"move({_ALL_ROWS}, 0)"),
    ]

    def __init__(self, text: LazyRows) -> None:
        super().__init__()
        self._text = text

    def rows(self, width: int, height: int) -> Sequence[Row]:
        body = self._text.window(max(1, width - 2), max(1, height - _ROWS_AROUND))
        hint = "↓ more · ↑ ↓ pgup pgdn scroll" if self._text.has_more else ""
        return [*indented(body), rule([], width, hint)]

    def action_move(self, rows: int, pages: int) -> None:
        self._text.scroll(rows, pages)
        self.refresh()

    def on_mouse_scroll_up(self) -> None:
        self.action_move(-_WHEEL_ROWS, 0)

    def on_mouse_scroll_down(self) -> None:
        self.action_move(_WHEEL_ROWS, 0)
