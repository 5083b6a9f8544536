"""The app: puts the widgets on screen, feeds them input, and draws a frame when something has changed."""

import asyncio
import gc
import inspect
import os
import time
from collections.abc import Awaitable, Callable, Coroutine
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from textual import events
from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.timer import Timer

from tether_tui.core.conversation import Prompt
from tether_tui.core.errors import failure_of
from tether_tui.core.events import ApprovalRequested, Envelope, MessageCompleted, TurnCompleted
from tether_tui.core.protocol import OpenedConversation, Runtime, Unqueue
from tether_tui.render.colours import Colours
from tether_tui.ui import desktop, internals
from tether_tui.ui.actions import ACTIONS, startup
from tether_tui.ui.completion import Completion
from tether_tui.ui.draft import Draft
from tether_tui.ui.editor import Editor
from tether_tui.ui.frames import Frames
from tether_tui.ui.guide import Guide, GuidePane
from tether_tui.ui.input import take_key, take_paste
from tether_tui.ui.preferences import Preferences
from tether_tui.ui.session import Session
from tether_tui.ui.sheets.sheet import Sheet
from tether_tui.ui.widgets.bars import Header, StatusLine
from tether_tui.ui.widgets.composer import Composer
from tether_tui.ui.widgets.inspector import Inspector
from tether_tui.ui.widgets.pane import Pane
from tether_tui.ui.widgets.side_panel import SidePanel
from tether_tui.ui.widgets.transcript import Transcript
from tether_tui.ui.widgets.tray import Tray

T = TypeVar("T")

_TICK_SECONDS = 0.5
_MESSAGE_SECONDS = 4
_CALLS_FOR_ATTENTION: dict[type, str] = {
    TurnCompleted: "the reply is finished",
    ApprovalRequested: "a tool is waiting for approval",
}


