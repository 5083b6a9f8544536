import asyncio
from contextlib import asynccontextmanager

import pytest
from textual import events

from tests.support.chat import eventually
from tether_tui.config.memory import Memory
from tether_tui.config.paths import Paths
from tether_tui.config.settings import load_settings
from tether_tui.core.protocol import New
from tether_tui.render.rows import shown
from tether_tui.ui import desktop
from tether_tui.ui.app import TetherApp
from tether_tui.ui.preferences import Preferences
from tether_tui.ui.widgets.pane import Pane


class User:
    """Drives the app in this process, with the events that a terminal would send."""

    def __init__(self, app, pilot):
        self.app, self.pilot = app, pilot

    @property
    def state(self):
        return self.app.session.state

    @property
    def draft(self):
        return self.app.draft.editor.text

    def lines(self, pane):
        return ["".join(shown(text) for text, _ in row.spans).rstrip("▐ ") for row in pane.drawn]

    @property
    def screen(self):
        return "\n".join(line for pane in self.app.query(Pane) if pane.display for line in self.lines(pane))

    async def press(self, *keys):
        for key in keys:
            await self.app.on_event(events.Key(key, key if len(key) == 1 else None))
            await asyncio.sleep(0.01)
        await self.pilot.pause(0.01)

    async def paste(self, text):
        await self.app.on_event(events.Paste(text))

    async def send(self, text):
        await self.paste(text)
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
            (line.index(text), y) for y, line in enumerate(self.lines(self.app.transcript)) if text in line
        )


@pytest.fixture
def open_app(launch, home, folder):
    @asynccontextmanager
    async def start(opening=None, size=(80, 24), **flags):
        runtime, paths = await launch(**flags), Paths.under(home)
        preferences = Preferences.load(load_settings(paths.settings), paths.themes, Memory(paths))
        app = TetherApp(runtime, await runtime.call(opening or New(take_draft=True)), preferences, folder)
        async with app.run_test(size=size) as pilot:
            await eventually(lambda: app.session.state.id)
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
