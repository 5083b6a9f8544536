"""The middle of the screen: one conversation view, or a column for each model that is being compared."""

from collections.abc import Callable

from textual.containers import Container
from textual.reactive import var

from tether_tui.core.conversation import ConversationState
from tether_tui.ui.conversation.view import ConversationView
from tether_tui.ui.keymap import Keymap
lazy from tether_tui.ui.comparison.columns import Comparison


class Views(Container):
    state: var[ConversationState] = var(ConversationState(), always_update=True)

    def __init__(self, keymap: Keymap, clock: Callable[[], float]) -> None:
        self.comparison: Comparison | None = None
        self._single = ConversationView(keymap, clock)
        self._keymap = keymap
        self._clock = clock
        super().__init__(self._single)

    @property
    def chosen(self) -> ConversationView:
        return self.comparison.chosen.view if self.comparison else self._single

    def watch_state(self, state: ConversationState) -> None:
        shown_runs = list(self.comparison.columns) if self.comparison else []
        if shown_runs != [run.id for run in state.runs]:
            self._replace_comparison(state)
        (self.comparison or self._single).state = state

    def tick(self) -> None:
        self._single.side_panel.refresh()
        for column in self.comparison.columns.values() if self.comparison else ():
            column.tick()

    def _replace_comparison(self, state: ConversationState) -> None:
        if self.comparison:
            self.comparison.display = False  # its removal takes a few turns of the event loop
            self.comparison.remove()
        self.comparison = Comparison(state, self._keymap, self._clock) if state.runs else None
        self._single.display = not state.runs
        if self.comparison:
            self.mount(self.comparison)
