"""The main screen. It hands the store's state down to the widgets, and answers what they post."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar, TypeVar

from msgspec.structs import replace
from textual import events, getters
from textual.actions import SkipAction
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import Screen

from tether_tui.core.conversation import ConversationState, Prompt
from tether_tui.core.errors import failure_of
from tether_tui.core.events import ApprovalRequested, Envelope, MessageCompleted, TurnCompleted
from tether_tui.core.protocol import Approve, GetBriefing, Runtime
from tether_tui.core.request import TOUR, Options
from tether_tui.render.rows import Span
from tether_tui.render.targets import OpenImage
from tether_tui.ui.comparison.columns import Comparison
from tether_tui.ui.composer.composer import Composer
from tether_tui.ui.composer.draft import Draft, joined
from tether_tui.ui.composer.saver import DraftSaver
from tether_tui.ui.conversation.approval import ApprovalPrompt
from tether_tui.ui.conversation.header import Header
from tether_tui.ui.conversation.hints import key_hints
from tether_tui.ui.conversation.queue import QueuedMessages
from tether_tui.ui.conversation.status import StatusLine
from tether_tui.ui.conversation.transcript import Transcript
from tether_tui.ui.conversation.view import ConversationView
from tether_tui.ui.images import Images
from tether_tui.ui.inspector.guide import GuidePane
from tether_tui.ui.inspector.inspector import Inspector
from tether_tui.ui.keymap import Keymap
from tether_tui.ui.messages import CopyRequested, LinkClicked
from tether_tui.ui.preferences import Preferences
from tether_tui.ui.screens.panel import Panel
from tether_tui.ui.session import Session
from tether_tui.ui.terminal import desktop
from tether_tui.ui.terminal.app import TerminalApp
from tether_tui.ui.terminal.frames import SHORTEST_REST, Frames
from tether_tui.ui.widgets.choices import Choice
from tether_tui.ui.widgets.rows import Paragraph

T = TypeVar("T")

_TICK_SECONDS = 0.5
_REMARK_SECONDS = 4
_REST_PER_COLUMN = 0.014  # seconds between frames, so that several replies cost no more to draw than one
_LAST_SAVE_SECONDS = 0.5
_CALLS_FOR_ATTENTION: dict[type, str] = {
    TurnCompleted: "the reply is finished",
    ApprovalRequested: "a tool is waiting for approval",
}


class ChatScreen(Screen[None], inherit_bindings=False):
    """Every action is given this screen."""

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
    DEFAULT_CSS = "ChatScreen { overflow: hidden hidden; background: $background; }"

    app = getters.app(TerminalApp)

    def __init__(
        self,
        runtime: Runtime,
        preferences: Preferences,
        keymap: Keymap,
        commands: Sequence[Choice[str]],
        folder: Path,
        clock: Callable[[], float],
    ) -> None:
        super().__init__()
        self.preferences = preferences
        self.keymap = keymap
        self.folder = folder
        self.session = Session(runtime, self, self._on_envelope)
        self.images = Images(self.session, preferences.memory.paths.data / "images", self._write_control)
        self.frames = Frames(self.draw)
        self.saver = DraftSaver(runtime)
        self.is_ready = asyncio.Event()  # the conversation is open, and has a model if one could be found
        self.sending = asyncio.Lock()  # messages leave in the order they were written
        self.outgoing: list[Prompt] = []  # out of the composer, and not yet with the runtime
        self.key_time = 0.0  # of the latest key, by `time.perf_counter`
        self.last_interrupt = float("-inf")

        self.header = Header(keymap)
        self.comparison: Comparison | None = None
        self._single_view = ConversationView(keymap, clock)
        self._clock = clock
        self.guide = GuidePane()
        self.inspector = Inspector(keymap, clock)
        self.approval = ApprovalPrompt()
        self.remark = Paragraph()
        self.queued = QueuedMessages(keymap)
        self.composer = Composer(folder, commands, preferences.memory.paths)
        self.status_line = StatusLine(clock)

    def compose(self) -> ComposeResult:
        yield from (self.header, self._single_view, self.guide, self.inspector, self.approval)
        yield from (self.remark, self.queued, self.composer, self.status_line)

    def on_mount(self) -> None:
        self._ticker = self.set_interval(_TICK_SECONDS, self._tick, pause=True)
        self.session.store.subscribe(lambda state: state, self._show_state)
        self.session.store.subscribe(_all_but_the_reply, self._show_details)
        self.session.store.subscribe(lambda state: state.title, self.show_title)
        self.session.store.subscribe(lambda state: (state.id, state.folder), self._offer_trust)
        self.run_worker(self.saver.keep_saving(), "draft", group="draft")
        self.show_title()
        self._offer_trust()
        self._show_state()
        self._show_details()
        self._show_hints()

    async def on_unmount(self) -> None:
        """What could not be saved stays in `saver.unsaved`."""
        self.frames.stop()
        self.saver.note(self.session.id, joined([*(one.text for one in self.outgoing), self.draft.unsent]))
        with suppress(TimeoutError):
            await asyncio.wait_for(self.saver.save(), _LAST_SAVE_SECONDS)

    @property
    def state(self) -> ConversationState:
        return self.session.state

    @property
    def draft(self) -> Draft:
        return self.composer.draft

    @property
    def view(self) -> ConversationView:
        """The one that keys apply to: while comparing, the chosen column's."""
        return self.comparison.chosen.view if self.comparison else self._single_view

    @property
    def chosen_run(self) -> str | None:
        return self.comparison.chosen_run if self.comparison else None

    @property
    def transcript(self) -> Transcript:
        """With all that has arrived, even since the last frame."""
        self.session.store.publish()
        return self.view.transcript

    @property
    def panel(self) -> Panel[Any] | None:
        """The modal screen that is open."""
        return screen if isinstance(screen := self.app.screen, Panel) else None

    def start(self, work: Coroutine[Any, Any, object], group: str = "action") -> None:
        """Runs `work` in the background. A failure is shown, and never ends the app."""
        self.run_worker(self._reporting_failure(work), group, group=group)

    async def ask(self, panel: Panel[T]) -> T | None:
        if self.panel:
            self.panel.close()
        self.frames.request()
        return await self.app.push_screen_wait(panel)

    def tell(self, text: str) -> None:
        remark = self._remark((text, "muted"))
        self.set_timer(_REMARK_SECONDS, lambda: self.remark.spans is remark and self._remark())

    def report(self, error: Exception) -> None:
        """It stays on screen until the next key."""
        self._remark((f"! {failure_of(error)}", "error"))

    def note_input(self, event: events.Key | events.Paste) -> None:
        self.key_time = event.time
        self.approval.note_input(event)
        self._remark()

    @property
    def key_age(self) -> float:
        return max(0, time.perf_counter() - self.key_time)

    async def copy(self, text: str) -> None:
        self.tell(await desktop.copy(text, self.app.write_control))

    async def open_link(self, url: str) -> None:
        if await desktop.open_link(url):
            self.tell(f"Opened {url}")
        else:
            self.tell(f"No browser could be opened. {await desktop.copy(url, self.app.write_control)}")

    async def open_image(self, image: OpenImage) -> None:
        self.tell(await self.images.open(image))

    def _write_control(self, sequence: str) -> None:
        self.app.write_control(sequence)

    def show_title(self) -> None:
        title = self.state.title
        desktop.set_title(f"{title} · tether" if title else "tether", self.app.write_control)

    def focus_composer(self) -> None:
        self.view.transcript.cursor = None
        self.set_focus(self.composer.field, scroll_visible=False)

    def leave(self) -> None:
        """The app's result is the conversation to come back to, if it is worth that."""
        is_worth_resuming = self.state.messages and self.state.options.model != TOUR
        self.app.exit(self.session.id if is_worth_resuming else None)

    def draw(self) -> None:
        if self.is_running:
            self.session.store.publish()
            self._show_hints()
            self.app.paint_now()

    async def on_key(self, event: events.Key) -> None:
        """Typing anywhere goes to the draft."""
        if event.is_printable and event.character:
            event.stop()
            self.focus_composer()
            self.composer.field.write(event.character)

    def on_paste(self, event: events.Paste) -> None:
        event.stop()
        self.focus_composer()
        self.composer.field.on_paste(event)

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        if self.focused is self.composer.field:
            self.view.transcript.cursor = None
        self.frames.request()

    def on_composer_changed(self) -> None:
        self.approval.disarm()
        self.approval.has_draft = bool(self.draft.text.strip())
        self.saver.note(self.session.id, self.draft.unsent)
        if (text := self.composer.field.text) and not text.startswith(("/", "!")):
            self.session.prepare()

    def on_transcript_browsing_ended(self) -> None:
        if isinstance(self.focused, Transcript) and self.focused.cursor is None:
            self.focus_composer()

    def on_transcript_neared_top(self) -> None:
        self.start(self.session.load_older())

    def on_transcript_picture_wanted(self, event: Transcript.PictureWanted) -> None:
        self.start(event.transcript.prepare(event.asset, self.images))

    def on_transcript_image_clicked(self, event: Transcript.ImageClicked) -> None:
        self.start(self.open_image(event.image))

    def on_link_clicked(self, event: LinkClicked) -> None:
        self.start(self.open_link(event.url))

    def on_copy_requested(self, event: CopyRequested) -> None:
        self.start(self.copy(event.text))

    def on_approval_prompt_answered(self, event: ApprovalPrompt.Answered) -> None:
        question, decision = event.approval, event.decision
        answer = Approve(self.session.id, question.id, decision, by_prefix=question.prefix is not None)
        self.start(self.session.call(answer))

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

    def _on_envelope(self, envelope: Envelope) -> None:
        self.frames.request(is_urgent=isinstance(envelope.data, MessageCompleted))
        reason = _CALLS_FOR_ATTENTION.get(type(envelope.data))
        if reason and self.preferences.notify and not self.app.app_focus:
            desktop.call_for_attention(reason, self.app.write_control)

    def _show_state(self) -> None:
        self.status_line.state = self.composer.state = state = self.state
        self._show_views(state)

    def _show_details(self) -> None:
        state = self.state
        self.header.title, self.header.compared = state.title, len(state.runs)
        self.header.folder = state.folder
        self.header.options = Options() if state.runs else state.options
        self.inspector.activity = self.view.state.activity
        self.approval.approval = next(iter(state.approvals), None)
        self.queued.steering, self.queued.texts = state.steering, state.queue
        if state.is_busy:
            self._ticker.resume()

    def _show_views(self, state: ConversationState) -> None:
        shown_runs = list(self.comparison.columns) if self.comparison else []
        if shown_runs != [run.id for run in state.runs]:
            self.focus_composer()
            if self.comparison:
                self.comparison.display = False
                self.comparison.remove()
            self.comparison = Comparison(state, self.keymap, self._clock) if state.runs else None
            self._single_view.display = not state.runs
            self.frames.shortest_rest = _REST_PER_COLUMN * len(state.runs) or SHORTEST_REST
            if self.comparison:
                self.mount(self.comparison, after=self._single_view)
        (self.comparison or self._single_view).state = state

    def _offer_trust(self) -> None:
        async def look() -> None:
            self.composer.trust_offer.briefing = await self.session.call(GetBriefing(self.session.id))

        self.composer.trust_offer.briefing = None
        if self.state.folder:
            self.start(look())

    def _show_hints(self) -> None:
        transcript = self.view.transcript
        if self.comparison and not (self.panel or transcript.cursor or transcript.marked):
            self.status_line.hints = self.comparison.hints(self.keymap)
        else:
            self.status_line.hints = key_hints(self.keymap, transcript, has_panel=self.panel is not None)
        self.status_line.shows_figures = transcript.cursor is None  # its keys need the room

    def _tick(self) -> None:
        """Moves on the clocks that are on screen, for as long as a turn runs."""
        self.status_line.refresh()
        self._single_view.side_panel.refresh()
        for column in self.comparison.columns.values() if self.comparison else ():
            column.tick()
        if not self.state.is_busy:
            self._ticker.pause()

    def _remark(self, *spans: Span) -> tuple[Span, ...]:
        self.remark.spans = spans
        if self.panel:  # which covers the screen's own
            self.panel.remark.spans = spans
        return self.remark.spans

    async def _reporting_failure(self, work: Awaitable[object]) -> None:
        try:
            await work
        except Exception as error:
            self.report(error)
        self.frames.request(is_urgent=True)


def _all_but_the_reply(state: ConversationState) -> object:
    """Setting a reactive attribute is slow even when nothing changes, and a delta changes only the reply."""
    return replace(state, streaming=None)
