"""Agent events: what happens in a conversation, live. Once numbered, each travels in an envelope."""

from typing import Any, ClassVar, Literal, final, get_args

import msgspec
from msgspec import UNSET, Struct, UnsetType

from tether_tui.core.conversation import ConversationState, TurnReason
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
from tether_tui.core.questions import Approval, Form
from tether_tui.core.request import Options

Topic = Literal["text", "thinking", "tool", "citation", "structured", "status"]
Address = tuple[str, Topic]  # an envelope's `type` and `channel`


class PartOfMessage(Struct, frozen=True, kw_only=True):
    """An event that names its message only in a comparison, where several arrive at once."""

    message_id: str | UnsetType = UNSET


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
    steering: tuple[str, ...] = ()
    folder: str = ""


class TurnStarted(Struct, frozen=True):
    address: ClassVar[Address] = ("turn.started", "status")
    conversation: str
    prompt: str
    message: Message | None = None  # None when the turn adds no message of the user's


class RunStarted(Struct, frozen=True):
    """One column of a comparison has started work."""

    address: ClassVar[Address] = ("run.started", "status")
    label: str
    model: str
    message: Message | None = None  # the user's message, if it is on this run's branch alone


class MessageAdded(Struct, frozen=True):
    """A steering message has joined the running turn."""

    address: ClassVar[Address] = ("message.added", "status")
    message: Message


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


class CitationAdded(PartOfMessage, frozen=True):
    address: ClassVar[Address] = ("citation.added", "citation")
    url: str | None
    title: str


class StructuredUpdated(PartOfMessage, frozen=True):
    address: ClassVar[Address] = ("structured.updated", "structured")
    value: Any


class ToolCallStarted(PartOfMessage, frozen=True):
    address: ClassVar[Address] = ("tool_call.started", "tool")
    id: str
    name: str


@final
class ToolCallDelta(PartOfMessage, frozen=True):
    """A fragment of a call's arguments."""

    address: ClassVar[Address] = ("tool_call.delta", "tool")
    id: str
    content: str


class ToolCallFinished(PartOfMessage, frozen=True, omit_defaults=True):
    """The arguments are complete. Nothing has run yet."""

    address: ClassVar[Address] = ("tool_call.finished", "tool")
    id: str
    name: str
    arguments: dict[str, Any]
    fault: str = ""  # why the arguments that arrived could not be read


class ApprovalRequested(Approval, frozen=True):
    address: ClassVar[Address] = ("approval.requested", "tool")


class ToolCallRunning(PartOfMessage, frozen=True):
    address: ClassVar[Address] = ("tool_call.running", "tool")
    id: str


class ToolCallProgress(PartOfMessage, frozen=True):
    """The end of what a running tool has printed so far."""

    address: ClassVar[Address] = ("tool_call.progress", "tool")
    id: str
    output: str


class ToolCallResult(PartOfMessage, frozen=True):
    address: ClassVar[Address] = ("tool_call.result", "tool")
    id: str
    content: str
    outcome: CallOutcome
    seconds: float = 0
    summary: str = ""
    changes: tuple[FileChange, ...] = ()


class ProviderToolUpdated(PartOfMessage, frozen=True):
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
    data: str | None = None  # JSON that was checked against a schema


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


class QuestionAsked(Struct, frozen=True):
    address: ClassVar[Address] = ("question.asked", "status")
    question: Form


class QuestionClosed(Struct, frozen=True):
    """It was answered, or withdrawn."""

    address: ClassVar[Address] = ("question.closed", "status")
    id: str


class ModelLoading(Struct, frozen=True):
    address: ClassVar[Address] = ("model.loading", "status")
    is_loading: bool


class ConnectionChanged(Struct, frozen=True):
    """No server sends this. A viewer adds it when it has lost its server, or found it again."""

    address: ClassVar[Address] = ("connection.changed", "status")
    is_connected: bool


class Gap(Struct, frozen=True):
    """The `drop` policy left out this many envelopes, up to and including this one's `seq`."""

    address: ClassVar[Address] = ("stream.gap", "status")
    dropped: int


class RunCompleted(Struct, frozen=True):
    address: ClassVar[Address] = ("run.completed", "status")
    reason: TurnReason
    error: Failure | None = None


class TurnCompleted(Struct, frozen=True):
    address: ClassVar[Address] = ("turn.completed", "status")
    reason: TurnReason
    error: Failure | None = None


Delta = TextDelta | ThinkingDelta | ToolCallDelta
ConversationEvent = (
    ConversationReset | HistoryPage | ConversationChanged | TurnStarted | QuestionAsked | QuestionClosed
    | ModelLoading | ConnectionChanged | Gap | TurnCompleted
)  # fmt: skip
RunEvent = (
    RunStarted | MessageAdded | RequestStarted | RequestRetrying | MessageStarted | Delta | ThinkingFinished
    | CitationAdded | StructuredUpdated | ToolCallStarted | ToolCallFinished | ApprovalRequested
    | ToolCallRunning | ToolCallProgress | ToolCallResult | ProviderToolUpdated | MessageCompleted
    | CompactionProgress | CompactionFinished | Notice | RunCompleted
)  # fmt: skip
Event = ConversationEvent | RunEvent
EVENT_TYPES: dict[tuple[str, str], type[Event]] = {event.address: event for event in get_args(Event)}


class Envelope(Struct, frozen=True, omit_defaults=True):
    seq: int | None  # None for a `history.page`, which answers one viewer
    type: str
    channel: Topic
    data: Event
    run: str | None = None  # the column of a comparison that it belongs to

    @classmethod
    def around(cls, event: Event, seq: int | None, run: str | None = None) -> Envelope:
        return cls(seq, event.address[0], event.address[1], event, run)

    @classmethod
    def from_json(cls, text: str | bytes) -> Envelope:
        outer = msgspec.json.decode(text, type=_UnopenedEnvelope)
        event = msgspec.json.decode(outer.data, type=EVENT_TYPES[outer.type, outer.channel])
        return cls.around(event, outer.seq, outer.run)


class _UnopenedEnvelope(Struct):
    seq: int | None
    type: str
    channel: str
    data: msgspec.Raw
    run: str | None = None
