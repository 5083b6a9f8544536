"""A conversation from Claude.ai's data export."""

from typing import Any

import msgspec
from msgspec import Struct

from tether_tui.core.messages import Citation
from tether_tui.render.fencing import fenced
from tether_tui.sessions.importers import content
from tether_tui.sessions.importers.chat import (
    ForeignCall,
    ForeignChat,
    ForeignNode,
    ForeignPart,
    Missing,
    seconds,
    speaker_of,
)


class _ClaudeAiFile(Struct):
    file_name: str | None = None
    extracted_content: str | None = None


class _ClaudeAiMessage(Struct):
    sender: str
    uuid: str | None = None
    text: str | None = None
    content: Any = None
    created_at: float | str | None = None
    attachments: list[_ClaudeAiFile | None] | None = None
    files: list[_ClaudeAiFile | None] | None = None
    parent_message_uuid: str | None = None  # older exports have no branches, and leave it out


class _ClaudeAiConversation(Struct):
    uuid: str
    chat_messages: list[_ClaudeAiMessage | None] | None
    name: str | None = None
    model: str | None = None
    created_at: float | str | None = None
    updated_at: float | str | None = None
    current_leaf_message_uuid: str | None = None
    is_starred: bool | None = None


def recognises(record: dict[str, Any]) -> bool:
    return "chat_messages" in record


def read(record: object) -> ForeignChat:
    source = msgspec.convert(record, _ClaudeAiConversation, strict=False)
    nodes: list[ForeignNode] = []
    for number, message in enumerate(filter(None, source.chat_messages or ())):
        parent = message.parent_message_uuid or (nodes[-1].id if nodes else None)
        speaker = speaker_of(message.sender)
        at, model = seconds(message.created_at), source.model or "claude"
        nodes.append(ForeignNode(message.uuid or str(number), parent, speaker, _parts(message), at, model))
    return ForeignChat(
        source="claude.ai",
        id=source.uuid,
        nodes=nodes,
        title=source.name or "",
        created=seconds(source.created_at),
        updated=seconds(source.updated_at),
        current=source.current_leaf_message_uuid,
        is_pinned=bool(source.is_starred),
    )


def _parts(message: _ClaudeAiMessage) -> list[ForeignPart]:
    files: dict[str, list[ForeignPart]] = {}
    for file in filter(None, [*(message.attachments or ()), *(message.files or ())]):
        name = file.file_name or ""
        if file.extracted_content:
            files.setdefault(name, []).append(content.text_file(name, file.extracted_content))
        else:
            files.setdefault(name, [Missing("file", name)])
    words = _as_drawn(content.parts_of(message.content)) or [message.text or ""]
    return [*words, *(part for parts in files.values() for part in parts)]


def _as_drawn(parts: list[ForeignPart]) -> list[ForeignPart]:
    """Text that was cut around its citations is whole again, and an artifact can be read and searched."""
    drawn: list[ForeignPart] = []
    for before, part in zip([None, *parts], parts, strict=False):
        if isinstance(part, ForeignCall) and part.name == "artifacts":
            match part.arguments:
                case {"content": str(text), **details}:
                    body = fenced(text, str(details.get("language") or ""))
                    drawn.append(f"**Artifact: {details.get('title') or details.get('id')}**\n\n{body}")
                    part = ForeignCall(part.id, part.name, details)
        if isinstance(part, str) and isinstance(before, str | Citation):
            last = max(at for at, earlier in enumerate(drawn) if isinstance(earlier, str))
            drawn[last] = f"{drawn[last]}{part}"
        else:
            drawn.append(part)
    return drawn
