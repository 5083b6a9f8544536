"""The app's link to a runtime: the conversation on screen, and the worker that feeds the store."""

import asyncio
import time
from collections.abc import Callable
from contextlib import aclosing, suppress

from msgspec.structs import replace
from textual.dom import DOMNode
from textual.worker import Worker, WorkerCancelled

from tether_tui.core.conversation import PAGE_SIZE, ConversationState
from tether_tui.core.errors import failure_of
from tether_tui.core.events import ConnectionChanged, ConversationReset, Envelope, Notice
from tether_tui.core.protocol import Configure, History, Prepare, Runtime
from tether_tui.state.store import Store

_LARGE_PAGE = 1000
_PREPARE_SECONDS = 2


class Session:
    def __init__(self, runtime: Runtime, owner: DOMNode, on_envelope: Callable[[Envelope], None]) -> None:
        self.call = runtime.call
        self.store = Store()
        self.id = ""
        self.runtime = runtime
        self._owner = owner
        self._on_envelope = on_envelope
        self._worker: Worker[None] | None = None
        self._prepared_at = float("-inf")
        self._paging = asyncio.Lock()
        self._switching = asyncio.Lock()
        self._arrived = asyncio.Event()

    @property
    def state(self) -> ConversationState:
        return self.store.state

    async def show(self, conversation: str) -> None:
        """The conversation that was on screen goes on by itself."""
        async with self._switching:
            await self.close()
            self.id = conversation
            self._prepared_at = float("-inf")
            self._arrived.clear()
            self._worker = self._owner.run_worker(self._feed(conversation), "agent", group="agent")
            await self._arrived.wait()

    async def close(self) -> None:
        if worker := self._worker:
            self._worker = None
            worker.cancel()
            with suppress(WorkerCancelled):
                await worker.wait()  # the next subscriber can be the consumer only once this one has let go

    async def configure(self, **changes: object) -> None:
        await self.call(Configure(self.id, replace(self.state.options, **changes), only=tuple(changes)))
        await asyncio.sleep(0)  # lets the worker bring the change to the store

    def prepare(self) -> None:
        """Says that a message is on its way, so that the connection and the model can be made ready."""
        now = time.monotonic()
        if self.id and not self.state.is_busy and now - self._prepared_at > _PREPARE_SECONDS:
            self._prepared_at = now
            self._owner.run_worker(self.call(Prepare(self.id)), "prepare", "prepare", exit_on_error=False)

    async def until(self, condition: Callable[[ConversationState], object]) -> None:
        """Gives up after a moment, since the consumer may be paused."""
        with suppress(TimeoutError):
            async with asyncio.timeout(2):
                while not condition(self.state):
                    self._arrived.clear()
                    await self._arrived.wait()

    async def load_older(self) -> None:
        """Those who ask while a page is on its way share it."""
        oldest = self.state.messages[:1]
        async with self._paging:
            if self.state.messages[:1] == oldest:
                await self._load_page(PAGE_SIZE)

    async def load_everything(self) -> None:
        async with self._paging:
            while self.state.has_older:
                await self._load_page(_LARGE_PAGE)

    async def _load_page(self, limit: int) -> None:
        if self.state.has_older:
            page = await self.call(History(self.id, self.state.messages[0].id, limit))
            self._take(Envelope.around(page, None))

    async def _feed(self, conversation: str) -> None:
        try:
            async with aclosing(self.runtime.subscribe(conversation)) as envelopes:
                async for envelope in envelopes:
                    self._take(envelope)
        except Exception as error:
            if self.state.id != conversation:
                self._take(Envelope.around(ConversationReset(conversation), None))
            self._take(Envelope.around(ConnectionChanged(False), None))
            self._take(Envelope.around(Notice(f"No longer connected: {failure_of(error)}"), None))

    def _take(self, envelope: Envelope) -> None:
        self.store.apply(envelope)
        self._arrived.set()
        self._on_envelope(envelope)
