"""What every modal screen has: a title, a place for remarks, and a text field at its foot."""

from collections.abc import Iterable

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.screen import ModalScreen
from textual.widget import Widget

from tether_tui.ui.widgets.rows import Divider, Paragraph


class Panel[T](ModalScreen[T | None], inherit_bindings=False):
    """Its result is None if it is closed without an answer. The status line stays in view under it."""

    DEFAULT_CSS = """
    Panel { align-vertical: bottom; overflow: hidden hidden; background: transparent; }
    Panel > Vertical { height: auto; margin-bottom: 1; background: $background; }
    """

    def __init__(self, title: str, *, aside: str = "") -> None:
        super().__init__()
        self.heading = Divider((title, "strong"), aside=aside)
        self.remark = Paragraph()

    @property
    def is_loading(self) -> bool:
        """Whether Enter has nothing to choose yet, but soon may."""
        return False

    def compose(self) -> ComposeResult:
        yield Vertical(self.remark, self.heading, *self.contents())

    def contents(self) -> Iterable[Widget]:
        return ()

    def close(self, answer: T | None = None) -> None:
        if self.is_active:  # a second click may be on its way when the first closes it
            self.dismiss(answer)
