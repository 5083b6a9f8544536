"""Appending to a conversation's log, and reading it back in order.

On disk, attachments and the chunks of finished replies are kept apart from the other events. Nothing
outside this module sees that: the log reads back exactly as it was written.
"""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext, suppress
from sqlite3 import Connection
from typing import NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from tether_tui.core import jsontext
from tether_tui.core.errors import NotFoundError
from tether_tui.core.messages import Message
from tether_tui.sessions import attachments, chunks, damage, search
from tether_tui.sessions.entries import (
    ENTRY_TYPES,
    AssistantChunk,
    AssistantMessage,
    Entry,
    TurnEnd,
    TurnStart,
    message_of,
)
from tether_tui.sessions.writers import Writers
lazy from tether_tui.sessions import deletion

_OF_MESSAGE = "conversation = ? AND message = ? AND type = ?"


class _EventRow(NamedTuple):
    seq: int
    type: str
    data: str
    time: float


class SessionEvent(Struct, frozen=True):
    seq: int
    type: str
    data: msgspec.Raw
    time: float = 0

    @classmethod
    def of(cls, seq: int, at: float, entry: Entry) -> SessionEvent:
        return cls(seq, entry.type, msgspec.Raw(msgspec.json.encode(entry)), at)

    def entry(self) -> Entry:
        """Raises ValueError if the event is not one of Tether's."""
        if self.type not in ENTRY_TYPES:
            raise ValueError(f"Event {self.seq} has the unknown type {self.type!r}.")
        try:
            return msgspec.json.decode(self.data, type=ENTRY_TYPES[self.type])
        except msgspec.DecodeError as error:
            raise ValueError(f"Event {self.seq}: {error}") from None


def append(db: Connection, conversation: str, entries: Sequence[Entry], writers: Writers) -> None:
    """Adds what a running turn has done, and notes who is running it in case they die."""
    now = time.time()
    query = "INSERT OR IGNORE INTO conversations (id, created, updated) VALUES (?, ?, ?)"
    if db.execute(query, (conversation, now, now)).rowcount and deletion.is_under_way(db, conversation):
        raise _deleted()
    has_messages = any(isinstance(entry, Message) for entry in entries)  # most commits hold only chunks
    with search.indexing(db) if has_messages else nullcontext():
        first_seq = insert(db, conversation, [(entry, now) for entry in entries])
    for seq, entry in enumerate(entries, first_seq):
        match entry:
            case TurnStart(turn):
                query = "INSERT INTO open_turns (turn, conversation, seq, writer) VALUES (?, ?, ?, ?)"
                db.execute(query, (turn, conversation, seq, writers.own_id()))
            case TurnEnd(turn):
                db.execute("DELETE FROM open_turns WHERE turn = ?", (turn,))
            case Message():
                _advance_head(db, conversation, entry, now)


def insert(db: Connection, conversation: str, entries: Iterable[tuple[Entry, float]]) -> int:
    """Writes entries with their times, and returns the first seq. Call it inside `search.indexing`."""
    query = "SELECT ifnull(max(seq), 0) + 1 FROM events WHERE conversation = ?"
    (first_seq,) = db.execute(query, (conversation,)).fetchone()
    rows: list[tuple[int, float, Entry]] = []
    new_chunks: dict[str, list[chunks.LoggedChunk]] = defaultdict(list)
    for seq, (entry, at) in enumerate(entries, first_seq):
        if isinstance(entry, AssistantChunk):
            new_chunks[entry.message_id].append((seq, at, entry))
            continue
        if isinstance(entry, AssistantMessage):
            earlier = _take_chunk_rows(db, conversation, entry.id) if first_seq > 1 else []
            entry = _pack_chunks(db, conversation, entry, earlier + new_chunks.pop(entry.id, []))
        rows.append((seq, at, attachments.stored(db, conversation, entry)))
    for unfinished in new_chunks.values():
        rows += unfinished
    db.executemany(
        "INSERT INTO events VALUES (?, ?, ?, ?, ?, ?)",
        [(conversation, seq, at, one.type, message_of(one), jsontext.dump(one)) for seq, at, one in rows],
    )
    if messages := [(seq, entry) for seq, _, entry in rows if isinstance(entry, Message)]:
        _list_messages(db, conversation, messages)
    return int(first_seq)


