"""A session file of pi. Newer files are trees, and older ones are lists."""

from collections.abc import Iterable, Iterator
from typing import Any

import msgspec
from msgspec import Struct

from tether_tui.core.messages import FinishReason
from tether_tui.sessions.importers import content
from tether_tui.sessions.importers.chat import ForeignCall, ForeignChat, ForeignNode, Hidden, Result, seconds

_FINISHES: dict[str | None, FinishReason] = {"aborted": "cancelled", "error": "error", "length": "length"}


class _PiMessage(Struct, rename="camel"):
    role: str = "custom"
    content: Any = None
    model: str | None = None
    stop_reason: str | None = None
    error_message: str | None = None
    tool_call_id: str = ""
    tool_name: str = "tool"
    is_error: bool | None = None
    command: str = ""
    output: str = ""
    exit_code: Any = None
    exclude_from_context: bool | None = None
    summary: str = ""
    display: bool = True


class _PiEntry(Struct, rename="camel"):
    type: str = ""
    id: str | None = None
    parent_id: str | None = None
    timestamp: float | str | None = None
    cwd: str | None = None
    name: str | None = None
    message: _PiMessage | None = None
    summary: str = ""
    first_kept_entry_id: str | None = None
    first_kept_entry_index: int | None = None


def recognises(record: dict[str, Any]) -> bool:
    return record.get("type") == "session" and "id" in record and "timestamp" in record


def read(records: Iterable[dict[str, Any]]) -> Iterator[ForeignChat]:
    chat = ForeignChat("pi", "", [])
    for number, record in enumerate(records):
        entry = _entry(record)
        if entry.type == "session":
            chat.id, chat.folder, chat.created = entry.id or "", entry.cwd, seconds(entry.timestamp)
            continue
        node = ForeignNode(entry.id or str(number), entry.parent_id if entry.id else str(number - 1))
        node.time = seconds(entry.timestamp)
        if entry.type == "session_info":
            chat.title = entry.name or ""
        elif entry.type == "compaction":
            node.speaker, node.parts = "summary", [entry.summary]
            index = entry.first_kept_entry_index
            node.first_kept = entry.first_kept_entry_id or (str(index) if index else None)
        elif entry.type in ("branch_summary", "custom_message"):
            _fill(node, msgspec.convert(record, _PiMessage, strict=False))
        elif entry.message:
            _fill(node, entry.message)
        chat.nodes.append(node)
    chat.current = chat.nodes[-1].id if chat.nodes else None
    yield chat


def _entry(record: dict[str, Any]) -> _PiEntry:
    try:
        return msgspec.convert(record, _PiEntry, strict=False)
    except msgspec.ValidationError:  # one line in a new shape must not cost the whole session
        place = msgspec.convert({key: record.get(key) for key in ("id", "parentId")}, _PiEntry)
        return msgspec.structs.replace(place, message=_PiMessage(content={"type": str(record.get("type"))}))


def _fill(node: ForeignNode, message: _PiMessage) -> None:
    parts = content.parts_of(message.content)
    if message.role == "assistant":
        node.model, node.finish = message.model or "", _FINISHES.get(message.stop_reason)
        node.parts = parts or [f"*{message.error_message}*" if node.finish == "error" else ""]
    elif message.role == "toolResult":
        node.parts = [Result(message.tool_call_id, parts, bool(message.is_error), message.tool_name)]
    elif message.exclude_from_context or not message.display:  # it must not reach a model from here either
        node.parts = [Hidden()]
    elif message.role == "bashExecution":
        call = ForeignCall("", "run_command", {"command": message.command})
        node.speaker = "user"
        node.parts = [
            f"!{message.command}",
            call,
            Result("", [message.output], message.exit_code not in (None, 0, "0")),
        ]
    else:
        node.speaker, node.parts = "user", parts or [message.summary]
