"""Agent events: what happens in a conversation, live. Once numbered, each travels in an envelope."""

from typing import Any, ClassVar, Literal, final, get_args

import msgspec
from msgspec import Struct

from tether_tui.core.conversation import Approval, ConversationState, TurnReason
from tether_tui.core.errors import Failure
from tether_tui.core.messages import (
    Branch,
    CallOutcome,
    FileChange,
    FinishReason,
    Message,
    Timing,
    ToolCall,
    Usage,
)
from tether_tui.core.request import Options

Topic = Literal["text", "thinking", "tool", "citation", "structured", "status"]
Address = tuple[str, Topic]  # an envelope's `type` and `channel`


class ConversationReset(ConversationState, frozen=True):
    """Replaces all that the viewer knows."""

    address: ClassVar[Address] = ("conversation.reset", "status")


class HistoryPage(Struct, frozen=True):
    address: ClassVar[Address] = ("history.page", "status")
    before: str
    messages: tuple[Message, ...]
    has_older: bool


class ConversationChanged(Struct, frozen=True):
    address: ClassVar[Address] = ("conversation.changed", "status")
    title: str
    options: Options
    context_limit: int | None
    queue: tuple[str, ...]


class TurnStarted(Struct, frozen=True):
    address: ClassVar[Address] = ("turn.started", "status")
    conversation: str
    prompt: str
    message: Message | None = None  # None when the turn adds no message of the user's


class RequestStarted(Struct, frozen=True):
    address: ClassVar[Address] = ("request.started", "status")
    model: str


class RequestRetrying(Struct, frozen=True):
    address: ClassVar[Address] = ("request.retrying", "status")
    attempt: int
    delay: float
    error: Failure


class MessageStarted(Struct, frozen=True):
    address: ClassVar[Address] = ("message.started", "status")
    message_id: str
    parent: str | None
    model: str
    branch: Branch | None = None


class TextDelta(Struct, frozen=True):
    address: ClassVar[Address] = ("message.delta", "text")
    message_id: str
    content: str


class ThinkingDelta(Struct, frozen=True):
    address: ClassVar[Address] = ("message.delta", "thinking")
    message_id: str
    content: str


class ThinkingFinished(Struct, frozen=True):
    address: ClassVar[Address] = ("thinking.finished", "thinking")
    message_id: str
    seconds: float


class CitationAdded(Struct, frozen=True):
    address: ClassVar[Address] = ("citation.added", "citation")
    url: str | None
    title: str


class StructuredUpdated(Struct, frozen=True):
    address: ClassVar[Address] = ("structured.updated", "structured")
    value: Any


class ToolCallStarted(Struct, frozen=True):
    address: ClassVar[Address] = ("tool_call.started", "tool")
    id: str
    name: str


@final
class ToolCallDelta(Struct, frozen=True):
    """A fragment of a call's arguments."""

    address: ClassVar[Address] = ("tool_call.delta", "tool")
    id: str
    content: str


class ToolCallFinished(Struct, frozen=True):
    """The arguments are complete. Nothing has run yet."""

    address: ClassVar[Address] = ("tool_call.finished", "tool")
    id: str
    name: str
    arguments: dict[str, Any]


class ApprovalRequested(Approval, frozen=True):
    address: ClassVar[Address] = ("approval.requested", "tool")


class ToolCallRunning(Struct, frozen=True):
    address: ClassVar[Address] = ("tool_call.running", "tool")
    id: str


class ToolCallProgress(Struct, frozen=True):
    """The end of what a running tool has printed so far."""

    address: ClassVar[Address] = ("tool_call.progress", "tool")
    id: str
    output: str


class ToolCallResult(Struct, frozen=True):
    address: ClassVar[Address] = ("tool_call.result", "tool")
    id: str
    content: str
    outcome: CallOutcome
    seconds: float = 0
    summary: str = ""
    changes: tuple[FileChange, ...] = ()


class ProviderToolUpdated(Struct, frozen=True):
    address: ClassVar[Address] = ("provider_tool.updated", "tool")
    call: ToolCall


class MessageCompleted(Struct, frozen=True):
    address: ClassVar[Address] = ("message.completed", "text")
    message_id: str
    text: str
    thinking: str
    finish: FinishReason
    usage: Usage | None = None
    timing: Timing | None = None


class CompactionProgress(Struct, frozen=True):
    address: ClassVar[Address] = ("compaction.progress", "status")
    piece: int
    pieces: int


class CompactionFinished(Struct, frozen=True):
    address: ClassVar[Address] = ("compaction.finished", "status")
    message: Message


class Notice(Struct, frozen=True):
    address: ClassVar[Address] = ("notice", "status")
    text: str


class Gap(Struct, frozen=True):
    """The `drop` policy left out this many envelopes, up to and including this one's `seq`."""

    address: ClassVar[Address] = ("stream.gap", "status")
    dropped: int


class TurnCompleted(Struct, frozen=True):
    address: ClassVar[Address] = ("turn.completed", "status")
    reason: TurnReason
    error: Failure | None = None


Delta = TextDelta | ThinkingDelta | ToolCallDelta
Event = (
    ConversationReset | HistoryPage | ConversationChanged | TurnStarted | RequestStarted | RequestRetrying
    | MessageStarted | Delta | ThinkingFinished | CitationAdded | StructuredUpdated | ToolCallStarted
    | ToolCallFinished | ApprovalRequested | ToolCallRunning | ToolCallProgress | ToolCallResult
    | ProviderToolUpdated | MessageCompleted | CompactionProgress | CompactionFinished | Notice | Gap
    | TurnCompleted
)  # fmt: skip
EVENT_TYPES: dict[tuple[str, str], type[Event]] = {event.address: event for event in get_args(Event)}


class Envelope(Struct, frozen=True):
    seq: int | None  # None for a `history.page`, which answers one viewer
    type: str
    channel: Topic
    data: Event

    @classmethod
    def around(cls, event: Event, seq: int | None) -> "Envelope":
        return cls(seq, event.address[0], event.address[1], event)

    @classmethod
    def from_json(cls, text: str | bytes) -> "Envelope":
        outer = msgspec.json.decode(text, type=_UnopenedEnvelope)
        event = msgspec.json.decode(outer.data, type=EVENT_TYPES[outer.type, outer.channel])
        return cls.around(event, outer.seq)


class _UnopenedEnvelope(Struct):
    seq: int | None
    type: str
    channel: str
    data: msgspec.Raw