def repack_next(db: Connection, conversation: str, after_seq: int) -> int | None:
    """Brings one message from an older schema into today's form. Returns its seq, or None at the end."""
    query = """SELECT seq, type, data, time FROM events
        WHERE conversation = ? AND seq > ? AND type LIKE '%/message' ORDER BY seq LIMIT 1"""
    if (row := db.execute(query, (conversation, after_seq)).fetchone()) is None:
        return None
    event = _event(*row)
    try:
        entry = original = event.entry()
    except ValueError:  # it is damaged, and its chunks may be all that is left of it
        return event.seq
    if isinstance(entry, AssistantMessage):
        entry = _pack_chunks(db, conversation, entry, _take_chunk_rows(db, conversation, entry.id))
    if (entry := attachments.stored(db, conversation, entry)) != original:
        query = "UPDATE events SET data = ? WHERE conversation = ? AND seq = ?"
        db.execute(query, (jsontext.dump(entry), conversation, event.seq))
    return event.seq


def events(db: Connection, conversation: str, start: int = 1) -> list[SessionEvent]:
    """Every event from `start` on that can be read."""
    condition = "conversation = ? AND seq >= ?"
    rows, is_partial = damage.readable_rows(
        db, "events", "seq, type, data, time", _EventRow, condition, conversation, start
    )
    if is_partial:
        damage.note(f"Part of the log of conversation {conversation} cannot be read.")
    return [event for event in _expanded(db, conversation, rows, with_files=True) if event.seq >= start]


def latest(db: Connection, conversation: str, count: int) -> list[SessionEvent]:
    """The last `count` events, without the bytes of attachments."""
    query = "SELECT seq, type, data, time FROM events WHERE conversation = ? ORDER BY seq DESC LIMIT ?"
    rows = db.execute(query, (conversation, count)).fetchall()
    return _expanded(db, conversation, rows, with_files=False)[-count:]


def chunks_of(db: Connection, conversation: str, message: str) -> list[SessionEvent]:
    query = "SELECT seq, type, data, time FROM events WHERE conversation = ? AND message = ?"
    rows = db.execute(query, (conversation, message)).fetchall()
    found = _expanded(db, conversation, rows, with_files=False)
    return [event for event in found if event.type == AssistantChunk.type]


def bookkeeping(db: Connection, conversation: str) -> Iterator[Entry]:
    """The entries that are neither messages nor their chunks."""
    query = """SELECT seq, type, data, time FROM events
        WHERE conversation = ? AND type NOT LIKE '%/message' AND type != ?"""
    for row in db.execute(query, (conversation, AssistantChunk.type)).fetchall():
        with suppress(ValueError):
            yield _event(*row).entry()


def events_of(db: Connection, conversation: str, message: str, kind: str) -> list[str]:
    """The JSON of a message's events of one kind, as stored. A finished reply's chunks are not among them."""
    query = f"SELECT data FROM events WHERE {_OF_MESSAGE} ORDER BY seq"
    return [data for (data,) in db.execute(query, (conversation, message, kind))]


def last_failure(db: Connection, conversation: str, head: str | None) -> TurnEnd | None:
    """How the latest turn ended, if it failed and `head` is where it left off."""
    query = """SELECT data FROM events WHERE conversation = ?1 AND type = ?2
        AND seq = (SELECT max(seq) FROM events WHERE conversation = ?1)
        AND ?3 = (SELECT id FROM messages WHERE conversation = ?1 ORDER BY seq DESC LIMIT 1)"""
    for (data,) in damage.attempt(db, query, (conversation, TurnEnd.type, head)) or ():
        with suppress(msgspec.DecodeError):
            end = msgspec.json.decode(data, type=TurnEnd)
            return end if end.error else None
    return None