class TetherApp(internals.DiscreetApp, inherit_bindings=False):
    """Its result is the id of the conversation to come back to, if there is one."""

    CSS = """
    Screen { overflow: hidden hidden; }
    Horizontal { height: 1fr; }
    Transcript { width: 1fr; height: 1fr; }
    SidePanel { height: 1fr; }
    """
    TITLE = "tether"
    ALLOW_SELECT = False
    ENABLE_COMMAND_PALETTE = False

    def __init__(
        self,
        runtime: Runtime,
        opened: OpenedConversation | None,  # None starts a new conversation
        preferences: Preferences,
        folder: Path,
        prompt: Prompt | None = None,
        guide: Guide | None = None,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        super().__init__(driver_class=internals.driver_class(), ansi_color=True)
        self.preferences = preferences
        self.folder = folder
        self.clock = clock
        self.frames = Frames(self._draw)
        self.session = Session(runtime, self, self._on_envelope)
        self.draft = Draft(self.session, folder)
        self.completion = Completion(self.draft.editor, folder)
        self.is_ready = asyncio.Event()  # the conversation is open, and has a model if one could be found
        self.key_age: Callable[[], float] = lambda: 0
        self.last_interrupt = float("-inf")
        self.write_to_terminal = partial(internals.write_to_terminal, self)
        self.theme_name = preferences.theme
        self.colours = self._colours_for(preferences.theme)
        self.header = Header()
        self.transcript = Transcript()
        self.side_panel = SidePanel()
        self.guide = GuidePane()
        self.inspector = Inspector()
        self.tray = Tray()
        self.status_line = StatusLine()
        self._panes: list[Pane] = []
        self._begin = partial(startup.begin, self, opened, prompt or Prompt(""), guide)
        self._ticker: Timer | None = None
        self._field: tuple[Editor, str] | None = None  # the sheet's, and the text it was last told of

    def compose(self) -> ComposeResult:
        yield self.header
        yield Horizontal(self.transcript, self.side_panel)
        yield from (self.guide, self.inspector, self.tray, Composer(), self.status_line)

    def on_mount(self) -> None:
        self.screen.styles.background = self.colours.background
        self._panes = list(self.query(Pane))
        for pane in self._panes:
            self.session.store.subscribe(pane.slice, partial(setattr, pane, "is_stale", True))
        self.session.store.subscribe(lambda state: state.title, self.show_title)
        self._ticker = self.set_interval(_TICK_SECONDS, self._tick, pause=True)
        self.app_resume_signal.subscribe(self, lambda _: self.repaint())
        self._draw()
        self.show_title()
        self.start(self._begin())
        gc.freeze()  # what start-up made lives for ever, and need never be looked at again

    async def on_unmount(self) -> None:
        await self.wind_up()

    async def wind_up(self) -> None:
        self.frames.stop()
        if self.session.state.queue:
            await self.guarded(self._keep_the_queue())
        await self.draft.close()

    async def on_event(self, event: events.Event) -> None:
        """Keys are handled here, in the order they were typed, instead of bubbling up from a widget."""
        if isinstance(event, events.Key):
            take_key(self, event)
        elif isinstance(event, events.Paste):
            take_paste(self, event.text)
        else:
            await super().on_event(event)
            return
        self.app_focus = True
        await asyncio.sleep(0)  # an action that has just started gets to open its sheet before the next key
        self.after_input()

    def on_resize(self) -> None:
        self.call_after_refresh(self.invalidate)

    @property
    def editor(self) -> Editor:
        """The one that typing goes to."""
        return self.tray.sheet.editor if self.tray.sheet else self.draft.editor

    def path_to(self, name: str) -> Path:
        """A file as the user named it. `Path.expanduser` would raise on a `~name` that is no user's."""
        return self.folder / os.path.expanduser(name.strip("\"'"))  # noqa: PTH111

    def perform(self, name: str, argument: str = "") -> None:
        try:
            result = ACTIONS[name].run(self, argument)
        except Exception as error:
            self.tell(str(failure_of(error)), "error")
        else:
            if inspect.iscoroutine(result):
                self.start(result)

    def start(self, work: Coroutine[Any, Any, object]) -> None:
        self.run_worker(self.guarded(work), "action", description="action")

    async def guarded(self, work: Awaitable[object]) -> None:
        """A failure is shown, and never ends the app."""
        try:
            await work
        except Exception as error:
            self.tell(str(failure_of(error)), "error")
        self.after_input()

    async def ask(self, sheet: Sheet[T]) -> T | None:
        if self.tray.sheet:
            self.tray.sheet.close()
        self.tray.sheet = sheet
        self._field = (sheet.editor, sheet.editor.text)
        self.invalidate()
        try:
            return await sheet.answer
        finally:
            if self.tray.sheet is sheet:
                self.tray.sheet = None

    def tell(self, text: str, role: str = "muted") -> None:
        """An error stays until the next key."""
        self.tray.message = message = (f"! {text}" if role == "error" else text, role)
        if role != "error":
            self.set_timer(_MESSAGE_SECONDS, partial(self._withdraw, message))
        self.tray.invalidate()

    def after_input(self) -> None:
        if sheet := self.tray.sheet:
            if self._field != (sheet.editor, sheet.editor.text):
                sheet.text_changed()
                self._field = (sheet.editor, sheet.editor.text)
        elif not self.draft.is_recalled and self.completion.follow():
            self.start(self.completion.find_files())
        self.draft.save_soon()
        self.invalidate()

    def invalidate(self) -> None:
        for pane in self._panes:
            pane.is_stale = True
        self.frames.request(is_urgent=True)

    def repaint(self) -> None:
        """After another program has had the terminal."""
        self.screen.refresh(layout=True)
        for pane in self._panes:
            pane.refresh()
        self.show_title()

    def use_theme(self, name: str) -> None:
        self.theme_name = name
        self.colours = self._colours_for(name)
        self.screen.styles.background = self.colours.background
        self.invalidate()

    async def copy(self, text: str) -> None:
        self.tell(await desktop.copy(text, self.write_to_terminal))

    async def open_link(self, url: str) -> None:
        if await desktop.open_link(url):
            self.tell(f"Opened {url}")
        else:
            copied = await desktop.copy(url, self.write_to_terminal)
            self.tell(f"No browser could be opened. {copied}")

    def show_title(self) -> None:
        title = self.session.state.title
        desktop.set_title(f"{title} · tether" if title else "tether", self.write_to_terminal)

    def leave(self) -> None:
        self.exit(self.session.id if startup.is_worth_resuming(self.session.state) else None)

    def _colours_for(self, theme: str) -> Colours:
        return Colours(self.preferences.themes[theme], has_colour=not os.environ.get("NO_COLOR"))

    def _on_envelope(self, envelope: Envelope) -> None:
        self.frames.request(is_urgent=isinstance(envelope.data, MessageCompleted))
        reason = _CALLS_FOR_ATTENTION.get(type(envelope.data))
        if reason and self.preferences.notify and not self.app_focus:
            desktop.call_for_attention(reason, self.write_to_terminal)

    def _draw(self) -> None:
        if not self.screen_stack or not self.is_running:
            return
        self.session.store.publish()
        for pane in self._panes:
            if pane.is_stale:
                pane.draw()
        is_direct = internals.can_paint_directly(self, self._panes)
        if sequence := "".join([pane.take_changes(is_direct=is_direct) for pane in self._panes]):
            internals.paint(self, sequence)
        if self._ticker and self.session.state.is_busy:
            self._ticker.resume()

    def _tick(self) -> None:
        self.status_line.invalidate()
        self.side_panel.invalidate()
        if self._ticker and not self.session.state.is_busy:
            self._ticker.pause()

    def _withdraw(self, message: object) -> None:
        if self.tray.message is message:
            self.tray.message = None
            self.tray.invalidate()

    async def _keep_the_queue(self) -> None:
        self.draft.put_back(*await self.session.call(Unqueue(self.session.id)))
