"""The bar for finding text in the conversation."""

from collections.abc import Awaitable, Callable, Iterable
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.widget import Widget

from tether_tui.ui.messages import ActionRequested
from tether_tui.ui.screens.panel import Panel
from tether_tui.ui.widgets.field import PromptLine, TextField

EARLIER, LATER = -1, 1
_RECOUNT_SECONDS = 0.5


class FindBar(Panel[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter,up,ctrl+f", f"find({EARLIER})", priority=True),
        Binding("down", f"find({LATER})"),
        Binding("pageup", "request('page_up')"),
        Binding("pagedown", "request('page_down')"),
    ]

    def __init__(
        self, text: str, find: Callable[[str, int], object], recount: Callable[[], Awaitable[None]]
    ) -> None:
        """`find` is given the text and the way to go, at each change of the text and each step."""
        super().__init__("Find")
        self._field = TextField(text, placeholder="Text to find")
        self._find = find
        self._recount = recount

    def contents(self) -> Iterable[Widget]:
        return [PromptLine(self._field)]

    def on_mount(self) -> None:
        self.set_interval(_RECOUNT_SECONDS, self._recount)
        self.action_find(EARLIER)

    def on_text_area_changed(self) -> None:
        self.action_find(EARLIER)

    def action_find(self, step: int) -> None:
        self._find(self._field.value, step)

    def action_request(self, name: str) -> None:
        self.post_message(ActionRequested(name))

    def show_count(self, count: int) -> None:
        matches = f"{count:,} {'match' if count == 1 else 'matches'} · ↑ earlier · ↓ later"
        self.heading.aside = matches if count else "no match"