def _event(seq: int, kind: str, data: str, at: float) -> SessionEvent:
    return SessionEvent(seq, kind, msgspec.Raw(data), at)


def _take_chunk_rows(db: Connection, conversation: str, message: str) -> list[chunks.LoggedChunk]:
    key = (conversation, message, AssistantChunk.type)
    taken = []
    for seq, at, data in db.execute(
        f"SELECT seq, time, data FROM events WHERE {_OF_MESSAGE} ORDER BY seq", key
    ):
        with suppress(msgspec.DecodeError):  # the finished reply holds a damaged chunk's words too
            taken.append((seq, at, msgspec.json.decode(data, type=AssistantChunk)))
    db.execute(f"DELETE FROM events WHERE {_OF_MESSAGE}", key)
    return taken


def _pack_chunks(
    db: Connection, conversation: str, reply: AssistantMessage, sources: list[chunks.LoggedChunk]
) -> AssistantMessage:
    """Returns the reply as it is stored: its `source_event_seqs` can be read from the packed chunks."""
    if sources:
        row = (conversation, reply.id, chunks.pack(sources, reply))
        db.execute("INSERT INTO packed_chunks VALUES (?, ?, ?)", row)
    return replace(reply, source_event_seqs=()) if reply.source_event_seqs else reply


def _packed_chunks(db: Connection, conversation: str, reply: Message) -> list[chunks.LoggedChunk]:
    condition = "conversation = ? AND message = ?"
    rows, is_partial = damage.readable_rows(
        db, "packed_chunks", "data", tuple[bytes], condition, conversation, reply.id
    )
    with suppress(ValueError):
        if not is_partial:
            return chunks.unpack(rows[0][0], reply) if rows else []
    damage.note(f"The chunks of a reply in conversation {conversation} cannot be read. Its text is whole.")
    return []


def _expanded(
    db: Connection, conversation: str, rows: Iterable[_EventRow], *, with_files: bool
) -> list[SessionEvent]:
    """The events that these rows stand for, in order."""

    def expand(event: SessionEvent) -> Iterator[SessionEvent]:
        entry = stored = event.entry()
        if isinstance(entry, AssistantMessage) and (sources := _packed_chunks(db, conversation, entry)):
            yield from (SessionEvent.of(*source) for source in sources)
            entry = replace(entry, source_event_seqs=tuple(seq for seq, _, _ in sources))
        if with_files:
            entry = attachments.loaded(db, conversation, entry)
        yield event if entry is stored else SessionEvent.of(event.seq, event.time, entry)

    found: list[SessionEvent] = []
    for row in rows:
        try:
            found += expand(_event(*row))
        except ValueError, TypeError:
            damage.note(f"Event {row[0]} of conversation {conversation} is damaged.")
    return sorted(found, key=lambda event: event.seq)


def _advance_head(db: Connection, conversation: str, message: Message, now: float) -> None:
    query = "SELECT 1 FROM messages WHERE conversation = ? AND id = ?"
    if message.parent and not db.execute(query, (conversation, message.parent)).fetchone():
        raise _deleted()
    db.execute("UPDATE conversations SET head = ?, updated = ? WHERE id = ?", (message.id, now, conversation))


def _deleted() -> NotFoundError:
    return NotFoundError("This conversation was deleted by another Tether.", "Start a new one.")


def _list_messages(db: Connection, conversation: str, messages: Sequence[tuple[int, Message]]) -> None:
    rows = [(conversation, one.id, one.parent, seq, one.role, one.text) for seq, one in messages]
    db.executemany("INSERT INTO messages VALUES (NULL, ?, ?, ?, ?, ?, ?)", rows)
    if cost := sum(message.usage.cost or 0 for _, message in messages if message.usage):
        db.execute("UPDATE conversations SET cost = cost + ? WHERE id = ?", (cost, conversation))
