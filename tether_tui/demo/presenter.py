"""Sets a demo up, and narrates it."""

import asyncio
import tempfile
import time
from collections.abc import Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from pathlib import Path

from tether_tui.core.conversation import ConversationState, Prompt
from tether_tui.core.inspection import Report
from tether_tui.core.protocol import Inspect, Runtime, Send
from tether_tui.core.request import Options
from tether_tui.core.text import quantity
from tether_tui.demo.server import Behaviour, DemoServer
from tether_tui.render.rows import Span
from tether_tui.runtime import Launch, LocalRuntime
from tether_tui.ui.actions import ACTIONS
from tether_tui.ui.actions.inspecting import open_inspector
from tether_tui.ui.chat import ChatScreen
from tether_tui.ui.inspector.guide import Narration

_LOOK_SECONDS = 0.1
_PAUSE_AGAIN = "The screen has caught up, and nothing was lost. Press **{pause}** to pause it again."


@dataclass(frozen=True)
class Scene:
    """What a cue can look at to see whether it is over."""

    state: ConversationState
    report: Report
    server_blocked_for: float
    requests: int


@dataclass(frozen=True)
class Cue:
    text: str  # Markdown, in which {action} is that action's key
    until: Callable[[Scene], object] = lambda _: False
    offers: str = ""  # a prompt to put in the composer
    sends: str = ""  # or to send
    needs_pause: bool = False  # what it says is true only while the consumer is paused


@dataclass(frozen=True)
class Demo:
    title: str
    summary: str
    behaviour: Behaviour
    cues: tuple[Cue, ...]
    inspects: bool = True
    files: dict[str, str] = field(default_factory=dict)


class Presenter:
    """It works in a temporary folder, reads no config, and saves nothing."""

    def __init__(self, demo: Demo) -> None:
        self._demo = demo
        self._server = DemoServer(demo.behaviour)
        self._stack = AsyncExitStack()

    async def __aenter__(self) -> Runtime:
        folder = Path(self._stack.enter_context(tempfile.TemporaryDirectory(prefix="tether-demo-")))
        for name, text in self._demo.files.items():
            (folder / name).write_text(text)
        self._stack.callback(self._server.stop)
        url = await self._server.start()
        launch = Launch(
            folder / "home",
            url,
            options=Options("demo"),
            save=False,
            folder=folder,
            environ={"PATH": "/usr/bin:/bin"},
        )
        return await self._stack.enter_async_context(LocalRuntime(launch))

    async def __aexit__(self, *_: object) -> None:
        await self._stack.aclose()

    async def guide(self, chat: ChatScreen) -> None:
        demo = self._demo
        keys = {name: chat.keymap.key_of(name).title() for name in ACTIONS}
        if demo.inspects:
            open_inspector(chat)

        def narrate(text: str, progress: str) -> None:
            meter = self._meter() if demo.inspects else None
            chat.guide.narration = Narration(demo.title, progress, text.format(**keys), meter)

        for number, cue in enumerate(demo.cues, 1):
            progress = f"{number} of {len(demo.cues)}"
            narrate(cue.text, progress)
            if cue.sends:
                await chat.session.call(Send(chat.session.id, cue.sends))
            if cue.offers and not chat.draft.text:
                chat.draft.put_back(Prompt(cue.offers))
            while True:
                scene = await self._next_scene(chat)
                is_astray = cue.needs_pause and not scene.report.pace.paused
                narrate(_PAUSE_AGAIN if is_astray else cue.text, progress)
                if not is_astray and cue.until(scene):
                    break

    async def _next_scene(self, chat: ChatScreen) -> Scene:
        await asyncio.sleep(_LOOK_SECONDS)
        report = await chat.session.call(Inspect(chat.session.id))
        requests = len(self._server.responses)
        return Scene(chat.state, report, server_blocked_for=self._blocked_for, requests=requests)

    @property
    def _blocked_for(self) -> float:
        match self._server.responses:
            case [*_, latest] if latest.blocked_since and not latest.ending:
                return time.monotonic() - latest.blocked_since
        return 0

    def _meter(self) -> Span:
        if not self._server.responses:
            return "Server: waiting for a request", "muted"
        response = self._server.responses[-1]
        sent = f"Server: {quantity(response.sent, 'B')} sent"
        if self._blocked_for > 0.2:
            return f"{sent} · its write has been BLOCKED for {self._blocked_for:.1f} s", "warning strong"
        return f"{sent} · {response.ending or 'connection open'}", "muted" if response.ending else "success"
