"""The conversation that the line chat has open."""

import asyncio
from collections.abc import Awaitable
from contextlib import aclosing, suppress

from msgspec.structs import replace

from tether_tui.cli.invocation import Invocation
from tether_tui.cli.linechat.views import LineView, say_attached
from tether_tui.cli.turns import OneAfterAnother
from tether_tui.core import events
from tether_tui.core.conversation import ConversationState, Prompt
from tether_tui.core.errors import TetherError
from tether_tui.core.messages import Attachment
from tether_tui.core.protocol import Configure, Runtime
from tether_tui.core.request import Options
from tether_tui.state.store import Store

_RECALLED_MESSAGES = 10


class LineSession:
    """A task takes every envelope at once, so neither a prompt nor the terminal ever holds up a reply."""

    def __init__(self, runtime: Runtime, invocation: Invocation, view: LineView) -> None:
        self.runtime = runtime
        self.invocation = invocation
        self.view = view
        self.draft = Prompt("")  # that came with the conversation which was opened last
        self.attachments: tuple[Attachment, ...] = ()  # until a message takes them
        self.is_leaving = False
        self.choices: dict[str, dict[str, str]] = {}  # by command: what it takes, with descriptions
        self._store = Store()
        self._inbox: asyncio.Queue[events.Envelope | TetherError] = asyncio.Queue()
        self._listener: asyncio.Task[None] | None = None
        self._errands: set[asyncio.Task[None]] = set()
        self._order = OneAfterAnother()
        self._shown: dict[str, int] = {}  # for each open message, how much of its text has been shown
        self._has_gap = False

    @property
    def state(self) -> ConversationState:
        return self._store.state

    @property
    def has_news(self) -> bool:
        return not self._inbox.empty()

    async def open(self, conversation: str) -> None:
        """Its state is up to date on return, even if it was open already."""
        await self.close()
        self._inbox = asyncio.Queue()
        self._listener = asyncio.create_task(self._listen(conversation))
        await self.show_next()

    async def close(self) -> None:
        if self._listener:
            self._listener.cancel()
            await asyncio.wait([self._listener])

    async def configure(self, options: Options) -> None:
        await self.runtime.call(Configure(self.state.id, options))
        await self.open(self.state.id)

    def attach(self, attachments: tuple[Attachment, ...]) -> None:
        if attachments:
            self.attachments = tuple(dict.fromkeys([*self.attachments, *attachments]))
            say_attached(
                self.view, self.attachments, "Attached to your next message: {}. /detach undoes that."
            )

    def in_background(self, work: Awaitable[object]) -> None:
        """For work that the chat can do without, so a failure is not shown."""

        async def run() -> None:
            with suppress(TetherError):
                await work

        self._errands.add(task := asyncio.create_task(run()))
        task.add_done_callback(self._errands.discard)

    def recall(self) -> None:
        for message in self.state.messages[-_RECALLED_MESSAGES:]:
            self.view.show_message(message)
        for run in self.state.runs:
            if run.messages:
                self.view.say(f"Answer from {run.label}:", "heading")
            for message in run.messages[-_RECALLED_MESSAGES:]:
                self.view.show_message(message)

    async def show_next(self) -> events.Event:
        if isinstance(envelope := await self._inbox.get(), TetherError):
            self.is_leaving = True  # nothing more will come
            raise envelope
        self._store.apply(envelope)
        for whole in self._without_holes(envelope):
            for released in self._order.release(whole):
                self.view.show(released)
        return envelope.data

    def _without_holes(self, envelope: events.Envelope) -> list[events.Envelope]:
        """What is printed cannot be mended. So once a delta is missed, the rest waits for the whole text."""
        match event := envelope.data:
            case events.Gap() | events.ConversationReset():
                self._has_gap = self.state.is_busy
            case events.TextDelta(message, content):
                if self._has_gap:
                    return []
                self._shown[message] = self._shown.get(message, 0) + len(content)
            case events.MessageCompleted(message, text):
                if rest := text[self._shown.pop(message, 0) :]:
                    delta = events.Envelope.around(events.TextDelta(message, rest), None)
                    return [replace(delta, run=envelope.run), envelope]
        if isinstance(event, events.TurnCompleted):
            self._has_gap = False
        return [envelope]

    async def _listen(self, conversation: str) -> None:
        try:
            async with aclosing(self.runtime.subscribe(conversation)) as envelopes:
                async for envelope in envelopes:
                    self._inbox.put_nowait(envelope)
            raise TetherError("storage", "The conversation was deleted.")
        except TetherError as error:
            self._inbox.put_nowait(error)
