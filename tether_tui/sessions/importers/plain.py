"""A plain list of `{role, content}`, as the providers' APIs take it. It may be under the key `messages`."""

import hashlib
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec
from msgspec import Struct

from tether_tui.sessions.importers import content, responses
from tether_tui.sessions.importers.chat import (
    ForeignChat,
    ForeignNode,
    ForeignThinking,
    Result,
    seconds,
    speaker_of,
)

_TOOL_ROLES = {"tool", "function"}


class _PlainMessage(Struct):
    role: str
    content: Any = None
    name: str | None = None
    model: str | None = None
    timestamp: float | str | None = None
    reasoning_content: str | None = None
    reasoning: Any = None
    thinking: Any = None
    tool_calls: list[Any] | None = None
    tool_call_id: str | None = None
    function_call: dict[str, Any] | None = None  # OpenAI's form before `tool_calls`
    refusal: str | None = None
    images: list[Any] | None = None  # Ollama's, in base64
    item: dict[str, Any] | None = None


class _RequestBody(Struct):
    messages: list[dict[str, Any]]
    system: Any = None
    model: str | None = None
    title: str | None = None


def recognises(record: dict[str, Any]) -> bool:
    return isinstance(record.get("role"), str) and "content" in record


def recognises_request(record: dict[str, Any]) -> bool:
    match record:
        case {"messages": [dict(first), *_]}:
            return recognises(first)
    return False


def read(records: Iterable[dict[str, Any]]) -> Iterator[ForeignChat]:
    yield read_request({"messages": list(records)})


def read_request(record: object) -> ForeignChat:
    request = msgspec.convert(record, _RequestBody, strict=False)
    nodes = [ForeignNode("", None, "system", content.parts_of(request.system))]
    # With no ids to go by, a message is named after all that leads up to it.
    so_far = hashlib.sha256(msgspec.json.encode(request.system))
    for message in msgspec.convert(
        list(map(_as_message, request.messages)), list[_PlainMessage], strict=False
    ):
        so_far.update(
            msgspec.json.encode([message.role, message.content, message.tool_calls], order="sorted")
        )
        if extras := [
            one for one in (message.function_call, message.refusal, message.images, message.item) if one
        ]:
            so_far.update(msgspec.json.encode(extras, order="sorted"))
        nodes.append(_node(message, so_far.hexdigest(), nodes[-1].id, request.model or ""))
    # The first exchange names the conversation, so that a list that has grown adds to its earlier import.
    first_reply = next((node for node in nodes if node.speaker == "assistant"), nodes[-1])
    return ForeignChat("imported", first_reply.id, nodes, request.title or "")


def _as_message(record: dict[str, Any]) -> dict[str, Any]:
    """In the Responses API, a call, its output and reasoning are items with a type and no role."""
    return {"role": "assistant", "item": record} if "type" in record and "role" not in record else record


def _node(message: _PlainMessage, name: str, parent: str, model: str) -> ForeignNode:
    role, parts = message.role.strip().lower(), content.parts_of(message.content)
    if role in _TOOL_ROLES:
        parts = [Result(message.tool_call_id or "", parts, tool=message.name or "tool")]
    elif isinstance(thinking := message.reasoning_content or message.reasoning or message.thinking, str):
        parts.insert(0, ForeignThinking(thinking))
    parts += content.parts_of([message.refusal, *map(_image_block, message.images or ()), message.tool_calls])
    parts += content.parts_of({"function": message.function_call} if message.function_call else None)
    parts += responses.parts_of(message.item)
    speaker = speaker_of(role)
    return ForeignNode(name, parent, speaker, parts, seconds(message.timestamp), message.model or model)


def _image_block(image: object) -> object:
    return {"type": "image", "data": image} if isinstance(image, str) else image
