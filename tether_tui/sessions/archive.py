"""Tether's own export format: conversations with their whole logs, which import back as they were."""

import re
from sqlite3 import Connection
from typing import Literal

import msgspec
from msgspec import Struct

from tether_tui.core import jsontext
from tether_tui.core.errors import UsageError
from tether_tui.core.messages import Message
from tether_tui.core.request import Options
from tether_tui.sessions import conversations, log
from tether_tui.sessions.entries import ENTRY_TYPES, AssistantMessage, Entry, TurnEnd, TurnStart, message_of


class Archived(Struct, frozen=True):
    id: str
    title: str
    created: float
    updated: float
    head: str | None
    events: list[log.SessionEvent]
    options: Options = Options()


class Archive(Struct, frozen=True):
    format: Literal["tether"]
    version: int
    conversations: list[msgspec.Raw]


VERSION = 1


def export_json(db: Connection, ids: list[str]) -> str:
    packed = [msgspec.Raw(msgspec.json.encode(_archived(db, conversation))) for conversation in ids]
    return jsontext.dump(Archive("tether", VERSION, packed)) + "\n"


def read(raw: msgspec.Raw) -> Archived:
    return msgspec.json.decode(raw, type=Archived)


def restore(db: Connection, archived: Archived) -> int:
    """Adds whatever is not there already, and says how many messages that was."""
    if not re.fullmatch(r"[0-9a-z_-]{1,64}", archived.id):
        raise UsageError(f"{archived.id[:80]!r} is not a conversation id.")
    entries = [(_entry(event), event.time) for event in archived.events]
    is_new = db.execute(
        "INSERT OR IGNORE INTO conversations (id, title, created, updated, options) VALUES (?, ?, ?, ?, ?)",
        (archived.id, archived.title, archived.created, archived.updated, jsontext.dump(archived.options)),
    ).rowcount
    stored = set() if is_new else {_identity(_entry(event)) for event in log.events(db, archived.id)}
    rows = db.execute("SELECT id FROM messages WHERE conversation = ?", (archived.id,))
    messages = {message for (message,) in rows}
    # Events of a message that was still arriving when it was exported are left for a later import.
    finished = {entry.id for entry, _ in entries if isinstance(entry, Message)}
    known = len(messages)
    for entry, at in entries:
        owner = message_of(entry)
        if _identity(entry) in stored or (owner and owner not in finished):
            continue
        if isinstance(entry, Message):
            _check(entry, messages)
            messages.add(entry.id)
        log.insert(db, archived.id, [(entry, at)])
    if len(messages) > known:
        if archived.head not in messages:
            raise UsageError(f"Its head, {archived.head}, is not one of its messages.")
        query = """UPDATE conversations SET head = ?1, updated = ?2
            WHERE id = ?3 AND (updated <= ?2 OR head IS NULL)"""
        db.execute(query, (archived.head, archived.updated, archived.id))
    return len(messages) - known


def _archived(db: Connection, conversation: str) -> Archived:
    record = conversations.get(db, conversation)
    return Archived(
        id=record.id,
        title=record.title,
        created=record.created,
        updated=record.updated,
        head=record.head,
        events=log.events(db, record.id),
        options=record.options,
    )


def _entry(event: log.SessionEvent) -> Entry:
    if event.type not in ENTRY_TYPES:
        raise UsageError(f"Event {event.seq} has the unknown type {event.type!r}.")
    return msgspec.json.decode(event.data, type=ENTRY_TYPES[event.type])


def _identity(entry: Entry) -> tuple[str, str | None, str]:
    subject = entry.turn if isinstance(entry, TurnStart | TurnEnd) else message_of(entry)
    return entry.type, subject, getattr(entry, "call_id", "")


def _check(message: Message, earlier: set[str]) -> None:
    if message.id in earlier or (message.parent is not None and message.parent not in earlier):
        raise UsageError(f"Message {message.id} is repeated, or comes before its parent.")
    if isinstance(message, AssistantMessage):
        nested = [*(call.arguments for call in message.calls), message.native, message.data]
        nested += [call.result.data for call in message.calls if call.result]
        for text in filter(None, nested):
            jsontext.parse(text)
