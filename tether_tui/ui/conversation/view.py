"""One line of conversation on screen. It can be mounted several times, each with a state of its own."""

from collections.abc import Callable

from textual.containers import Horizontal
from textual.reactive import var

from tether_tui.core.conversation import ConversationState
from tether_tui.ui.conversation.side_panel import SidePanel
from tether_tui.ui.conversation.transcript import Transcript
from tether_tui.ui.keymap import Keymap

_NARROWEST_SIDE_BY_SIDE = 110  # columns; with fewer, the panel is a strip under the transcript


class ConversationView(Horizontal):
    DEFAULT_CSS = "ConversationView.narrow { layout: vertical; }"

    state: var[ConversationState] = var(ConversationState(), always_update=True)
    wants_panel: var[bool | None] = var(None)  # True pins it, and False hides it until the next turn

    def __init__(self, keymap: Keymap, clock: Callable[[], float]) -> None:
        self.transcript = Transcript(keymap)
        self.side_panel = SidePanel(clock)
        super().__init__(self.transcript, self.side_panel)

    def toggle_panel(self) -> None:
        """Pins a panel that is about to go by itself, and otherwise shows or hides it."""
        is_passing = self.wants_panel is None and self.side_panel.has_live_calls
        self.wants_panel = is_passing or not self.side_panel.display

    def watch_state(self, before: ConversationState, state: ConversationState) -> None:
        self.transcript.state = self.side_panel.state = state
        if state.is_busy and not before.is_busy and self.wants_panel is False:
            self.wants_panel = None
        self._place_panel()

    def watch_wants_panel(self) -> None:
        self.side_panel.is_pinned = bool(self.wants_panel)
        self._place_panel()

    def on_resize(self) -> None:
        self.side_panel.is_strip = is_narrow = self.size.width < _NARROWEST_SIDE_BY_SIDE
        self.set_class(is_narrow, "narrow")

    def _place_panel(self) -> None:
        is_shown = self.side_panel.has_news if self.wants_panel is None else self.wants_panel
        if is_shown != self.side_panel.display:
            self.side_panel.display = is_shown
