"""A list to choose from, steered from a text field that keeps the focus."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from msgspec import Struct
from textual.geometry import Size
from textual.strip import Strip
from textual.visual import Visual
from textual.widgets import OptionList

from tether_tui.render.rows import Row, clipped, spread, width_of_spans, with_role
from tether_tui.render.widths import width_of
from tether_tui.ui.theme import colours_of

_MEASURED = 200  # the first choices, whose labels decide where the details begin
_AHEAD = 100  # choices past the one in view. OptionList measures every option, so it gets no more.


class Choice[T](Struct, frozen=True):
    value: T
    label: str
    detail: str = ""
    aside: str | Callable[[], str] = ""  # a function is called only if the choice comes into view


class ChoiceList[T](OptionList, can_focus=False):
    DEFAULT_CSS = """
    ChoiceList {
        border: none;
        padding: 0;
        background: $background;
        scrollbar-size: 0 0;
        & > .option-list--option-highlighted { background: $selection; text-style: bold; }
        & > .option-list--option-hover { background: $background; }
    }
    """

    def __init__(self, rows_around: int) -> None:
        """However small the screen, it leaves `rows_around` for the rest."""
        super().__init__()
        self._rows_around = rows_around
        self.choices: Sequence[Choice[T]] = ()
        self._widest_label = 0

    @property
    def current(self) -> Choice[T] | None:
        return None if self.highlighted is None else self.choices[self.highlighted]

    def show(self, choices: Sequence[Choice[T]], highlighted: int = 0) -> None:
        self.choices = choices
        self._widest_label = max((width_of(one.label[:200]) for one in choices[:_MEASURED]), default=0)
        self.set_options(())
        self.highlighted = highlighted
        self.refresh(layout=True)

    def validate_highlighted(self, highlighted: int | None) -> int | None:
        if highlighted is not None:
            self._add_options_past(highlighted)
        return super().validate_highlighted(highlighted)

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        if new_value > old_value:
            self._add_options_past(round(new_value))

    def action_cursor_up(self) -> None:
        """From the first choice it goes to the last, which may be no option yet."""
        self.highlighted = (self.highlighted or len(self.choices)) - 1

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return min(len(self.choices), max(1, viewport.height - self._rows_around))

    def _add_options_past(self, index: int) -> None:
        missing = range(self.option_count, min(index + _AHEAD, len(self.choices)))
        self.add_options(_OneLine(partial(self._line, one)) for one in missing)

    def _line(self, index: int, width: int) -> Strip:
        choice, is_current = self.choices[index], index == self.highlighted
        column = min(self._widest_label, width * 2 // 5)
        label = clipped([(choice.label[:width], "strong" * is_current)], column if choice.detail else width)
        left = [(" › " if is_current else "   ", "accent"), *label]
        if choice.detail:
            left += [(" " * (column - width_of_spans(label) + 2), ""), (choice.detail[:width], "muted")]
        aside = choice.aside() if callable(choice.aside) else choice.aside
        row = spread(left, [(f"{aside} ", "muted")], width)
        if is_current:
            row = Row(with_role(row.spans, "selected"))
        return Strip(colours_of(self).segments(row, width), width)


class _OneLine(Visual):
    """An option that is laid out only when it comes into view, so a list of thousands opens at once."""

    def __init__(self, draw: Callable[[int], Strip]) -> None:
        self._draw = draw

    def render_strips(self, width: int, *_: Any, **__: Any) -> list[Strip]:
        return [self._draw(width)]

    def get_optimal_width(self, rules: Any, container_width: int) -> int:
        return container_width

    def get_height(self, rules: Any, width: int) -> int:
        return 1
