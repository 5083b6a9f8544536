"""The main screen, joined to a runtime: it feeds the layout from the store, and answers what widgets post."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from textual import events, getters
from textual.worker import Worker, get_current_worker

from tether_tui.core.conversation import ConversationState, Prompt
from tether_tui.core.errors import failure_of
from tether_tui.core.events import (
    ApprovalRequested,
    ConnectionChanged,
    ConversationReset,
    Envelope,
    MessageCompleted,
    TurnCompleted,
)
from tether_tui.core.protocol import Approve, GetBriefing, Reclaim, Runtime
from tether_tui.core.request import TOUR
from tether_tui.render.rows import Span
from tether_tui.render.targets import OpenImage
from tether_tui.ui.composer.composer import Composer
from tether_tui.ui.composer.draft import savable
from tether_tui.ui.composer.saver import DraftSaver
from tether_tui.ui.conversation.approval import ApprovalPrompt
from tether_tui.ui.conversation.transcript import Transcript
from tether_tui.ui.images import Images
from tether_tui.ui.keymap import Keymap
from tether_tui.ui.layout import ChatLayout
from tether_tui.ui.messages import CopyRequested, LinkClicked
from tether_tui.ui.preferences import Preferences
from tether_tui.ui.screens.panel import Panel
from tether_tui.ui.session import Session
from tether_tui.ui.terminal import desktop
from tether_tui.ui.terminal.app import TerminalApp
from tether_tui.ui.terminal.frames import SHORTEST_REST, Frames
from tether_tui.ui.widgets.choices import Choice

_REST_PER_COLUMN = 0.014  # seconds between frames, so that several replies cost no more to draw than one
_LAST_SAVE_SECONDS = 0.5
_ANSWERING = ("thinking", "streaming")
_CALLS_FOR_ATTENTION: dict[type, str] = {
    TurnCompleted: "the reply is finished",
    ApprovalRequested: "a tool is waiting for approval",
}


class ChatScreen(ChatLayout):
    """Every action is given this screen."""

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
        super().__init__(keymap, Composer(folder, commands, preferences.memory.paths), clock)
        self.preferences = preferences
        self.folder = folder
        self.session = Session(runtime, self, self._on_envelope)
        self.images = Images(self.session, preferences.memory.paths.images, self._write_control)
        self.frames = Frames(self._draw_news)
        self.saver = DraftSaver(runtime)
        self.is_ready = asyncio.Event()  # the conversation is open, and has a model if one could be found
        self.sending = asyncio.Lock()  # messages leave in the order they were written
        self.outgoing: list[Prompt] = []  # out of the composer, and not yet with the runtime
        self.key_time = 0.0  # of the latest key, by `time.perf_counter`
        self.last_interrupt = -math.inf
        self.stops = 0  # how many the user has asked for
        self.is_stop_unanswered = False
        self._action_starts: WeakKeyDictionary[Worker[None], float] = WeakKeyDictionary()
        self._asker: Worker[None] | None = None  # of the latest panel
        self._waiting_in: str | None = None  # the conversation on screen, while messages wait in it
        self._connection_remark: tuple[Span, ...] | None = None

    def on_mount(self) -> None:
        self.session.store.subscribe(ConversationState.without_arriving_words, self._feed_layout)
        self.session.store.subscribe(lambda state: state.streaming, lambda: self.show_words(self.state))
        self.session.store.subscribe(lambda state: state.title, self.show_title)
        self.session.store.subscribe(lambda state: (state.id, state.folder), self._offer_trust)
        self.run_worker(self.saver.keep_saving(), "draft", group="draft")
        self.show_title()
        self._offer_trust()
        self._feed_layout()

    async def on_unmount(self) -> None:
        """What could not be saved stays in `saver.unsaved`."""
        self.frames.stop()
        self.note_unsent()
        with suppress(TimeoutError):
            await asyncio.wait_for(self.saver.save(), _LAST_SAVE_SECONDS)

    @property
    def state(self) -> ConversationState:
        return self.session.state

    @property
    def transcript(self) -> Transcript:
        """With all that has arrived, even since the last frame."""
        self.session.store.publish()
        return self.view.transcript

    def start(self, work: Coroutine[Any, Any, object], group: str = "action") -> Worker[None]:
        """Runs `work` in the background. A failure is shown, and never ends the app."""
        return self.run_worker(self._reporting_failure(work), group, group=group)

    def start_action(self, work: Coroutine[Any, Any, object]) -> None:
        """Keys that were typed ahead wait for it to finish, or to ask something."""
        self._action_starts[self.start(work)] = time.monotonic()

    def age_of_action(self, *, needs_choices: bool) -> float:
        """Seconds since the latest action that is still at work began. Infinite if there is none."""
        is_asking = self.panel is not None and not (needs_choices and self.panel.is_loading)
        starts = (
            start
            for worker, start in self._action_starts.items()
            if not (worker.is_finished or (is_asking and worker is self._asker))
        )
        return time.monotonic() - max(starts, default=-math.inf)

    async def ask[T](self, panel: Panel[T]) -> T | None:
        if self.panel:
            self.panel.close()
        self._asker = asker = get_current_worker()
        answer = await self.app.push_screen_wait(panel)
        if asker in self._action_starts:
            self._action_starts[asker] = time.monotonic()
        return answer

    def report(self, error: Exception) -> None:
        super().report(error)
        if failure_of(error).kind == "connection":
            self._connection_remark = self.remark.spans

    def note_unsent(self) -> None:
        """A message stays in the saved draft until the runtime has it, so that a crash cannot lose it."""
        self.saver.note(self.session.id, savable([*self.outgoing, self.draft.unsent]))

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

    def leave(self) -> None:
        """The app's result is the conversation to come back to, if it is worth that."""
        is_worth_resuming = self.state.messages and self.state.options.model != TOUR
        self.app.exit(self.session.id if is_worth_resuming else None)

    def draw(self) -> None:
        """Shows all that has changed, whether a key or the runtime changed it."""
        if self.is_running:
            self.session.store.publish()
            self.show_hints()
            self.app.paint_now()

    def _draw_news(self) -> None:
        if self.is_running:
            before = self.shown
            self.session.store.publish()
            if self.shown is before:  # only words have come, and they move no widget
                self.app.paint_stale()
            else:
                self.app.paint_now()

    def on_composer_changed(self) -> None:
        self.note_unsent()
        if (text := self.composer.field.text) and not text.startswith(("/", "!")):
            self.session.prepare()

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

    def _on_envelope(self, envelope: Envelope) -> None:
        self.frames.request(is_urgent=isinstance(envelope.data, MessageCompleted) or self._has_first_words)
        if isinstance(envelope.data, ConnectionChanged | ConversationReset) and self.state.is_connected:
            self._catch_up()
        self._waiting_in = self.state.id if self.state.steering or self.state.queue else None
        reason = _CALLS_FOR_ATTENTION.get(type(envelope.data))
        if reason and self.preferences.notify and not self.app.app_focus:
            desktop.call_for_attention(reason, self.app.write_control)

    def _catch_up(self) -> None:
        """The runtime is there again, and may be another. After a quick restart, only a reset tells of it."""
        if self.remark.spans is self._connection_remark:
            self._remark()
        if self._waiting_in == self.state.id:
            self.start(self._reclaim())

    async def _reclaim(self) -> None:
        async with self.sending:  # so that the conversation cannot be switched meanwhile
            if (waiting := await self.session.call(Reclaim(self.session.id))) != Prompt(""):
                self.draft.put_back(waiting)
                self.tell("The waiting messages were not sent, and are back in your draft.")

    @property
    def _has_first_words(self) -> bool:
        """A reply has begun to answer, and the screen does not show that yet."""
        activity = self.state.activity
        return activity is not self.shown.activity and activity is not None and activity.kind in _ANSWERING

    def _feed_layout(self) -> None:
        self.shown = self.state
        self.frames.shortest_rest = _REST_PER_COLUMN * len(self.state.runs) or SHORTEST_REST

    def _offer_trust(self) -> None:
        async def look() -> None:
            self.composer.trust_offer.briefing = await self.session.call(GetBriefing(self.session.id))

        self.composer.trust_offer.briefing = None
        if self.state.folder:
            self.start(look())

    async def _reporting_failure(self, work: Awaitable[object]) -> None:
        try:
            await work
        except Exception as error:
            self.report(error)
        self.show_hints()
        self.frames.request(is_urgent=True)
