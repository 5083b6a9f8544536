import re
import time
from contextlib import AsyncExitStack, asynccontextmanager

import pytest
from textual import events
from textual.geometry import Region

from tests.support.chat import eventually
from tether_tui.config.memory import Memory
from tether_tui.config.paths import Paths
from tether_tui.config.settings import load_settings
from tether_tui.core.protocol import New
from tether_tui.ui.app import TetherApp
from tether_tui.ui.preferences import Preferences
from tether_tui.ui.terminal import desktop
from tether_tui.ui.terminal.refreshes import visible_screens


class User:
    """Drives the app in this process, with the events that a terminal would send."""

    def __init__(self, app, pilot):
        self.app, self.chat, self.pilot = app, app.chat, pilot

    @property
    def state(self):
        return self.chat.state

    @property
    def draft(self):
        return self.chat.draft.text

    def lines(self, widget):
        self.chat.draw()
        return [line.text.rstrip("▐ ") for line in widget.render_lines(Region(0, 0, *widget.size))]

    @property
    def screen(self):
        self.chat.draw()
        for screen in visible_screens(self.app.screen_stack):
            screen._set_dirty()
        with self.app._context():
            update = self.app.screen._compositor.render_update(True, self.app._background_screens)
        return "\n".join("".join(strip.text for strip in line).rstrip("▐ ") for line in update.strips)

    async def press(self, *keys):
        """All at once, as keys that were typed ahead arrive."""
        await self._send(*(events.Key(key, key if len(key) == 1 else None) for key in keys))

    async def paste(self, text):
        await self._send(events.Paste(text))

    async def _send(self, *inputs):
        for event in inputs:
            await self.app.on_event(event)
        await eventually(lambda: self.app.type_ahead.is_idle)
        await self.pilot.pause(0.01)

    async def write(self, text):
        """As if it were typed. All but each `@` is pasted, which is quicker."""
        parts = filter(None, re.split("(@)", text))
        await self._send(*(events.Key("at", "@") if part == "@" else events.Paste(part) for part in parts))

    async def send(self, text):
        await self.write(text)
        await self.press("enter")

    async def ask(self, text="hi"):
        before = self.state.outcome
        await self.send(text)
        await eventually(lambda: self.state.outcome and self.state.outcome is not before)
        await self.see("○ ready")

    async def see(self, text, *, present=True):
        try:
            await eventually(lambda: (text in self.screen) == present)
        except TimeoutError:
            raise AssertionError(f"waited for {text!r} in\n{self.screen}") from None

    def place_of(self, text):
        return next(
            (line.index(text), y) for y, line in enumerate(self.lines(self.chat.transcript)) if text in line
        )


@pytest.fixture
def open_app(launch, home, folder):
    @asynccontextmanager
    async def start(opening=None, size=(80, 24), clock=time.monotonic, **flags):
        async with AsyncExitStack() as window:  # its drafts are left to others only once it has closed
            runtime, paths = await launch(within=window, **flags), Paths.under(home)
            preferences = Preferences.load(load_settings(paths.settings), paths.themes, Memory(paths))
            opened = await runtime.call(opening or New(take_draft=True))
            app = TetherApp(runtime, opened, preferences, folder, clock=clock)
            async with app.run_test(size=size) as pilot:
                await eventually(lambda: app.chat.state.id)
                yield User(app, pilot)

    return start


@pytest.fixture
def clipboard(monkeypatch):
    async def copy(text, _):
        copied.append(text)
        return "Copied."

    copied = []
    monkeypatch.setattr(desktop, "copy", copy)
    return copied
