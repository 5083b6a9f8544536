"""The widgets of the main screen, and how the state and the focus reach them. It knows no runtime."""

from collections.abc import Callable
from typing import Any, ClassVar

from textual import events
from textual.actions import SkipAction
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.reactive import var
from textual.screen import Screen
from textual.timer import Timer

from tether_tui.core.conversation import ConversationState
from tether_tui.core.errors import failure_of
from tether_tui.core.request import Options
from tether_tui.render.rows import Span
from tether_tui.ui.comparison.views import Views
from tether_tui.ui.composer.composer import Composer
from tether_tui.ui.composer.draft import Draft
from tether_tui.ui.conversation.approval import ApprovalPrompt
from tether_tui.ui.conversation.header import Header
from tether_tui.ui.conversation.hints import key_hints
from tether_tui.ui.conversation.queue import QueuedMessages
from tether_tui.ui.conversation.status import StatusLine
from tether_tui.ui.conversation.transcript import Transcript
from tether_tui.ui.conversation.view import ConversationView
from tether_tui.ui.inspector.guide import GuidePane
from tether_tui.ui.inspector.inspector import Inspector
from tether_tui.ui.keymap import Keymap
from tether_tui.ui.screens.panel import Panel
from tether_tui.ui.widgets.field import typed_text
from tether_tui.ui.widgets.rows import Paragraph
lazy from tether_tui.ui.comparison.columns import Comparison

_TICK_SECONDS = 0.5
_REMARK_SECONDS = 4


class ChatLayout(Screen[None], inherit_bindings=False):
    AUTO_FOCUS = "TextField"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("tab", "choose_answer(1)"),
        Binding("shift+tab", "choose_answer(-1)"),
        Binding("right,down", "arrow_to_answer(1)"),
        Binding("left", "arrow_to_answer(-1)"),
        Binding("pageup", "turn_preview(-1)"),
        Binding("pagedown", "turn_preview(1)"),
        Binding("tab", "pick_sample"),
    ]
    DEFAULT_CSS = "ChatLayout { overflow: hidden hidden; background: $background; }"

    shown: var[ConversationState] = var(ConversationState(), always_update=True, init=False)

    def __init__(self, keymap: Keymap, composer: Composer, clock: Callable[[], float]) -> None:
        super().__init__()
        self.keymap = keymap
        self.header = Header(keymap)
        self.views = Views(keymap, clock)
        self.guide = GuidePane()
        self.inspector = Inspector(keymap, clock)
        self.approval = ApprovalPrompt()
        self.remark = Paragraph()
        self.queued = QueuedMessages(keymap)
        self.composer = composer
        self.status_line = StatusLine(clock)
        self._ticker: Timer | None = None

    def compose(self) -> ComposeResult:
        yield from (self.header, self.views, self.guide, self.inspector, self.approval)
        yield from (self.remark, self.queued, self.composer, self.status_line)

    @property
    def draft(self) -> Draft:
        return self.composer.draft

    @property
    def view(self) -> ConversationView:
        """The one that keys apply to: while comparing, the chosen column's."""
        return self.views.chosen

    @property
    def chosen_run(self) -> str | None:
        return self.comparison.chosen_run if self.comparison else None

    @property
    def comparison(self) -> Comparison | None:
        return self.views.comparison

    @property
    def panel(self) -> Panel[Any] | None:
        """The modal screen that is open."""
        return screen if isinstance(screen := self.app.screen, Panel) else None

    def watch_shown(self, before: ConversationState, state: ConversationState) -> None:
        if [run.id for run in before.runs] != [run.id for run in state.runs]:
            self.focus_composer()  # the transcript that has the focus is about to go
        self.views.state = self.status_line.state = self.composer.state = state
        self._show_details(state)
        self.show_hints()

    def show_words(self, state: ConversationState) -> None:
        """Hands a reply that has only grown straight to the transcript, past all the other widgets."""
        if not self.comparison:
            self.view.transcript.grow(state)
            self.status_line.note_growth()

    def tell(self, text: str) -> None:
        """It goes by itself, or at the next key. An empty text takes the last one away."""
        remark = self._remark((text, "muted")) if text else self._remark()
        self.set_timer(_REMARK_SECONDS, lambda: self.remark.spans is remark and self._remark())

    def report(self, error: Exception) -> None:
        """It stays on screen until the next key."""
        self._remark((f"! {failure_of(error)}", "error"))

    def focus_composer(self) -> None:
        self.view.transcript.cursor = None
        self.set_focus(self.composer.field, scroll_visible=False)

    def show_hints(self) -> None:
        transcript = self.view.transcript
        if self.comparison and not (self.panel or transcript.cursor or transcript.marked):
            self.status_line.hints = self.comparison.hints(self.keymap)
        else:
            self.status_line.hints = key_hints(self.keymap, transcript, has_panel=self.panel is not None)
        self.status_line.shows_figures = transcript.cursor is None  # its keys need the room

    def on_key(self, event: events.Key) -> None:
        """Typing anywhere goes to the draft."""
        if text := typed_text(event.character):
            event.stop()
            self.focus_composer()
            self.composer.field.write(text)

    def on_paste(self, event: events.Paste) -> None:
        event.stop()
        self.focus_composer()
        self.composer.field.on_paste(event)

    def on_descendant_focus(self) -> None:
        if self.focused is self.composer.field:
            self.view.transcript.cursor = None
        self.show_hints()

    def on_draggable_rows_selection_changed(self) -> None:
        self.show_hints()

    def on_screen_suspend(self) -> None:
        self.show_hints()

    def on_screen_resume(self) -> None:
        self.show_hints()

    def on_composer_changed(self) -> None:
        self.approval.disarm()
        self.approval.has_draft = bool(self.draft.text.strip())

    def on_transcript_browsing_ended(self) -> None:
        if isinstance(self.focused, Transcript) and self.focused.cursor is None:
            self.focus_composer()

    def action_choose_answer(self, step: int) -> None:
        if self.approval.approval is None:
            raise SkipAction
        self.approval.tab(step)

    def action_arrow_to_answer(self, step: int) -> None:
        if self.approval.approval is None or (self.composer.field.text and not self.approval.selected):
            raise SkipAction
        self.approval.move(step)

    def action_turn_preview(self, pages: int) -> None:
        if not self.approval.turn_page(pages):
            raise SkipAction

    def action_pick_sample(self) -> None:
        if self.inspector.report is None or self.comparison:  # where Tab chooses a column
            raise SkipAction
        self.inspector.pick()

    def _show_details(self, state: ConversationState) -> None:
        self.header.title, self.header.folder = state.title, state.folder
        self.header.options = Options() if state.runs else state.options
        self.header.compared = len(state.runs)
        self.inspector.activity = self.view.state.activity
        self.approval.approval = next(iter(state.approvals), None)
        self.queued.steering, self.queued.texts = state.steering, state.queue
        if state.is_busy and self._ticker is None:
            self._ticker = self.set_interval(_TICK_SECONDS, self._tick)

    def _tick(self) -> None:
        """Moves on the clocks that are on screen, for as long as a turn runs."""
        self.status_line.refresh()
        self.views.tick()
        if self._ticker and not self.shown.is_busy:
            self._ticker.stop()
            self._ticker = None

    def _remark(self, *spans: Span) -> tuple[Span, ...]:
        self.remark.spans = spans
        if self.panel:  # which covers the screen's own
            self.panel.remark.spans = spans
        return self.remark.spans
