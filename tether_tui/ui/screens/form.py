"""A form that an MCP server has asked for."""

import asyncio
from collections.abc import Callable, Iterable, Iterator
from typing import Any, ClassVar

from textual.actions import SkipAction
from textual.binding import Binding, BindingType
from textual.containers import HorizontalGroup, VerticalGroup, VerticalScroll
from textual.content import Content
from textual.geometry import Size
from textual.widget import Widget
from textual.widgets import Button, Checkbox, RadioButton, RadioSet

from tether_tui.config.schemas import mismatch
from tether_tui.core import jsontext
from tether_tui.core.forms import Field, fields_of
from tether_tui.core.questions import Form, FormAnswer
from tether_tui.core.text import counted, one_line, printable
from tether_tui.ui.screens.panel import Panel
from tether_tui.ui.widgets.field import PromptLine, TextField
from tether_tui.ui.widgets.rows import Divider, Paragraph

_ROWS_AROUND = 6  # rules, buttons and the status line; the message takes up to a third of the screen


class FormPanel(Panel[FormAnswer]):
    """Only its button sends it, so an Enter that was meant for the composer sends nothing."""

    AUTO_FOCUS = "#open, TextField, Checkbox, RadioSet, #decline"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "leave_field", priority=True),
        Binding("tab", "app.focus_next", priority=True),
        Binding("shift+tab", "app.focus_previous", priority=True),
    ]
    DEFAULT_CSS = """
    FormPanel {
        _Fields { height: auto; scrollbar-size: 0 0; }
        /* Textual's own rules would give these the terminal's colours, not the theme's. */
        RadioSet, _Tick, _Option, Button {
            background: $background !important;
            color: $foreground !important;
        }
        RadioSet, _Tick, _Option { width: 1fr; }
        _Tick:focus, RadioSet:focus > _Option.-selected {
            background: $selection !important;
            text-style: $selection-style;
        }
        Button { min-width: 0; margin-left: 1; }
        Button:focus { text-style: bold reverse; }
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
            yield Paragraph((one_line(self.form.link, 2000), "muted"))
            yield _buttons(open="Open the link", copy="Copy it")
        yield _Fields(*self._rows())
        yield Divider(aside=counted(len(self._inputs), "field") if len(self._inputs) > 1 else "")
        yield _buttons(accept="Send" if self._inputs else "Accept", decline="Decline")

    def action_leave_field(self) -> None:
        if isinstance(self.focused, Button):
            raise SkipAction
        self.focus_next()

    async def on_button_pressed(self, event: Button.Pressed) -> None:
        if event.button.id in self._link_actions:
            self._link_actions[event.button.id]()
            self.focus_next("TextField, #accept")  # where the next paste or Enter belongs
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
                next(iter(widget.query(Checkbox)), widget).focus()
                return
        self.close(FormAnswer("accept", values))

    def _rows(self) -> Iterator[Widget]:
        for field, widget in self._inputs:
            notes = ["needed" * field.is_required, field.description]
            yield Paragraph((field.title, "strong"), (f"  {' · '.join(filter(None, notes))}", "muted"))
            yield PromptLine(widget) if isinstance(widget, TextField) else widget


class _Fields(VerticalScroll, can_focus=False):
    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return min(
            super().get_content_height(container, viewport, width),
            max(2, viewport.height * 2 // 3 - _ROWS_AROUND),
        )


# Textual's own marks differ only in colour, which a theme or NO_COLOR may take away.
class _Tick(Checkbox):
    def render(self) -> Content:
        return Content(f"   {'☑' if self.value else '☐'} {self.label}")


class _Option(RadioButton):
    def render(self) -> Content:
        return Content(f"   {'●' if self.value else '○'} {self.label}")


def _buttons(**labels: str) -> Widget:
    buttons = [Button(label, id=name, compact=True) for name, label in labels.items()]
    for button in buttons:
        button.active_effect_duration = 0  # While it lasts, a second press is ignored.
    return HorizontalGroup(*buttons)


def _input_for(field: Field) -> Widget:
    labels = {value: Content(label) for value, label in field.choices.items()}
    if field.kind == "boolean":
        return _Tick("Yes", bool(field.default), compact=True)
    if labels and field.kind == "array":
        chosen = field.default or ()
        return VerticalGroup(
            *(_Tick(label, value in chosen, compact=True) for value, label in labels.items())
        )
    if labels:
        options = (_Option(label, value == field.default, compact=True) for value, label in labels.items())
        return RadioSet(*options, compact=True)
    return TextField("" if field.default is None else str(field.default))


def _value_in(widget: Widget, field: Field) -> Any:
    """None if it was left empty."""
    match widget:
        case Checkbox():
            return widget.value
        case VerticalGroup():
            ticks = zip(field.choices, widget.query(Checkbox), strict=True)
            chosen = [value for value, tick in ticks if tick.value]
            return chosen if chosen or field.is_required or field.default else None
        case RadioSet() if widget.pressed_index >= 0:
            return list(field.choices)[widget.pressed_index]
        case TextField() if widget.value.strip():
            return field.value_of(widget.value.strip())
    return None
