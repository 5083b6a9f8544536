"""Sets a demo up, and narrates it."""

import asyncio
import tempfile
import time
from collections.abc import Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from pathlib import Path

from tether_tui.core.conversation import ConversationState
from tether_tui.core.inspection import Report
from tether_tui.core.protocol import Inspect, Runtime, Send
from tether_tui.core.request import Options
from tether_tui.core.text import quantity
from tether_tui.demo.server import Behaviour, DemoServer
from tether_tui.render.rows import Span
from tether_tui.runtime import Launch, LocalRuntime
from tether_tui.ui.actions import ACTIONS
from tether_tui.ui.app import TetherApp

_LOOK_SECONDS = 0.1
_PAUSE_AGAIN = "The screen has caught up, and nothing was lost. Press **{pause}** to pause it again."


@dataclass(frozen=True)
class Scene:
    """What a step can look at to see whether it is over."""

    state: ConversationState
    report: Report
    server_blocked_for: float
    requests: int


@dataclass(frozen=True)
class Step:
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
    steps: tuple[Step, ...]
    inspects: bool = True
    files: dict[str, str] = field(default_factory=dict)


class Stage:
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

    async def guide(self, app: TetherApp) -> None:
        pane, steps = app.guide, self._demo.steps
        keys = {name: app.preferences.keymap.key_of(name).title() for name in ACTIONS}
        app.inspector.set_open(self._demo.inspects)
        pane.title = self._demo.title
        for number, step in enumerate(steps, 1):
            pane.step = f"{number} of {len(steps)}"
            pane.text = step.text.format(**keys)
            if step.sends:
                await app.session.call(Send(app.session.id, step.sends))
            if step.offers and not app.draft.editor.text:
                app.draft.editor.set(step.offers)
            app.invalidate()
            while True:
                scene = await self._next_scene(app)
                is_astray = step.needs_pause and not scene.report.pace.paused
                pane.text = (_PAUSE_AGAIN if is_astray else step.text).format(**keys)
                if not is_astray and step.until(scene):
                    break

    async def _next_scene(self, app: TetherApp) -> Scene:
        await asyncio.sleep(_LOOK_SECONDS)
        report = await app.session.call(Inspect(app.session.id))
        app.guide.meter = self._meter() if self._demo.inspects else None
        app.guide.invalidate()
        requests = len(self._server.responses)
        return Scene(app.session.state, report, server_blocked_for=self._blocked_for, requests=requests)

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
