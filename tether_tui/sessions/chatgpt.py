"""Reads a conversation from ChatGPT's data export, branches included."""

import hashlib
import re
from collections import defaultdict
from typing import Any

import msgspec
from msgspec import Struct

from tether_tui.core.text import one_line
from tether_tui.sessions.archive import Archived
from tether_tui.sessions.entries import AssistantMessage, UserMessage
from tether_tui.sessions.log import SessionEvent

# ChatGPT's own page turns these private-use spans into citation chips.
_CITATION_MARK = re.compile("\ue200(?:file)?cite\ue202[^\ue201]*\ue201|[\ue203\ue204\ue206]")


class _Author(Struct):
    role: str


class _Message(Struct):
    author: _Author
    content: dict[str, Any] | None = None
    create_time: float | None = None
    recipient: str | None = None
    metadata: dict[str, Any] | None = None


class _Node(Struct):
    message: _Message | None = None
    parent: str | None = None


class _Conversation(Struct):
    mapping: dict[str, _Node]
    id: str | None = None
    conversation_id: str | None = None
    title: str | None = None
    create_time: float | None = None
    update_time: float | None = None
    current_node: str | None = None


def convert(raw: msgspec.Raw) -> Archived:
    source = msgspec.json.decode(raw, type=_Conversation)
    created = source.create_time or 0
    children = _children(source.mapping)
    events: list[SessionEvent] = []
    shown_as: dict[str | None, str | None] = {}  # each node's nearest message that a reader saw
    pending: list[tuple[str, str | None, str]] = [(name, None, "") for name in reversed(children[None])]
    while pending:
        name, parent, thinking = pending.pop()
        if message := source.mapping[name].message:
            thinking += _thoughts(message)
            if entry := _entry(_short(name), parent, thinking, message):
                data = msgspec.Raw(msgspec.json.encode(entry))
                events.append(SessionEvent(len(events) + 1, entry.type, data, message.create_time or created))
                parent, thinking = entry.id, ""
        shown_as[name] = parent
        pending += [(child, parent, thinking) for child in reversed(children[name])]
    head = shown_as.get(source.current_node) or next(filter(None, reversed(shown_as.values())), None)
    identity = source.conversation_id or source.id or f"{source.title} {created}"
    return Archived(
        id=_short(identity),
        title=one_line(source.title or "Untitled"),
        created=created,
        updated=source.update_time or created,
        head=head,
        events=events,
    )


def _children(nodes: dict[str, _Node]) -> dict[str | None, list[str]]:
    """The names under each node, oldest first. A node whose parent is missing goes under None."""

    def created(name: str) -> float:
        message = nodes[name].message
        return (message and message.create_time) or 0

    children = defaultdict(list)
    for name in sorted(nodes, key=created):
        parent = nodes[name].parent
        children[parent if parent in nodes else None].append(name)
    return children


def _short(name: str) -> str:
    return hashlib.sha256(name.encode()).hexdigest()[:12]


def _entry(
    name: str, parent: str | None, thinking: str, message: _Message
) -> UserMessage | AssistantMessage | None:
    metadata = message.metadata or {}
    text = _text(message)
    if not text or metadata.get("is_visually_hidden_from_conversation"):
        return None
    if message.author.role == "user":
        return UserMessage(name, "user", text, parent)
    if message.author.role != "assistant":
        return None
    model = f"chatgpt/{metadata.get('model_slug') or 'unknown'}"
    return AssistantMessage(
        name, "assistant", text, parent, thinking.strip(), model=model, finish="stop", source_event_seqs=()
    )


def _text(message: _Message) -> str:
    content = message.content or {}
    if content.get("content_type") == "code":  # what it ran is worth keeping; a search query is not
        return f"```python\n{content.get('text')}\n```" if message.recipient == "python" else ""
    if message.recipient not in (None, "all") and not str(message.recipient).startswith("canmore"):
        return ""
    return _CITATION_MARK.sub("", "\n".join(filter(None, map(_part, content.get("parts") or ())))).strip()


def _part(part: object) -> str:
    match part:
        case str(text) | {"text": str(text)}:
            return text
        case {"content_type": "image_asset_pointer"}:
            return "[image]"
    return ""


def _thoughts(message: _Message) -> str:
    thoughts = (message.content or {}).get("thoughts") or ()
    return "".join(f"{thought.get('content') or ''}\n\n" for thought in thoughts if isinstance(thought, dict))
