"""What the parts of a turn share."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

from msgspec import Struct

from tether_tui.agent.approval import Approvals
from tether_tui.agent.briefer import Briefer
from tether_tui.agent.folder import FolderGuard
from tether_tui.config.settings import Settings
from tether_tui.core.cancellation import Cancellation
from tether_tui.core.conversation import Prompt
from tether_tui.core.events import Event
from tether_tui.core.inspection import Trace
from tether_tui.core.messages import Branch, Message, new_id
from tether_tui.core.questions import Ask
from tether_tui.core.request import Options, Refusals
from tether_tui.core.updates import Stopwatch
from tether_tui.llm.catalog import Catalog
from tether_tui.llm.client import Client
from tether_tui.sessions.database import Database
from tether_tui.sessions.journal import Journal
from tether_tui.tools.toolbox import Toolbox
lazy from tether_tui.llm.recorder import Recorder


class Sink(Protocol):
    """Where agent events go. Waiting for `room` is how backpressure reaches the server."""

    @property
    def is_backed_up(self) -> bool: ...

    @property
    def put(self) -> Callable[[Event], None]: ...

    async def room(self) -> None: ...


class Services(Struct, frozen=True):
    """What every conversation of a runtime shares."""

    settings: Settings
    catalog: Catalog
    toolbox: Toolbox
    briefer: Briefer
    recorder: Recorder | None = None


class Inbox:
    """Steering messages, which wait for the turn's next step."""

    def __init__(self, on_change: Callable[[], None]) -> None:
        self.prompts: tuple[Prompt, ...] = ()
        self._on_change = on_change

    def __bool__(self) -> bool:
        return bool(self.prompts)

    def put(self, prompt: Prompt) -> None:
        self.prompts += (prompt,)
        self._on_change()

    def take(self) -> tuple[Prompt, ...]:
        taken, self.prompts = self.prompts, ()
        if taken:
            self._on_change()
        return taken


@dataclass
class Turn:
    """One run's work, from a message of the user's to the model's last word on it."""

    id: str
    conversation: str
    model: str
    options: Options
    services: Services
    sink: Sink
    database: Database
    journal: Journal
    approvals: Approvals
    folder_guard: FolderGuard
    ask: Ask
    inbox: Inbox
    trace: Trace
    cancellation: Cancellation
    refused: Refusals
    path: list[Message]  # grows as the turn goes on
    column: int | None = None  # its place in a comparison
    compared: tuple[str, ...] = ()  # the labels of all the columns
    branch: Branch | None = None  # of the first reply, if the turn makes a new branch with it
    first_id: str | None = None  # for the first message that it adds, if that is settled already
    stopwatch: Stopwatch | None = field(
        default_factory=Stopwatch
    )  # the first reply's, running since the send

    @property
    def head(self) -> str | None:
        return self.path[-1].id if self.path else None

    def next_id(self) -> str:
        """The id for a message that is being added."""
        message_id, self.first_id = self.first_id or new_id(), None
        return message_id

    async def client(self) -> Client:
        with self.cancellation.scope("guard"):
            client = await self.services.catalog.client(self.model, self.trace, self.conversation)
        return self.services.recorder(client) if self.services.recorder else client
