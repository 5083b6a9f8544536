"""What the parts of a turn share."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

from tether_tui.config.settings import Settings
from tether_tui.core.cancellation import Cancellation
from tether_tui.core.errors import Feature
from tether_tui.core.events import Event
from tether_tui.core.inspection import Trace
from tether_tui.core.messages import Branch, Message, ToolResult
from tether_tui.core.request import Options
from tether_tui.llm.catalog import Catalog
from tether_tui.llm.client import Client, Middleware
from tether_tui.sessions.journal import Journal
from tether_tui.tools.approval import Approvals
from tether_tui.tools.toolbox import Toolbox


class Sink(Protocol):
    """Where agent events go. Waiting for `room` is how backpressure reaches the server."""

    is_backed_up: bool

    @property
    def put(self) -> Callable[[Event], None]: ...

    async def room(self) -> None: ...


@dataclass(frozen=True)
class Services:
    """What every conversation of a runtime shares."""

    settings: Settings
    catalog: Catalog
    toolbox: Toolbox
    middleware: list[Middleware] = field(default_factory=list)
    on_result: Callable[[str, ToolResult], None] | None = None


@dataclass
class Turn:
    id: str
    model: str
    options: Options
    services: Services
    sink: Sink
    journal: Journal
    approvals: Approvals
    trace: Trace
    cancellation: Cancellation
    refused: set[Feature]  # what the server has refused in this conversation, with these options
    branch: Branch | None = None  # of the first reply, if the turn makes a new branch with it
    path: list[Message] = field(default_factory=list)  # grows as the turn goes on

    @property
    def head(self) -> str | None:
        return self.path[-1].id if self.path else None

    async def client(self) -> Client:
        with self.cancellation.scope("guard"):
            client = await self.services.catalog.client(self.model, self.trace)
        for wrap in self.services.middleware:
            client = wrap(client)
        return client
