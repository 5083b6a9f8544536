"""A question that is answered in words."""

from collections.abc import Iterable
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.widget import Widget
from textual.widgets import Input

from tether_tui.ui.screens.panel import Panel
from tether_tui.ui.widgets.field import PromptLine, TextField
from tether_tui.ui.widgets.rows import Divider, Paragraph


class QuestionPanel(Panel[str]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter", "answer", priority=True)]
    DEFAULT_CSS = """
    /* Textual's own rules would give these the terminal's colours, not the theme's. */
    QuestionPanel Input, QuestionPanel Input > .input--cursor {
        background: $background !important;
        background-tint: transparent !important;
        color: $foreground !important;
    }
    QuestionPanel Input { width: 1fr; }
    """

    def __init__(self, title: str, explanation: str, text: str = "", *, is_secret: bool = False) -> None:
        super().__init__(title)
        self._explanation = explanation
        self._field = Input(password=True, compact=True) if is_secret else TextField(text)

    def contents(self) -> Iterable[Widget]:
        return Paragraph((self._explanation, "muted")), Divider(), PromptLine(self._field)

    def action_answer(self) -> None:
        self.close(self._field.value.strip())
