"""Tether's own export format: conversations with their whole logs, which import back as they were."""

from collections.abc import Iterable, Iterator
from sqlite3 import Connection
from typing import Any

import msgspec
from msgspec import Struct

from tether_tui.core import jsontext
from tether_tui.core.messages import Message
from tether_tui.core.request import Options
from tether_tui.sessions import log, salvage
from tether_tui.sessions.catalogue import ConversationId, Listing
from tether_tui.sessions.entries import ENTRY_TYPES, AssistantChunk, Entry, message_of

VERSION = 1


class Restorable(Struct, frozen=True):
    """A conversation that has been checked, and is ready to be stored. Each entry comes with its time."""

    listing: Listing
    entries: list[tuple[Entry, float]]


class _Archived(Struct, frozen=True, omit_defaults=True, kw_only=True):
    id: ConversationId
    title: str
    created: float
    updated: float
    head: str | None
    events: list[Any]
    options: dict[str, Any] | None = None
    folder: str | None = None
    pinned: bool = False
    one_shot: bool = False
    runs: list[str] = []


class _ArchivedEvent(Struct):
    seq: int
    type: str
    data: dict[str, Any]
    time: float = 0


def pieces(db: Connection, listings: Iterable[Listing]) -> Iterator[str]:
    """The export, a conversation at a time."""
    yield f'{{"format":"tether","version":{VERSION},"conversations":['
    for number, listing in enumerate(listings):
        yield "," * bool(number) + jsontext.dump(_archived(db, listing))
    yield "]}\n"


def read(record: object) -> Restorable:
    """Raises ValueError, or msgspec's ValidationError, if `record` is not a sound conversation."""
    archived = msgspec.convert(record, _Archived)
    msgspec.convert(archived.options or {}, Options)
    entries = [
        (_entry(event), event.time) for event in msgspec.convert(archived.events, list[_ArchivedEvent])
    ]
    messages: set[str] = set()
    for message in (entry for entry, _ in entries if isinstance(entry, Message)):
        if message.id in messages or (message.parent is not None and message.parent not in messages):
            raise ValueError(f"Message {message.id} is repeated, or comes before its parent.")
        salvage.check_nested_json(message)
        messages.add(message.id)
    if messages and archived.head not in messages:
        raise ValueError(f"Its head, {archived.head}, is not one of its messages.")
    fields = msgspec.structs.asdict(archived)
    del fields["events"]
    fields |= {"options": jsontext.dump(archived.options or {}), "runs": jsontext.dump(archived.runs)}
    # Events of a message that was still arriving when it was exported are left for a later import.
    finished = [
        (entry, at) for entry, at in entries if message_of(entry) in messages or not message_of(entry)
    ]
    return Restorable(Listing(**fields), finished)


def restore(db: Connection, conversation: Restorable) -> int:
    """Adds whatever is not there already, and says how many messages that was.

    Call it inside `search.indexing`.
    """
    listing, entries = conversation.listing, conversation.entries
    query = """INSERT OR IGNORE INTO conversations
        (id, title, created, updated, options, folder, pinned, one_shot)
        VALUES (:id, :title, :created, :updated, :options, :folder, :pinned, :one_shot)"""
    values = msgspec.structs.asdict(listing)
    if not db.execute(query, values).rowcount:
        stored = _stored_identities(db, listing.id)
        entries = [(entry, at) for entry, at in entries if _identity(entry) not in stored]
    log.insert(db, listing.id, entries)
    if added := sum(isinstance(entry, Message) for entry, _ in entries):
        query = """UPDATE conversations SET head = :head, runs = :runs, updated = :updated
            WHERE id = :id AND (updated <= :updated OR head IS NULL)"""
        db.execute(query, values)
    return added


def _archived(db: Connection, listing: Listing) -> _Archived:
    events = salvage.sound_log(db, listing.id)
    return _Archived(
        id=listing.id,
        title=listing.title,
        created=listing.created,
        updated=listing.updated,
        head=salvage.head_among(salvage.messages_in(events), listing.head),
        events=events,
        options=jsontext.parse(listing.options),
        folder=listing.folder or None,
        pinned=listing.pinned,
        one_shot=listing.one_shot,
        runs=jsontext.parse(listing.runs),
    )


def _entry(event: _ArchivedEvent) -> Entry:
    if event.type not in ENTRY_TYPES:
        raise ValueError(f"Event {event.seq} has the unknown type {event.type!r}.")
    return msgspec.convert(event.data, ENTRY_TYPES[event.type])


def _identity(entry: Entry) -> tuple[str, str | None, str]:
    """What makes two entries the same one. A message and its chunks count as one."""
    if isinstance(entry, Message | AssistantChunk):
        return "message", message_of(entry), ""
    subject = message_of(entry) or getattr(entry, "turn", None) or getattr(entry, "id", None)
    return entry.type, subject, getattr(entry, "call_id", "")


def _stored_identities(db: Connection, conversation: str) -> set[tuple[str, str | None, str]]:
    rows = db.execute("SELECT id FROM messages WHERE conversation = ?", (conversation,))
    identities: set[tuple[str, str | None, str]] = {("message", message, "") for (message,) in rows}
    return identities | {_identity(entry) for entry in log.bookkeeping(db, conversation)}
