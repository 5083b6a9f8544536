"""The real app on a real runtime, in this process, so that its event loop can be watched."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from textual import events

from tether_tui.config.memory import Memory
from tether_tui.config.settings import Settings
from tether_tui.core.protocol import New, Open, Runtime
from tether_tui.core.request import Options
from tether_tui.runtime import Launch, LocalRuntime
from tether_tui.ui.app import TetherApp
from tether_tui.ui.preferences import Preferences


class User:
    def __init__(self, app: TetherApp) -> None:
        self.app, self.chat = app, app.chat

    async def press(self, *keys: str) -> None:
        for key in keys:
            await self.app.on_event(events.Key(key, key if len(key) == 1 else None))

    async def until(self, condition: Callable[[], object]) -> None:
        """Waits until every key has been handled, the condition holds, and the result is drawn."""
        while not (self.app.type_ahead.is_idle and condition()):  # noqa: ASYNC110
            await asyncio.sleep(0.001)
        self.chat.draw()
        while self.chat.transcript.viewport.is_catching_up:  # noqa: ASYNC110
            await asyncio.sleep(0.001)

    async def ask(self, text: str = "go") -> None:
        before = self.chat.state.outcome
        await self.press(*text, "enter")
        await self.until(lambda: (outcome := self.chat.state.outcome) and outcome is not before)


@asynccontextmanager
async def app_on(runtime: Runtime, folder: Path, opening: New | Open | None = None) -> AsyncIterator[User]:
    paths = Launch(folder).paths
    preferences = Preferences.load(Settings(), paths.themes, Memory(paths, writes=False))
    app = TetherApp(runtime, await runtime.call(opening or New()), preferences, folder)
    async with app.run_test(size=(120, 40)):
        await app.chat.is_ready.wait()
        await asyncio.sleep(0.6)  # a person takes at least this long to start typing
        yield User(app)


def local_runtime(home: Path, origin: str, **flags: Any) -> LocalRuntime:
    flags.setdefault("options", Options("m"))
    return LocalRuntime(Launch(home, f"{origin}/v1", folder=home, environ={}, **flags))
