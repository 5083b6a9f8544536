"""Snapshot tests of the interface: any screen is a function of a replay script, or of a list of events."""

import asyncio
import tempfile
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import aclosing
from math import inf
from pathlib import Path
from typing import Any, cast, get_origin

from msgspec.structs import replace
from textual.pilot import Pilot

from tether_tui.config.memory import Memory
from tether_tui.config.paths import Paths
from tether_tui.config.settings import Settings
from tether_tui.core.conversation import ConversationState, Prompt
from tether_tui.core.events import (
    ConversationChanged,
    ConversationReset,
    Envelope,
    Event,
    TextDelta,
    ThinkingDelta,
    ToolCallResult,
    ToolCallRunning,
)
from tether_tui.core.protocol import (
    Command,
    OpenedConversation,
    Runtime,
    answer_type,
)
from tether_tui.core.request import Options
from tether_tui.runtime import Launch, LocalRuntime
from tether_tui.state.store import Store
from tether_tui.ui.app import TetherApp
from tether_tui.ui.preferences import Preferences

Moment = Callable[[ConversationState], object]

_POLL_SECONDS = 0.01
_ENDLESS_WORK = ("agent", "draft", "keys", "inspector", "watch")  # groups of workers


def app_playing(
    script: str | Path, prompt: str = "", *, theme: str = "dark", until: Moment | None = None
) -> TetherApp:
    """The real app and pipeline, playing a recording at full speed. It reads no config and saves nothing.

    With `until`, the screen stands still at the first state for which that is true.
    """
    folder = tempfile.TemporaryDirectory(prefix="tether-test-")
    home = Path(folder.name)
    local = LocalRuntime(Launch(home, replies=str(script), speed=inf, save=False, folder=home, environ={}))

    class Playing(TetherApp):
        async def on_unmount(self) -> None:
            await local.__aexit__()
            folder.cleanup()

    return Playing(_Playback(local, until), None, _preferences(theme), home, Prompt(prompt), clock=lambda: 0)


def thinking(words: str = "") -> Moment:
    """The moment at which the model's thinking has begun, and has reached `words`."""
    return lambda state: (reply := state.streaming) and reply.thinking and words in reply.thinking


def saying(words: str) -> Moment:
    """The moment at which the answer has reached `words`."""
    return lambda state: state.streaming and words in state.streaming.text


def running(tool: str) -> Moment:
    """The moment at which a call of `tool` starts to run."""
    return lambda state: any(
        (call.name, call.phase) == (tool, "running") for message in state.recent(1) for call in message.calls
    )


def app_showing(
    events: Sequence[Event | Envelope], *, theme: str = "dark", answers: dict[type, Any] | None = None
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
        quiet_looks = quiet_looks + 1 if _is_quiet(app) else 0
    playback = app.chat.session.runtime
    if isinstance(playback, _Playback) and playback.until and not playback.is_held:
        raise AssertionError("The recording came to its end, or to a question, before the moment in `until`.")


def _is_quiet(app: TetherApp) -> bool:
    chat, runtime = app.chat, app.chat.session.runtime
    is_playing = isinstance(runtime, _Playback) and runtime.is_moving(chat.state)
    working = [one for one in app.workers if one.group not in _ENDLESS_WORK and not one.is_finished]
    waiting_for_the_user = 1 if chat.panel else 0
    is_acting = len(working) > waiting_for_the_user or chat.frames.is_pending or not app.type_ahead.is_idle
    return bool(chat.state.id) and not is_playing and not is_acting


def _preferences(theme: str) -> Preferences:
    nowhere = Paths.under(Path(tempfile.gettempdir(), "tether-has-no-home-here"))
    return Preferences.load(Settings(), nowhere.themes, Memory(nowhere, writes=False), theme)


class _Playback:
    """A runtime whose envelopes end at a chosen moment."""

    def __init__(self, runtime: LocalRuntime, until: Moment | None) -> None:
        self.call = runtime.call
        self.until = until
        self.is_held = False
        self._runtime = runtime

    def is_moving(self, state: ConversationState) -> bool:
        return (self._runtime.is_playing or state.is_busy) and not (self.is_held or state.approvals)

    async def subscribe(self, conversation: str) -> AsyncGenerator[Envelope]:
        store = Store()
        async with aclosing(self._runtime.subscribe(conversation)) as envelopes:
            async for original in envelopes:
                whole = _without_folder(original)
                for envelope in _every_moment_in(whole) if self.until else [whole]:
                    yield envelope
                    store.apply(envelope)
                    if self.until and self.until(store.state):
                        self.is_held = True
                        await asyncio.Event().wait()


def _without_folder(envelope: Envelope) -> Envelope:
    """The temporary folder has another name each time, and the header would show it."""
    if isinstance(event := envelope.data, ConversationReset | ConversationChanged):
        return replace(envelope, data=replace(event, folder=""))
    return envelope


def _every_moment_in(envelope: Envelope) -> list[Envelope]:
    """Deltas are merged by timing, which a moment must not depend on, and a recorded call is never run."""
    events: list[Event]
    match event := envelope.data:
        case TextDelta() | ThinkingDelta():
            events = [replace(event, content=character) for character in event.content]
        case ToolCallResult(id=call, outcome="ok" | "error"):
            events = [ToolCallRunning(call), event]
        case _:
            events = [event]
    return [Envelope.around(one, envelope.seq, envelope.run) for one in events]


class _Canned:
    def __init__(self, events: Sequence[Event | Envelope], answers: dict[type, Any]) -> None:
        self._events = [ConversationReset("shown", options=Options("replay/events")), *events]
        self._answers = answers

    async def call[Answer](self, command: Command[Answer]) -> Answer:
        """A query for a list that the test has not given finds it empty."""
        collection = get_origin(answer_type(type(command)))
        return cast(Answer, self._answers.get(type(command), collection and collection()))

    async def subscribe(self, conversation: str) -> AsyncGenerator[Envelope]:
        for seq, event in enumerate(self._events):
            yield event if isinstance(event, Envelope) else Envelope.around(event, seq)
        await asyncio.Event().wait()
