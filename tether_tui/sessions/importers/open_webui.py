"""A conversation from Open WebUI's export."""

import html
import re
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct

from tether_tui.core.messages import Citation
from tether_tui.sessions.importers import content, responses
from tether_tui.sessions.importers.chat import (
    Call,
    ForeignChat,
    ForeignNode,
    ForeignPart,
    ForeignThinking,
    Missing,
    Result,
    seconds,
    speaker_of,
)

_DETAILS = re.compile(
    r'<details type="(reasoning|tool_calls)"((?: +\w+="[^"]*")*) *>\s*(?:<summary>[^<]*</summary>)?'
    r"((?:(?!<details type=).)*?)</details>",
    re.S,
)
_ATTRIBUTE = re.compile(r'(\w+)="([^"]*)"')


class _WebUiMessage(Struct, rename={"parent_id": "parentId"}):
    role: str = "assistant"
    parent_id: str | None = None
    content: Any = None
    output: list[Any] | None = None
    model: str | None = None
    timestamp: float | str | None = None
    files: list[Any] | None = None
    sources: list[Any] | None = None
    error: Any = None


class _WebUiHistory(Struct, rename="camel"):
    messages: dict[str, _WebUiMessage | None]
    current_id: str | None = None


class _WebUiChat(Struct):
    history: _WebUiHistory
    title: str | None = None
    params: dict[str, Any] | None = None
    system: str | None = None


class _WebUiRecord(Struct):
    chat: _WebUiChat
    id: str | None = None
    title: str | None = None
    created_at: float | str | None = None
    updated_at: float | str | None = None
    pinned: bool | None = None


def recognises(record: dict[str, Any]) -> bool:
    return isinstance(record.get("chat"), dict) and "history" in record["chat"]


def read(record: object) -> ForeignChat:
    source = msgspec.convert(record, _WebUiRecord, strict=False)
    history = source.chat.history
    nodes = [_node(name, message) for name, message in history.messages.items() if message]
    system = (source.chat.params or {}).get("system") or source.chat.system
    return ForeignChat(
        source="open-webui",
        id=source.id or min(history.messages, default=""),
        nodes=[
            ForeignNode("", None, "system", content.parts_of(system)),
            *sorted(nodes, key=lambda node: node.time),
        ],
        title=source.title or source.chat.title or "",
        created=seconds(source.created_at),
        updated=seconds(source.updated_at),
        current=history.current_id,
        is_pinned=bool(source.pinned),
    )


def _node(name: str, message: _WebUiMessage) -> ForeignNode:
    speaker = speaker_of(message.role)
    if message.output:  # newer versions keep the reply's structure beside the HTML that is made from it
        parts = [part for item in message.output for part in responses.parts_of(item)]
    elif speaker == "assistant" and isinstance(message.content, str):
        parts = list(_unfolded(message.content))
    else:
        parts = content.parts_of(message.content)
    parts += [*map(_file, message.files or ()), *_citations(message.sources or [])]
    at, model = seconds(message.timestamp), message.model or ""
    return ForeignNode(name, message.parent_id, speaker, parts, at, model, "error" if message.error else None)


def _unfolded(text: str) -> Iterator[ForeignPart]:
    """Thinking and tool calls are written into the text as HTML."""
    start = 0
    for found in _DETAILS.finditer(text):
        yield text[start : found.start()].strip()
        start, body = found.end(), html.unescape(found[3]).strip()
        if found[1] == "reasoning":
            yield ForeignThinking(re.sub(r"(?m)^> ?", "", body))
        else:
            named = {name: html.unescape(value) for name, value in _ATTRIBUTE.findall(found[2])}
            yield Call("", named.get("name", ""), named.get("arguments"))
            yield Result("", [named.get("result") or body])
    yield text[start:].strip() if start else text


def _file(file: object) -> ForeignPart:
    match file:
        case {"file": {"data": {"content": str(text)}}, **described} if text:
            return content.text_file(str(described.get("name") or ""), text)
        case {"type": str(kind), "url": str(url), **described}:
            return content.linked_file(
                str(described.get("name") or ""), url, "image" if kind == "image" else "file"
            )
        case {"name": str(name)}:
            return Missing("file", name)
    return Missing("file")


def _citations(sources: list[Any]) -> Iterator[Citation]:
    for source in sources:
        documents = source.get("metadata") if isinstance(source, dict) else None
        for document in documents if isinstance(documents, list) else ():
            if isinstance(document, dict) and isinstance(place := document.get("source"), str):
                title = str(document.get("title") or document.get("name") or place)
                yield Citation(place if place.startswith("http") else None, title)
