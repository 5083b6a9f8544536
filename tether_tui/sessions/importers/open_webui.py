"""A conversation from Open WebUI's export."""

from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct

from tether_tui.core import jsontext
from tether_tui.sessions.importers import content, open_webui_parts
from tether_tui.sessions.importers.chat import (
    ForeignChat,
    ForeignNode,
    ForeignPart,
    Hidden,
    Speaker,
    seconds,
    speaker_of,
)

_CAMEL_CASE = {
    "parent_id": "parentId",
    "original_content": "originalContent",
    "selected_model": "selectedModelId",
    "context_summary": "contextSummary",
}


class _WebUiMessage(Struct, rename=_CAMEL_CASE):
    role: str = "assistant"
    parent_id: str | None = None
    content: Any = None
    output: list[Any] | None = None
    content_list: list[Any] | None = None  # Qwen Chat's form of `output`
    content_blocks: list[Any] | None = None  # Z.ai's
    model: str | None = None
    selected_model: str | None = None  # the one that answered in an arena
    context_summary: Any = None
    timestamp: float | str | None = None
    files: list[Any] | None = None
    sources: list[Any] | None = None
    citations: list[Any] | None = None  # the older name of `sources`
    code_executions: list[dict[str, Any]] | None = None
    embeds: Any = None
    merged: Any = None
    original_content: str | None = None
    error: Any = None


class _WebUiHistory(Struct, rename="camel"):
    messages: dict[str, _WebUiMessage | None]
    current_id: str | None = None


class _WebUiChat(Struct):
    history: _WebUiHistory
    title: str | None = None
    params: dict[str, Any] | None = None
    system: str | None = None
    files: list[Any] | None = None


class _WebUiRecord(Struct):
    chat: _WebUiChat
    id: str | None = None
    title: str | None = None
    created_at: float | str | None = None
    updated_at: float | str | None = None
    pinned: bool | None = None


def recognises(record: dict[str, Any]) -> bool:
    """A chat may come with the record around it, or bare."""
    match record.get("chat", record):
        case {"history": {"messages": dict()}}:
            return True
    return False


def read(record: dict[str, Any]) -> ForeignChat:
    bare = {"chat": record, "created_at": record.get("timestamp")}
    source = msgspec.convert(bare | record, _WebUiRecord, strict=False)
    history = source.chat.history
    _attach_loose_files(source.chat)
    nodes = [node for name, message in history.messages.items() if message for node in _nodes(name, message)]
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


def _attach_loose_files(chat: _WebUiChat) -> None:
    """The chat lists its messages' files again. One that no message has goes with the first prompt."""
    messages = list(filter(None, chat.history.messages.values()))
    attached = [_file_id(file) for message in messages for file in message.files or ()]
    loose = [file for file in chat.files or () if _file_id(file) not in attached]
    if loose and (first := next((one for one in messages if one.parent_id is None), None)):
        first.files = [*(first.files or ()), *loose]


def _file_id(file: object) -> object:
    return file.get("id") or file.get("name") or file if isinstance(file, dict) else file


def _nodes(name: str, message: _WebUiMessage) -> Iterator[ForeignNode]:
    speaker = speaker_of(message.role)
    parts = [*_body(message, speaker), *map(open_webui_parts.file, message.files or ())]
    parts += open_webui_parts.sources(message.sources or message.citations or [])
    parts += open_webui_parts.widgets(message.embeds)
    match message.merged:
        case {"content": str(text)} if text:
            parts.append(f"**Merged from the answers of all models**\n\n{text}")
    match message.error:
        case {"content": problem} | {"detail": problem} | (str() | dict() as problem) if problem:
            parts.append(f"**Error:** {problem if isinstance(problem, str) else jsontext.dump(problem)}")
    if message.context_summary:
        parts.append(Hidden())
    at, model = seconds(message.timestamp), message.selected_model or message.model or ""
    if message.original_content and message.original_content != message.content:
        # The user has edited this reply. What the model wrote becomes a branch beside it.
        original = list(open_webui_parts.from_html(message.original_content))
        yield ForeignNode(f"{name} original", message.parent_id, speaker, original, at, model)
    yield ForeignNode(name, message.parent_id, speaker, parts, at, model, "error" if message.error else None)


def _body(message: _WebUiMessage, speaker: Speaker) -> Iterator[ForeignPart]:
    for execution in message.code_executions or ():
        yield from open_webui_parts.code_run(execution.get("code"), execution.get("result"))
    if message.output:  # newer versions keep the reply's structure beside the HTML that is made from it
        for item in message.output:
            yield from open_webui_parts.from_item(item)
    elif not message.content and (blocks := message.content_list or message.content_blocks):
        for block in blocks:
            yield from open_webui_parts.from_block(block)
    elif speaker == "assistant" and isinstance(message.content, str):
        yield from open_webui_parts.from_html(message.content)
    else:
        yield from content.parts_of(message.content)
