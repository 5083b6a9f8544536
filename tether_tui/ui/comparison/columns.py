"""The columns of a comparison. Each is a conversation view of its own."""

from collections.abc import Callable

from msgspec.structs import replace
from textual.containers import Horizontal, Vertical
from textual.reactive import var

from tether_tui.core.conversation import ConversationState, RunState
from tether_tui.core.inspection import Pace
from tether_tui.ui.comparison.figures import Figures
from tether_tui.ui.comparison.tabs import Tab, Tabs
from tether_tui.ui.conversation.status import StatusLine
from tether_tui.ui.conversation.view import ConversationView
from tether_tui.ui.keymap import Keymap

_NARROWEST_COLUMN = 38


class Column(Vertical):
    def __init__(self, run_id: str, keymap: Keymap, clock: Callable[[], float]) -> None:
        self.run_id = run_id
        self.view = ConversationView(keymap, clock)
        self._status = StatusLine(clock, "this column")
        self._figures = Figures(clock)
        self._shown: tuple[ConversationState, RunState] | None = None
        super().__init__(self.view, self._status, self._figures)
        self._status.shows_figures = False
        self.view.transcript.is_column = True

    def show(self, state: ConversationState, run: RunState) -> None:
        """A column is not drawn again for what has happened only in the others."""
        before, self._shown = self._shown, (state, run)
        has_same_start = before is not None and before[0].messages is state.messages
        if before and has_same_start and before[1] is run:
            return
        own = state.column(run.id)
        if before and has_same_start and before[1].messages is run.messages:
            own = replace(own, messages=self.view.state.messages)  # the view knows them by identity
        self.view.state = self._status.state = own
        self._figures.run = run
        if before and before[1].streaming is not run.streaming:
            self._status.note_growth()

    def show_pace(self, pace: Pace) -> None:
        self._status.is_paused = pace.paused

    def tick(self) -> None:
        for widget in (self._status, self._figures, self.view.side_panel):
            widget.refresh()

    def on_mouse_down(self) -> None:
        self.post_message(Tabs.Clicked(self.run_id))


class Comparison(Vertical):
    """One column is the chosen one: keys, the inspector and `/keep` apply to it."""

    state: var[ConversationState] = var(ConversationState(), always_update=True, init=False)
    chosen_run: var[str] = var("", init=False)

    def __init__(self, state: ConversationState, keymap: Keymap, clock: Callable[[], float]) -> None:
        self.columns = {run.id: Column(run.id, keymap, clock) for run in state.runs}
        self._tabs = Tabs()
        super().__init__(self._tabs, Horizontal(*self.columns.values()))
        self.state = state
        self.chosen_run = state.runs[0].id

    @property
    def chosen(self) -> Column:
        return self.columns[self.chosen_run]

    def choose_next(self, step: int) -> None:
        runs = list(self.columns)
        self.chosen_run = runs[(runs.index(self.chosen_run) + step) % len(runs)]

    def hints(self, keymap: Keymap) -> str:
        if self.state.is_busy:
            return keymap.hints(escape="stop all", next_column="next", stop_column="stop one", keep="keep")
        return keymap.hints(keep="keep", next_column="next", help="help")

    def watch_state(self, state: ConversationState) -> None:
        self._tabs.tabs = tuple(map(Tab.of, state.runs))
        for run in state.runs:
            self.columns[run.id].show(state, run)

    def watch_chosen_run(self, before: str, run: str) -> None:
        if before:
            self.columns[before].view.transcript.cursor = None
        self._tabs.chosen = run
        self._fit()

    def on_mount(self) -> None:
        self._fit()

    def on_resize(self) -> None:
        self._fit()

    def on_tabs_clicked(self, event: Tabs.Clicked) -> None:
        self.chosen_run = event.run

    def _fit(self) -> None:
        """It goes by the screen's width, since Textual may lay a new widget out and send it no Resize."""
        do_all_fit = self.app.size.width >= _NARROWEST_COLUMN * len(self.columns)
        for run, column in self.columns.items():
            column.display = do_all_fit or run == self.chosen_run
