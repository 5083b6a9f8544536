"""Snapshot tests of the interface: any screen is a function of a replay script, or of a list of events."""

import asyncio
import tempfile
from collections.abc import AsyncGenerator, Sequence
from math import inf
from pathlib import Path
from typing import Any, cast

from textual.pilot import Pilot

from tether_tui.config.memory import Memory
from tether_tui.config.paths import Paths
from tether_tui.config.settings import Settings
from tether_tui.core.conversation import Prompt
from tether_tui.core.events import ConversationReset, Envelope, Event
from tether_tui.core.protocol import Answer, Command, ListPrompts, OpenedConversation, Runtime
from tether_tui.core.request import Options
from tether_tui.runtime import Launch, LocalRuntime
from tether_tui.ui.app import TetherApp
from tether_tui.ui.preferences import Preferences

_POLL_SECONDS = 0.01


def app_playing(script: str | Path, prompt: str = "", *, theme: str = "dark") -> TetherApp:
    """The real app and pipeline, playing a recording at full speed. It reads no config and saves nothing."""
    folder = tempfile.TemporaryDirectory(prefix="tether-test-")
    home = Path(folder.name)
    runtime = LocalRuntime(Launch(home, replies=str(script), speed=inf, save=False, folder=home, environ={}))

    class Playing(TetherApp):
        async def wind_up(self) -> None:
            await super().wind_up()
            await runtime.__aexit__()
            folder.cleanup()

    return Playing(runtime, None, _preferences(theme), home, Prompt(prompt), clock=lambda: 0)


def app_showing(
    events: Sequence[Event], *, theme: str = "dark", answers: dict[type, Any] | None = None
) -> TetherApp:
    """The app after `events`, with its clock stopped. `answers` has an answer for each type of query."""
    runtime: Runtime = _Canned(events, answers or {})
    return TetherApp(runtime, OpenedConversation("shown"), _preferences(theme), Path.cwd(), clock=lambda: 0)


async def settled(pilot: Pilot[Any]) -> None:
    """Waits until the app has drawn all that will happen by itself. It suits `run_before`."""
    app = cast(TetherApp, pilot.app)
    quiet_looks = 0
    while quiet_looks < 3:
        await pilot.pause(_POLL_SECONDS)
        state, runtime = app.session.state, app.session.runtime
        has_a_turn = isinstance(runtime, LocalRuntime) and (runtime.is_playing or state.is_busy)
        is_working = has_a_turn and not state.approvals
        actions = [worker for worker in app.workers if worker.group == "action" and not worker.is_finished]
        waiting_for_the_user = 1 if app.tray.sheet else 0
        is_acting = len(actions) > waiting_for_the_user or app.frames.is_pending
        quiet_looks = 0 if is_working or is_acting or not state.id else quiet_looks + 1


def _preferences(theme: str) -> Preferences:
    nowhere = Paths.under(Path(tempfile.gettempdir(), "tether-has-no-home-here"))
    return Preferences.load(Settings(), nowhere.themes, Memory(nowhere, writes=False), theme)


class _Canned:
    def __init__(self, events: Sequence[Event], answers: dict[type, Any]) -> None:
        self._events = [ConversationReset("shown", options=Options("replay/events")), *events]
        self._answers = {ListPrompts: ()} | answers

    async def call(self, command: Command[Answer]) -> Answer:
        return cast(Answer, self._answers.get(type(command)))

    async def subscribe(self, conversation: str) -> AsyncGenerator[Envelope]:
        for seq, event in enumerate(self._events):
            yield Envelope.around(event, seq)
        await asyncio.Event().wait()
