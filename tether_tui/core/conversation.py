"""The state of one conversation: all that a screen needs in order to draw it."""

from typing import Any, Literal

from msgspec import Struct

from tether_tui.core.errors import Failure
from tether_tui.core.messages import UNFINISHED, Attachment, FinishReason, Message
from tether_tui.core.request import Options

PAGE_SIZE = 50

TurnReason = FinishReason | Literal["step_limit"]


class Activity(Struct, frozen=True, omit_defaults=True):
    """What a running turn is waiting for."""

    kind: Literal[
        "starting", "connecting", "waiting", "thinking", "streaming",
        "arguments", "approval", "tool", "retry", "compacting",
    ]  # fmt: skip
    detail: str = ""
    seconds: float = 0  # how long the wait will be, where that is known


class Approval(Struct, frozen=True):
    """Exactly what a tool call would do."""

    id: str
    name: str
    title: str
    preview: str
    form: Literal["command", "diff", "text"]
    covers: str | None  # what "for this conversation" would allow; None if that is not on offer
    prefix: str | None = None  # a wider grant that is on offer, such as "pytest *"
    path: str = ""  # of the file that a diff changes


class Prompt(Struct, frozen=True, omit_defaults=True):
    text: str
    attachments: tuple[Attachment, ...] = ()


class Outcome(Struct, frozen=True):
    reason: TurnReason
    error: Failure | None = None


class ConversationState(Struct, frozen=True):
    id: str = ""
    title: str = ""
    options: Options = Options()
    context_limit: int | None = None
    messages: tuple[Message, ...] = ()
    has_older: bool = False
    streaming: Message | None = None
    activity: Activity | None = None  # None between turns
    approvals: tuple[Approval, ...] = ()
    queue: tuple[str, ...] = ()
    data: Any = None  # the latest structured output, which may still be growing
    notices: tuple[str, ...] = ()
    outcome: Outcome | None = None
    cost: float = 0

    @property
    def is_busy(self) -> bool:
        return self.activity is not None

    @property
    def can_continue(self) -> bool:
        last = next((message for message in reversed(self.messages) if message.role != "summary"), None)
        if self.is_busy or last is None:
            return False
        return last.role != "assistant" or last.finish in (*UNFINISHED, "tool_calls")

    def recent(self, count: int = PAGE_SIZE) -> tuple[Message, ...]:
        """The latest messages, ending with the one that is still arriving."""
        return self.messages[-count:] + ((self.streaming,) if self.streaming else ())
