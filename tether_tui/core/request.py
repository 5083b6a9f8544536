"""The request snapshot: everything about one model request, frozen when it is made."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from tether_tui.core.cancellation import Cancellation
from tether_tui.core.errors import Feature
from tether_tui.core.messages import Message

Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]

TOUR = "replay/tour"  # the scripted model that stands in until there is a real one


class Options(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """How a conversation asks. A profile in the config is a named set of these."""

    model: str | None = None  # provider/name
    system: str | None = None
    temperature: Annotated[float, Meta(ge=0, le=2)] | None = None
    top_p: Annotated[float, Meta(ge=0, le=1)] | None = None
    max_tokens: Annotated[int, Meta(gt=0)] | None = None
    stop: tuple[str, ...] = ()
    effort: Effort | None = None
    web_search: bool = False
    schema: str | None = None  # JSON
    tools_off: tuple[str, ...] = ()

    def overlaid(self, other: "Options") -> "Options":
        """These options, with whatever `other` sets taking their place."""
        return msgspec.structs.replace(self, **msgspec.to_builtins(other))


class ModelInfo(Struct, frozen=True, omit_defaults=True):
    """What a provider says about a model. None means that it does not say."""

    provider: str
    name: str
    context: int | None = None
    max_output: int | None = None
    tools: bool | None = None
    thinking: bool | None = None
    images: bool | None = None
    documents: bool | None = None
    chats: bool = True

    @property
    def id(self) -> str:
        return f"{self.provider}/{self.name}"


class Refusals(set[Feature]):
    """What one model's server has refused in a conversation, under the present options."""


class ToolSpec(Struct, frozen=True):
    name: str
    description: str
    parameters: str  # a JSON Schema


class Request(Struct, frozen=True):
    """Holds only strings, tuples and frozen structs, so nothing downstream can write back."""

    model: ModelInfo
    messages: tuple[Message, ...]
    options: Options = Options()
    tools: tuple[ToolSpec, ...] = ()
    without: frozenset[Feature] = frozenset()
    cancellation: Cancellation = msgspec.field(default_factory=Cancellation)

    def materialize(self) -> dict[str, Any]:
        """The request as dicts and lists, new ones on every call."""
        parts = {"model": self.model, "messages": self.messages, "options": self.options, "tools": self.tools}
        return msgspec.json.decode(msgspec.json.encode(parts), type=dict[str, Any])


def estimate_tokens(request: Request) -> int:
    """The provider's last count, if there is one, plus an estimate for what has been added since."""
    texts = [request.options.system or "", *(tool.description + tool.parameters for tool in request.tools)]
    estimated = counted = sum(len(text.encode()) for text in texts) // 3
    for message in request.messages:
        tokens = message_tokens(message)
        estimated += tokens
        counted = tokens + (message.usage.input if message.usage else counted)
    return max(counted, estimated // 2)  # some servers leave cached tokens out of their count


def message_tokens(message: Message) -> int:
    """Errs on the high side for prose: three bytes a token, and a flat rate for an image or a PDF."""
    size = len(message.text.encode())
    for call in message.calls:
        size += len(call.arguments.encode()) + (len(call.result.content.encode()) if call.result else 0)
    for attachment in message.attachments:
        size += attachment.size if attachment.is_text else 4500
    return size // 3 + 4
