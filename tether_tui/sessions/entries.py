"""Session events: the durable record. This file decides what is kept."""

from typing import ClassVar, Literal

from msgspec import UNSET, Struct, UnsetType
from msgspec.structs import asdict

from tether_tui.core.conversation import Contender, TurnReason
from tether_tui.core.errors import Failure
from tether_tui.core.messages import Message, ToolResult


class TurnStart(Struct, frozen=True):
    type: ClassVar = "turn/start"
    turn: str


class ComparisonStart(Struct, frozen=True):
    """Says which branches of a prompt are the columns of a comparison."""

    type: ClassVar = "comparison/start"
    id: str
    prompt: str  # the id of the shared message; empty while the columns are waiting for it
    contenders: tuple[Contender, ...]
    varied: tuple[str, ...]  # the options that each contender has for itself; the rest are the conversation's

    @property
    def runs(self) -> tuple[str, ...]:
        return tuple(contender.id for contender in self.contenders)


class UserMessage(Message, frozen=True):
    type: ClassVar = "user/message"


class AssistantStart(Struct, frozen=True):
    type: ClassVar = "assistant/start"
    message_id: str
    turn: str
    parent: str | None
    model: str


class AssistantChunk(Struct, frozen=True):
    type: ClassVar = "assistant/chunk"
    message_id: str
    channel: Literal["text", "thinking"]
    content: str


class AssistantMessage(Message, frozen=True, kw_only=True):
    """The log fills in `source_event_seqs` as it writes this."""

    type: ClassVar = "assistant/message"
    source_event_seqs: tuple[int, ...]

    @classmethod
    def of(cls, message: Message) -> AssistantMessage:
        return cls(**asdict(message), source_event_seqs=())


class ToolResultEntry(Struct, frozen=True):
    type: ClassVar = "tool/result"
    message_id: str
    call_id: str
    result: ToolResult


class SummaryMessage(Message, frozen=True):
    type: ClassVar = "summary/message"


class TurnEnd(Struct, frozen=True):
    type: ClassVar = "turn/end"
    turn: str
    reason: TurnReason
    error: Failure | None = None
    model: str | UnsetType = UNSET  # recovery does not know it
    run: str | UnsetType = UNSET  # its column, in a comparison


Entry = (
    TurnStart | UserMessage | AssistantStart | AssistantChunk | AssistantMessage | ToolResultEntry
    | SummaryMessage | TurnEnd | ComparisonStart
)  # fmt: skip
ENTRY_TYPES: dict[str, type[Entry]] = {entry.type: entry for entry in Entry.__args__}


def message_of(entry: Entry) -> str | None:
    if isinstance(entry, Message):
        return entry.id
    return None if isinstance(entry, TurnStart | TurnEnd | ComparisonStart) else entry.message_id
