"""A session file of codex. Its `event_msg` lines repeat what the others say, so they are not read."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from tether_tui.sessions.importers import responses
from tether_tui.sessions.importers.chat import ForeignChat, ForeignNode, ForeignPart, Hidden, Missing, seconds

# codex sends these in the user's name.
_INJECTED = re.compile(
    r"\s*(<(environment_context|user_instructions|turn_aborted|permissions|skill|subagent_notification)[ >]"
    r"|# AGENTS\.md instructions|</?image\b[^>]*>\s*\Z)"
)
_WITHOUT_WORDS = {"ghost_snapshot", "compaction", "compaction_summary"}


def recognises(record: dict[str, Any]) -> bool:
    is_early_header = {"id", "timestamp", "instructions"} <= record.keys()
    return is_early_header or (
        record.get("type") in ("session_meta", "response_item") and "payload" in record
    )


def read(records: Iterable[dict[str, Any]]) -> Iterator[ForeignChat]:
    chat, model = ForeignChat("codex", "", []), ""
    for record in records:
        kind, payload = record.get("type"), record.get("payload")
        if not isinstance(payload, dict):  # the earliest versions wrote each item bare
            kind, payload = "response_item" if kind else "session_meta", record
        at = seconds(record.get("timestamp"))
        node = ForeignNode(
            str(len(chat.nodes)), chat.nodes[-1].id if chat.nodes else None, time=at, model=model
        )
        if kind == "session_meta" and not chat.id:
            chat.id, chat.folder, chat.created = (
                str(payload.get("id") or ""),
                str(payload.get("cwd") or "") or None,
                at,
            )
            chat.is_minor = isinstance(payload.get("source"), dict) and "subagent" in payload["source"]
        elif kind == "turn_context":
            model = str(payload.get("model") or model)
        elif kind == "compacted" and payload.get("message"):
            node.speaker, node.parts = "summary", [str(payload["message"])]
        elif kind == "compacted":
            node.parts = [Missing("encrypted compaction")]
        elif kind == "response_item" and payload.get("type") not in _WITHOUT_WORDS:
            node.speaker = "user" if payload.get("role") == "user" else "assistant"
            node.parts = _parts(payload)
        if node.parts:
            chat.nodes.append(node)
    if chat.nodes and not chat.id:
        chat.id = f"codex {chat.nodes[0].time}"
    yield chat


def _parts(item: dict[str, Any]) -> list[ForeignPart]:
    if item.get("role") in ("developer", "system"):
        return [Hidden()]
    parts = responses.parts_of(item)
    if item.get("role") == "user":
        return [Hidden() if isinstance(part, str) and _INJECTED.match(part) else part for part in parts]
    return parts
