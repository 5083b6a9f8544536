"""One line of conversation on screen. It can be mounted several times, each with a state of its own."""

from collections.abc import Callable

from textual.containers import Horizontal
from textual.reactive import var

from tether_tui.core.conversation import ConversationState
from tether_tui.ui.conversation.side_panel import SidePanel
from tether_tui.ui.conversation.transcript import Transcript
from tether_tui.ui.keymap import Keymap

_NARROWEST_WITH_PANEL = 70  # columns, from which the panel opens by itself


class ConversationView(Horizontal):
    state: var[ConversationState] = var(ConversationState(), always_update=True)
    wants_panel: var[bool | None] = var(None)  # None: whenever there is something in it

    def __init__(self, keymap: Keymap, clock: Callable[[], float]) -> None:
        self.transcript = Transcript(keymap)
        self.side_panel = SidePanel(clock)
        super().__init__(self.transcript, self.side_panel)

    def watch_state(self, state: ConversationState) -> None:
        self.transcript.state = self.side_panel.state = state
        self._place_panel()

    def watch_wants_panel(self) -> None:
        self._place_panel()

    def on_resize(self) -> None:
        self._place_panel()

    def _place_panel(self) -> None:
        is_shown = self.wants_panel
        if is_shown is None:
            is_shown = self.side_panel.has_content and self.size.width >= _NARROWEST_WITH_PANEL
        if is_shown != self.side_panel.display:
            self.side_panel.display = is_shown
