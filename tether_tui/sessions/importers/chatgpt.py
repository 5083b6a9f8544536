"""A conversation from ChatGPT's data export."""

from collections.abc import Callable, Iterator
from typing import Any

import msgspec
from msgspec import Struct

from tether_tui.core import jsontext
from tether_tui.core.messages import Citation
from tether_tui.sessions.importers import chatgpt_text, content
from tether_tui.sessions.importers.chat import (
    Call,
    ForeignChat,
    ForeignNode,
    ForeignPart,
    ForeignThinking,
    Hidden,
    Missing,
    Result,
    seconds,
    speaker_of,
)

FindFile = Callable[[str], bytes | None]  # the export's file whose name starts with this id

_CANVAS = "canmore"


class _Author(Struct):
    role: str
    name: str | None = None


class _Upload(Struct):
    id: str | None = None
    name: str | None = None


class _ChatGptMetadata(Struct):
    model_slug: str | None = None
    is_visually_hidden_from_conversation: bool | None = None
    attachments: list[_Upload] | None = None
    content_references: list[Any] | None = None
    citations: list[Any] | None = None
    canvas: dict[str, Any] | None = None


class _ChatGptMessage(Struct):
    author: _Author
    content: dict[str, Any] | None = None
    create_time: float | str | None = None
    recipient: str | None = None
    metadata: _ChatGptMetadata | None = None


class _MappingNode(Struct):
    message: _ChatGptMessage | None = None
    parent: str | None = None


class _ChatGptConversation(Struct):
    mapping: dict[str, _MappingNode]
    id: str | None = None
    conversation_id: str | None = None
    title: str | None = None
    create_time: float | str | None = None
    update_time: float | str | None = None
    current_node: str | None = None
    default_model_slug: str | None = None
    pinned_time: float | str | None = None


def recognises(record: dict[str, Any]) -> bool:
    return isinstance(record.get("mapping"), dict)


def read(record: object, find_file: FindFile) -> ForeignChat:
    source = msgspec.convert(record, _ChatGptConversation, strict=False)
    nodes = []
    for name, node in source.mapping.items():
        if (message := node.message) is None:
            nodes.append(ForeignNode(name, node.parent))
            continue
        metadata = message.metadata or _ChatGptMetadata()
        speaker = speaker_of(message.author.role)
        parts = _parts(message, metadata, find_file)
        model = metadata.model_slug or source.default_model_slug or ""
        nodes.append(ForeignNode(name, node.parent, speaker, parts, seconds(message.create_time), model))
    created = seconds(source.create_time)
    return ForeignChat(
        source="chatgpt",
        id=source.conversation_id or source.id or f"{source.title} {created}",
        nodes=sorted(nodes, key=lambda node: node.time),
        title=source.title or "",
        created=created,
        updated=seconds(source.update_time),
        current=source.current_node,
        is_pinned=bool(source.pinned_time),
    )


def _parts(message: _ChatGptMessage, metadata: _ChatGptMetadata, find_file: FindFile) -> list[ForeignPart]:
    role, body = message.author.role.strip().lower(), message.content or {}
    if metadata.is_visually_hidden_from_conversation or role == "system":
        return [Hidden()] if any(_content(body, lambda _: None)) else []
    parts = list(_content(body, find_file))
    if role == "user":
        shown = jsontext.dump(body) if metadata.attachments else ""  # an image is listed in both places
        uploads = (one for one in metadata.attachments or () if not (one.id and one.id in shown))
        return [*(content.binary_file(one.name or "", find_file(one.id or "")) for one in uploads), *parts]
    if role == "tool":
        return _from_tool(message.author.name or "tool", parts, metadata)
    if message.recipient in (None, "all"):
        references = (metadata.content_references or []) + (metadata.citations or [])
        return chatgpt_text.without_markers(parts, references)
    text = "\n".join(part for part in parts if isinstance(part, str))
    if str(message.recipient).startswith(_CANVAS):
        return [chatgpt_text.canvas(text)]
    return [Call("", str(message.recipient), {"code": text} if message.recipient == "python" else text)]


def _from_tool(tool: str, parts: list[ForeignPart], metadata: _ChatGptMetadata) -> list[ForeignPart]:
    if tool.startswith(_CANVAS):
        return ["*That change to the Canvas failed.*"] if (metadata.canvas or {}).get("is_failure") else []
    parts = chatgpt_text.without_markers(parts, [])
    output: list[ForeignPart] = [part for part in parts if isinstance(part, str | Citation) and part]
    pictures = [part for part in parts if not isinstance(part, str | Citation)]
    # A generated image is the answer itself, so it is not left inside the tool's result.
    return [Result("", output, tool=tool), *pictures]


def _content(body: dict[str, Any], find_file: FindFile) -> Iterator[ForeignPart]:
    if (parts := body.get("parts")) is not None:
        for part in parts if isinstance(parts, list) else [parts]:
            yield part if isinstance(part, str) else _media(part, find_file)
        return
    match body:
        case {"thoughts": list(thoughts)}:
            for thought in (one for one in thoughts if isinstance(one, dict)):
                yield ForeignThinking(str(thought.get("content") or thought.get("summary") or ""))
        case {"content_type": "reasoning_recap"}:
            pass  # it says only how long the thinking took
        case {"content_type": "user_editable_context" | "model_editable_context"}:
            yield Hidden()
        case {"url": str(url), "text": str(text)}:
            yield Citation(url, str(body.get("title") or url))
            yield text
        case {"text": str(text)} | {"result": str(text)}:
            yield text
        case {"content_type": str(kind)} if len(body) > 1:
            yield Missing("unknown part", kind)


def _media(part: object, find_file: FindFile) -> ForeignPart:
    match part:
        case {"text": str(text)}:
            return text
        case {"content_type": "image_asset_pointer", **image}:
            return content.binary_file(
                "", find_file(str(image.get("asset_pointer")).rpartition("/")[2]), "image"
            )
        case {"content_type": str(kind)}:
            return Missing("recording") if "audio" in kind else Missing("unknown part", kind)
    return ""
