"""Sets a demo up, and narrates it."""

import asyncio
import tempfile
from collections.abc import Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from pathlib import Path

from tether_tui.core.conversation import ConversationState, Prompt
from tether_tui.core.inspection import Report
from tether_tui.core.protocol import Compare, Inspect, Runtime, Send
from tether_tui.core.request import Options
from tether_tui.core.text import quantity
from tether_tui.demo.server import Behaviour, DemoServer, Response
from tether_tui.render.rows import Span
from tether_tui.runtime import Launch, LocalRuntime
from tether_tui.ui.actions import ACTIONS
from tether_tui.ui.actions.inspecting import open_inspector
from tether_tui.ui.chat import ChatScreen
from tether_tui.ui.inspector.guide import Narration

_MODEL = "demo"
_LOOK_SECONDS = 0.1
_PAUSE_AGAIN = "The screen has caught up, and nothing was lost. Press **{pause}** to pause it again."


@dataclass(frozen=True)
class Situation:
    """What a cue can look at to see whether it is over."""

    state: ConversationState
    report: Report
    responses: tuple[Response, ...]  # of the server, oldest first

    @property
    def requests(self) -> int:
        return len(self.responses)

    @property
    def server_blocked_for(self) -> float:
        return max((response.blocked_seconds for response in self.responses), default=0)


@dataclass(frozen=True)
class Cue:
    text: str  # Markdown, in which {action} is that action's key
    until: Callable[[Situation], object] = lambda _: False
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
    compares: tuple[str, ...] = ()  # models, which the server tells apart by `Response.model`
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
            options=Options(_MODEL),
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
        if demo.compares:  # the columns need the inspector's room
            await chat.session.call(Compare(chat.session.id, demo.compares))
        elif demo.inspects:
            open_inspector(chat)

        def narrate(text: str, progress: str) -> None:
            chat.guide.narration = Narration(demo.title, progress, text.format(**keys), self._meters())

        for number, cue in enumerate(demo.cues, 1):
            progress = f"{number} of {len(demo.cues)}"
            narrate(cue.text, progress)
            if cue.sends:
                await chat.session.call(Send(chat.session.id, cue.sends))
            if cue.offers and not chat.draft.text:
                chat.draft.put_back(Prompt(cue.offers))
            while True:
                situation = await self._next_situation(chat)
                is_astray = cue.needs_pause and not situation.report.pace.paused
                narrate(_PAUSE_AGAIN if is_astray else cue.text, progress)
                if not is_astray and cue.until(situation):
                    break

    async def _next_situation(self, chat: ChatScreen) -> Situation:
        await asyncio.sleep(_LOOK_SECONDS)
        report = await chat.session.call(Inspect(chat.session.id, chat.chosen_run))
        return Situation(chat.state, report, tuple(self._server.responses))

    def _meters(self) -> tuple[Span, ...]:
        """What the server sees of the latest request, or of each model's in a comparison."""
        if not self._demo.inspects:
            return ()
        latest = {response.model: response for response in self._server.responses}
        names = self._demo.compares or [_MODEL]
        return tuple(_meter(name if self._demo.compares else "Server", latest.get(name)) for name in names)


def _meter(name: str, response: Response | None) -> Span:
    if response is None:
        return f"{name}: waiting for a request", "muted"
    sent = f"{name}: {quantity(response.sent, 'B')} sent"
    if response.blocked_seconds > 0.2:
        return f"{sent} · its write has been BLOCKED for {response.blocked_seconds:.1f} s", "warning strong"
    return f"{sent} · {response.ending or 'connection open'}", "muted" if response.ending else "success"
