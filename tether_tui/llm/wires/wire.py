"""What every wire must do, and the parts of a request that they share."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Iterable
from typing import Any, ClassVar
lazy import base64
lazy import html

from tether_tui.config.providers import Provider
from tether_tui.core import jsontext
from tether_tui.core.errors import Failure
from tether_tui.core.messages import Attachment, Message, ToolCall
from tether_tui.core.request import ModelInfo, Request, estimate_tokens
from tether_tui.llm.framing import NdjsonParser, SseParser
from tether_tui.llm.wires.decoder import Decoder, Json

# Gets JSON from a path of the provider. With a body, it posts.
Fetch = Callable[[str, Json | None], Awaitable[Any]]

# For models that take a number of thinking tokens instead of a level.
THINKING_BUDGETS = {
    "none": 0, "minimal": 1024, "low": 2048, "medium": 8192, "high": 16384, "xhigh": 24576, "max": 24576
}  # fmt: skip
_USUAL_MAX_OUTPUT = 32_000
_SHORTEST_LIMIT = 2048


class Wire(ABC):
    framer: ClassVar[Callable[[], SseParser | NdjsonParser]] = SseParser
    decoder: ClassVar[Callable[[], Decoder]]
    key_header: ClassVar[str] = "authorization"
    needs_model_info: ClassVar[bool] = False  # a good request cannot be made without it

    def __init__(self, provider: Provider) -> None:
        self.provider = provider

    def headers(self, request: Request | None) -> dict[str, str]:
        """Every header except the one that holds the API key."""
        return {}

    @abstractmethod
    def encode(self, request: Request) -> tuple[str, Json]:
        """The path to post to, and a body made of fresh objects. Bytes in it are sent as base64."""

    @abstractmethod
    async def list_models(self, fetch: Fetch) -> list[ModelInfo]: ...

    async def describe(self, fetch: Fetch, name: str) -> ModelInfo | None:
        return next((model for model in await self.list_models(fetch) if model.name == name), None)

    def reconsider(self, failure: Failure, request: Request) -> Failure:
        """Lets a wire say which feature a failure refuses, where only it can tell."""
        return failure


def reply_limit(request: Request) -> int | None:
    """The most tokens to ask for, or None to leave that to the server."""
    model = request.model
    if request.is_warm_up:
        return 1
    if request.options.max_tokens or not model.default_limit or "default_limit" in request.without:
        return request.options.max_tokens
    limit = min(model.default_limit, model.max_output or _USUAL_MAX_OUTPUT)
    # Some servers refuse a request whose prompt and limit together exceed the context.
    return (
        min(limit, max(model.context - estimate_tokens(request), _SHORTEST_LIMIT)) if model.context else limit
    )


def present(**fields: Any) -> Json:
    """The fields that have something in them. Zero and False count; None and empty ones do not."""
    nothing: tuple[object, ...] = (None, "", (), [], {})
    return {name: value for name, value in fields.items() if value not in nothing}


def merged(base: Json, extra: Json) -> Json:
    result = dict(base)
    for name, value in extra.items():
        both_nest = isinstance(value, dict) and isinstance(result.get(name), dict)
        result[name] = merged(result[name], value) if both_nest else value
    return result


def joined_turns(turns: Iterable[tuple[str, list[Json]]], key: str) -> list[Json]:
    """For wires whose roles must alternate: joins neighbours of one role, and drops empty turns."""
    joined: list[Json] = []
    for role, parts in turns:
        if joined and joined[-1]["role"] == role:
            joined[-1][key] += parts
        elif parts:
            joined.append({"role": role, key: parts})
    return joined


def replayed(
    message: Message, is_call: Callable[[Json], bool], restate: Callable[[Json, ToolCall], Json]
) -> list[Json]:
    """A reply as its provider sent it, except that its calls take the ids and names of `message.calls`."""
    calls = iter(message.calls)
    items = jsontext.parse(message.native or "[]")
    return [restate(item, next(calls)) if is_call(item) else item for item in items]


def media(message: Message) -> list[Attachment]:
    return [attachment for attachment in message.attachments if not attachment.is_text]


def text_with_files(message: Message) -> str:
    files = [
        f'<file name="{html.escape(attachment.name)}">\n{attachment.data.decode(errors="replace")}\n</file>'
        for attachment in message.attachments
        if attachment.is_text
    ]
    return "\n\n".join(filter(None, [*files, message.text]))


def data_url(attachment: Attachment) -> str:
    return f"data:{attachment.media_type};base64,{base64.b64encode(attachment.data).decode()}"


def result_text(call: ToolCall) -> str:
    assert call.result is not None, "history gives every call a result"
    return call.result.content or "(no output)"


def result_images(call: ToolCall) -> tuple[Attachment, ...]:
    return call.result.attachments if call.result else ()


def has_failed(call: ToolCall) -> bool:
    return call.result is None or call.result.outcome != "ok"


def as_object(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def whole_number(*candidates: object) -> int | None:
    return next((value for value in candidates if isinstance(value, int) and value > 0), None)
