"""Choosing from a list, by typing a few of its letters."""

from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from typing import ClassVar

from textual import events
from textual.binding import Binding, BindingType
from textual.containers import Container
from textual.reactive import reactive
from textual.widget import Widget

from tether_tui.render.rows import Row, padded
from tether_tui.ui.fuzzy import ranked
from tether_tui.ui.screens.panel import Panel
from tether_tui.ui.widgets.choices import Choice, ChoiceList
from tether_tui.ui.widgets.field import PromptLine, TextField
from tether_tui.ui.widgets.rows import Divider, Paragraph, RowsWidget, indented

_WIDE = 100  # columns, from which a preview goes beside the list


class Picker[T](Panel[Choice[T]]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "choose"),
        Binding("up,ctrl+p", "steer('cursor_up')"),
        Binding("down,ctrl+n", "steer('cursor_down')"),
        Binding("pageup", "steer('page_up')"),
        Binding("pagedown", "steer('page_down')"),
    ]
    DEFAULT_CSS = """
    Picker Container { height: auto; }
    Picker ChoiceList { width: 1fr; max-height: 14; }
    Picker PreviewPane { width: 1fr; height: 4; margin-top: 1; }
    Picker .beside { layout: horizontal; }
    Picker .beside PreviewPane { height: 14; margin-top: 0; }
    """
    PLACEHOLDER: ClassVar[str] = "Type to filter"

    def __init__(
        self,
        title: str,
        choices: Sequence[Choice[T]] = (),
        *,
        current: T | None = None,
        text: str = "",
        aside: str = "",
        note: str = "",
        other_keys: Iterable[str] = (),
        preview: PreviewPane | None = None,
        on_highlight: Callable[[T], object] | None = None,
    ) -> None:
        """Any of `other_keys` chooses as Enter does, and is left in `chosen_with`."""
        super().__init__(title, aside=aside)
        self.field = TextField(text, placeholder=self.PLACEHOLDER)
        self.list: ChoiceList[T] = ChoiceList(rows_around=13 if preview else 8)
        self.chosen_with = "enter"
        self.expects_more = False  # choices are on their way to `offer`
        self._offered = choices
        self._first_current = current
        self._note = note
        self._note_widget = Paragraph()
        self._other_keys = set(other_keys)
        self._preview = preview
        self._on_highlight = on_highlight
        self._body = Container(self.list, *filter(None, [preview]))

    def contents(self) -> Iterable[Widget]:
        return self._body, self._note_widget, Divider(), PromptLine(self.field)

    def on_mount(self) -> None:
        self._filter(self._first_current)

    def on_resize(self, event: events.Resize) -> None:
        self._body.set_class(self._preview is not None and event.size.width >= _WIDE, "beside")

    @property
    def query_text(self) -> str:
        return self.field.value.strip()

    @property
    def is_loading(self) -> bool:
        return self.expects_more and self.list.current is None

    def offer(self, choices: Sequence[Choice[T]], current: T | None = None, *, note: str = "") -> None:
        """Replaces the choices, for a list that is filled after it has opened."""
        self.expects_more = False
        self._offered, self._first_current, self._note = choices, current, note
        if self.is_mounted:
            self._filter(current)

    def matching(self, query: str) -> Sequence[Choice[T]]:
        """The labels that match, best first, and then the choices whose detail holds the query."""
        if not query:
            return self._offered
        order = ranked(query, [choice.label for choice in self._offered])
        found, lowered = set(order), query.lower()
        order += (
            n for n, one in enumerate(self._offered) if n not in found and lowered in one.detail.lower()
        )
        return [self._offered[index] for index in order]

    def on_text_area_changed(self) -> None:
        self._filter(None)

    def on_option_list_option_highlighted(self) -> None:
        if self._on_highlight and (current := self.list.current):
            self._on_highlight(current.value)

    def on_option_list_option_selected(self) -> None:
        self.action_choose()

    def on_key(self, event: events.Key) -> None:
        if event.key in self._other_keys and self.list.current:
            event.stop()
            self.chosen_with = event.key
            self.action_choose()

    async def action_steer(self, move: str) -> None:
        await self.list.run_action(move)

    def action_choose(self) -> None:
        if current := self.list.current:
            self.close(current)

    def _filter(self, current: T | None) -> None:
        choices = self.matching(self.query_text)
        wanted = (index for index, choice in enumerate(choices) if choice.value == current)
        self.list.show(choices, 0 if self.query_text or current is None else next(wanted, 0))
        why_none = "Nothing matches." if self._offered else "There are none yet."
        note = self._note or ("" if choices else why_none)
        self._note_widget.spans = (("  " + note.replace("\n", "\n  "), "muted"),) if note else ()


class LivePicker[T](Picker[T]):
    """Its choices are fetched for what is typed, instead of filtered."""

    PLACEHOLDER = "Text to search for"

    def __init__(self, title: str, text: str, on_query: Callable[[str], object]) -> None:
        super().__init__(title, text=text)
        self._on_query = on_query
        self._asked: str | None = None

    def matching(self, query: str) -> Sequence[Choice[T]]:
        if query != self._asked:
            self._asked, self.expects_more = query, True
            self._on_query(query)
        return self._offered


class PreviewPane(RowsWidget):
    """A look at the highlighted choice."""

    make_rows: reactive[Callable[[int], Iterable[Row]] | None] = reactive(None)

    def rows(self, width: int, height: int) -> Sequence[Row]:
        rows = self.make_rows(max(1, width - 4)) if self.make_rows else ()
        return indented(padded(list(islice(rows, height)), height), (" │ ", "faint"))
