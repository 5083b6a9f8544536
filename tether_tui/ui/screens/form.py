"""A form that an MCP server has asked for."""

import asyncio
from collections.abc import Callable, Iterable, Iterator
from typing import Any, ClassVar

from textual.actions import SkipAction
from textual.binding import Binding, BindingType
from textual.containers import HorizontalGroup, VerticalScroll
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Button, Checkbox, RadioButton, RadioSet, SelectionList

from tether_tui.config.schemas import mismatch
from tether_tui.core import jsontext
from tether_tui.core.forms import Field, fields_of
from tether_tui.core.questions import Form, FormAnswer
from tether_tui.core.text import one_line, printable
from tether_tui.ui.screens.panel import Panel
from tether_tui.ui.widgets.field import PromptLine, TextField
from tether_tui.ui.widgets.rows import Divider, Paragraph


class FormPanel(Panel[FormAnswer]):
    """Only its button sends it, so an Enter that was meant for the composer sends nothing."""

    AUTO_FOCUS = "#open, TextField, Checkbox, RadioSet, SelectionList, #decline"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "leave_field", priority=True),
        Binding("tab", "app.focus_next", priority=True),
        Binding("shift+tab", "app.focus_previous", priority=True),
    ]
    DEFAULT_CSS = """
    FormPanel {
        VerticalScroll { height: auto; max-height: 60vh; scrollbar-size: 0 0; }
        Checkbox, RadioSet, SelectionList, Button { background: $background; color: $foreground; }
        Checkbox, RadioSet, SelectionList { margin-left: 1; height: auto; width: 1fr; }
        Button { min-width: 0; margin-left: 1; padding: 0 1; text-style: none; }
        Button:focus { text-style: bold reverse; }
        .toggle--button, .selection-list--button, .selection-list--button-highlighted,
        RadioSet > RadioButton .toggle--button { color: $background; background: $background; }
        .-on > .toggle--button, RadioSet > RadioButton.-on .toggle--button,
        .selection-list--button-selected, .selection-list--button-selected-highlighted {
            color: $accent;
            background: $background;
        }
    }
    """

    def __init__(self, form: Form, open_link: Callable[[], object], copy_link: Callable[[], object]) -> None:
        super().__init__(f"{one_line(form.asker, 60)} asks", aside="tab moves · space chooses · esc cancels")
        self.form = form
        self._link_actions = {"open": open_link, "copy": copy_link}
        self._inputs = [(field, _input_for(field)) for field in fields_of(form)]

    def contents(self) -> Iterable[Widget]:
        if self.form.message:
            yield Paragraph((printable(self.form.message), ""))
        if self.form.link:
            yield Paragraph((one_line(self.form.link), "muted"))
            yield _buttons(open="Open the link", copy="Copy it")
        yield VerticalScroll(*self._rows(), can_focus=False)
        yield Divider()
        yield _buttons(accept="Send" if self._inputs else "Accept", decline="Decline")

    def action_leave_field(self) -> None:
        if isinstance(self.focused, Button):
            raise SkipAction
        self.focus_next()

    async def on_button_pressed(self, event: Button.Pressed) -> None:
        if event.button.id in self._link_actions:
            self._link_actions[event.button.id]()
        elif event.button.id == "decline":
            self.close(FormAnswer("decline"))
        else:
            await self._send()

    async def _send(self) -> None:
        values, properties = {}, jsontext.parse(self.form.schema).get("properties", {})
        for field, widget in self._inputs:
            if (value := _value_in(widget, field)) is None:
                problem = "this is needed" if field.is_required else None
            else:
                values[field.name] = value
                problem = await asyncio.to_thread(mismatch, value, properties[field.name], is_lenient=True)
            if problem:
                self.remark.spans = ((f"! {field.title}: {problem.removeprefix('at $, ')}.", "error"),)
                widget.focus()
                return
        self.close(FormAnswer("accept", values))

    def _rows(self) -> Iterator[Widget]:
        for field, widget in self._inputs:
            notes = ["needed" * field.is_required, field.description]
            yield Paragraph((field.title, "strong"), (f"  {' · '.join(filter(None, notes))}", "muted"))
            yield PromptLine(widget) if isinstance(widget, TextField) else widget


def _buttons(**labels: str) -> Widget:
    buttons = [Button(label, id=name, compact=True) for name, label in labels.items()]
    for button in buttons:
        button.active_effect_duration = 0  # While it lasts, a second press is ignored.
    return HorizontalGroup(*buttons)


def _input_for(field: Field) -> Widget:
    labels = {value: Content(label) for value, label in field.choices.items()}
    if field.kind == "boolean":
        return Checkbox("Yes", bool(field.default), compact=True)
    if labels and field.kind == "array":
        chosen = field.default or ()
        return SelectionList(
            *((label, value, value in chosen) for value, label in labels.items()), compact=True
        )
    if labels:
        buttons = (
            RadioButton(label, value == field.default, compact=True) for value, label in labels.items()
        )
        return RadioSet(*buttons, compact=True)
    return TextField("" if field.default is None else str(field.default))


def _value_in(widget: Widget, field: Field) -> Any:
    """None if it was left empty."""
    match widget:
        case Checkbox():
            return widget.value
        case SelectionList():
            chosen = [value for value in field.choices if value in widget.selected]
            return chosen if chosen or field.is_required or field.default else None
        case RadioSet() if widget.pressed_index >= 0:
            return list(field.choices)[widget.pressed_index]
        case TextField() if widget.value.strip():
            return field.value_of(widget.value.strip())
    return None
