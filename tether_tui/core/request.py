"""The request snapshot: everything about one model request, frozen when it is made."""

from collections.abc import Iterable
from typing import Annotated, Literal, get_args

import msgspec
from msgspec import Meta, Struct

from tether_tui.core.cancellation import Cancellation
from tether_tui.core.errors import Feature
from tether_tui.core.messages import Attachment, Message

Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]
EFFORTS: tuple[Effort, ...] = get_args(Effort)

TOUR = "replay/tour"  # the scripted model that stands in until there is a real one
_IMAGE_TOKENS = 1500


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
    preamble: bool = True

    def overlaid(self, other: Options) -> Options:
        """These options, with whatever `other` sets taking their place."""
        return msgspec.structs.replace(self, **msgspec.to_builtins(other))


class Price(Struct, frozen=True):
    """Dollars for a million tokens."""

    input: float
    output: float


class ModelInfo(Struct, frozen=True, omit_defaults=True):
    """What is known of a model, from its provider's listing and its family. None means unknown."""

    provider: str
    name: str
    context: int | None = None
    max_output: int | None = None
    tools: bool | None = None
    thinking: bool | None = None
    images: bool | None = None
    documents: bool | None = None
    chats: bool = True
    web_search: bool | None = None
    efforts: tuple[Effort, ...] | None = None
    thinks_unasked: bool | None = None
    lacks: tuple[Feature, ...] = ()
    max_tools: int | None = None
    default_limit: int | None = None  # tokens to allow a reply, where the server's own default is too few
    price: Price | None = None
    created: int | None = None  # seconds since 1970
    runs_here: bool | None = None  # its server computes the replies, rather than passing requests on
    wire: str = ""

    @property
    def id(self) -> str:
        return f"{self.provider}/{self.name}"


class Refusals(Struct):
    """What one model's server has refused in a conversation, under the present options."""

    features: set[Feature] = set()
    efforts: tuple[Effort, ...] | None = None  # the levels that are left
    tools: set[str] = set()  # those with a schema that it would not take
    stale_messages: set[str] = set()  # ids of replies whose signatures no longer hold
    announced: set[str] = set()  # each adjustment is explained only once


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
    column: int | None = None  # which of the compared models this is for
    compared: tuple[str, ...] = ()  # the labels of all the columns
    adjustments: tuple[str, ...] = ()  # how this differs from what the user asked for, in sentences
    is_warm_up: bool = False  # only to have the server read the messages: one token is answer enough


def models_matching(words: str, ids: Iterable[str]) -> list[str]:
    """The models with that very name, or else those whose id has every one of the words in it."""
    wanted = words.strip().lower()
    matches = [one for one in dict.fromkeys(ids) if all(word in one.lower() for word in wanted.split())]
    exact = [one for one in matches if one.lower().partition("/")[2].removesuffix(":latest") == wanted]
    return exact or matches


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
    """Errs on the high side for prose: three bytes a token."""
    size = len(message.text.encode())
    for call in message.calls:
        size += len(call.arguments.encode()) + (len(call.result.content.encode()) if call.result else 0)
    return size // 3 + 4 + sum(map(attachment_tokens, files_in(message)))


def files_in(message: Message) -> list[Attachment]:
    """Its own attachments, and those of its tools' results."""
    results = (call.result for call in message.calls if call.result)
    return [*message.attachments, *(file for result in results for file in result.attachments)]


def attachment_tokens(attachment: Attachment) -> int:
    if attachment.is_text:
        return attachment.size // 3
    return max(len(attachment.text) // 3, _IMAGE_TOKENS)  # a PDF costs at least what its text does
