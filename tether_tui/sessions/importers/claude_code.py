"""A session file of Claude Code. One reply can take several lines, and a subagent's lines are marked."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec
from msgspec import Struct

from tether_tui.sessions.importers import content
from tether_tui.sessions.importers.chat import ForeignChat, ForeignNode, ForeignPart, Hidden, seconds

_COMMAND_TAG = re.compile(r"<(command-name|command-args|bash-input)>([^<]*)</\1>")
_OUTPUT_TAG = re.compile(r"</?(?:local-command|bash)-std(?:out|err)>")


class _ClaudeCodeMessage(Struct):
    id: str | None = None
    model: str | None = None
    content: Any = None


class _ClaudeCodeLine(Struct, rename="camel"):
    type: str = ""
    uuid: str | None = None
    parent_uuid: str | None = None
    logical_parent_uuid: str | None = None  # what came before a compaction
    session_id: str = ""
    agent_id: str | None = None
    cwd: str | None = None
    timestamp: float | str | None = None
    message: _ClaudeCodeMessage | str | None = None
    attachment: Any = None
    is_sidechain: bool | None = None
    is_meta: bool | None = None
    is_compact_summary: bool | None = None
    is_api_error_message: bool | None = None
    summary: Any = None
    leaf_uuid: str | None = None
    custom_title: str | None = None
    ai_title: str | None = None


def recognises(record: dict[str, Any]) -> bool:
    return "type" in record and any(key in record for key in ("sessionId", "leafUuid", "isSnapshotUpdate"))


def read(records: Iterable[dict[str, Any]]) -> Iterator[ForeignChat]:
    main = ForeignChat("claude-code", "", [])
    chats = {"": main}
    chat_of: dict[str | None, ForeignChat] = {}
    summaries: dict[str | None, str] = {}
    given_title = ""
    for line in map(_line, records):
        given_title = line.custom_title or given_title
        main.title = line.ai_title or main.title
        if line.type == "summary" and line.summary:
            summaries[line.leaf_uuid] = line.summary
        if not line.uuid:
            continue
        parent = line.parent_uuid or line.logical_parent_uuid
        if not line.is_sidechain:
            chat, main.id = main, line.session_id  # a resumed session starts with a copy of the earlier one
        elif (chat := chat_of.get(parent, main)) is main:
            agent = f"{line.session_id} {line.agent_id or line.uuid}"
            chat = chats.setdefault(agent, ForeignChat("claude-code", agent, [], is_minor=True))
        if parent and parent not in chat_of and chat.nodes:
            parent = chat.nodes[-1].id
        chat.folder = chat.folder or line.cwd
        chat.nodes.append(_node(line, line.uuid, parent))
        chat_of[line.uuid] = chat
    own_summaries = (summary for leaf, summary in reversed(summaries.items()) if leaf in chat_of)
    main.title = given_title or main.title or next(own_summaries, "")
    yield from (chat for chat in chats.values() if chat.nodes)


def _line(record: dict[str, Any]) -> _ClaudeCodeLine:
    try:
        return msgspec.convert(record, _ClaudeCodeLine, strict=False)
    except msgspec.ValidationError:  # one line in a new shape must not cost the whole session
        keys = {"uuid", "parentUuid", "sessionId", "isSidechain"} & record.keys()
        place = msgspec.convert({key: record[key] for key in keys}, _ClaudeCodeLine, strict=False)
        return msgspec.structs.replace(
            place, message=_ClaudeCodeMessage(content={"type": str(record.get("type"))})
        )


def _node(line: _ClaudeCodeLine, name: str, parent: str | None) -> ForeignNode:
    node = ForeignNode(name, parent, time=seconds(line.timestamp))
    match line.attachment:
        case {"type": "queued_command", "prompt": prompt}:  # typed while a turn was running
            node.speaker, node.parts = "user", content.parts_of(prompt)
        case {"type": _}:
            node.parts = [Hidden()]
    if not isinstance(message := line.message, _ClaudeCodeMessage):
        return node
    node.parts = [Hidden()] if line.is_meta else content.parts_of(message.content)
    if line.type == "assistant":
        node.model, node.reply = message.model or "", message.id or ""
        node.finish = "error" if line.is_api_error_message else None
    else:
        node.speaker = "summary" if line.is_compact_summary else "user"
        node.parts = [_as_typed(part) if isinstance(part, str) else part for part in node.parts]
    return node


def _as_typed(text: str) -> ForeignPart:
    """Slash commands, shell commands and their output are stored inside tags."""
    if text.startswith("<system-reminder>") and text.rstrip().endswith("</system-reminder>"):
        return Hidden()
    if text.startswith(("<command-", "<bash-input>")) and (tags := _COMMAND_TAG.findall(text)):
        return " ".join("!" * (tag == "bash-input") + words for tag, words in tags).strip()
    return _OUTPUT_TAG.sub("", text) if _OUTPUT_TAG.match(text) else text
