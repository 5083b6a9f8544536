"""Appending to a conversation's log, and reading it back in order."""

import time
from collections.abc import Iterable
from sqlite3 import Connection

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from tether_tui.core import jsontext
from tether_tui.core.errors import NotFoundError
from tether_tui.core.messages import Message
from tether_tui.sessions import search
from tether_tui.sessions.entries import (
    AssistantChunk,
    AssistantMessage,
    Entry,
    TurnEnd,
    TurnStart,
    message_of,
)
from tether_tui.sessions.writers import Writers


class SessionEvent(Struct, frozen=True):
    seq: int
    type: str
    data: msgspec.Raw
    time: float = 0


def append(db: Connection, conversation: str, entries: Iterable[Entry], writers: Writers) -> None:
    """Adds what a running turn has done, and notes who is running it in case they die."""
    now = time.time()
    query = "INSERT OR IGNORE INTO conversations (id, created, updated) VALUES (?, ?, ?)"
    db.execute(query, (conversation, now, now))
    for entry in entries:
        seq = insert(db, conversation, entry, now)
        match entry:
            case TurnStart(turn):
                row = (turn, conversation, seq, writers.own_id())
                db.execute("INSERT INTO open_turns VALUES (?, ?, ?, ?, '')", row)
            case TurnEnd(turn):
                db.execute("DELETE FROM open_turns WHERE turn = ?", (turn,))
            case Message():
                _advance_head(db, conversation, entry, now)


def insert(db: Connection, conversation: str, entry: Entry, at: float) -> int:
    """Writes one event, and keeps the tables that are derived from the log in step with it."""
    query = "SELECT ifnull(max(seq), 0) + 1 FROM events WHERE conversation = ?"
    (seq,) = db.execute(query, (conversation,)).fetchone()
    if isinstance(entry, AssistantMessage):
        sources = events_of(db, conversation, entry.id, AssistantChunk.type, "seq")
        entry = replace(entry, source_event_seqs=tuple(map(int, sources)))
    row = (conversation, seq, at, entry.type, message_of(entry), jsontext.dump(entry))
    db.execute("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?)", row)
    if isinstance(entry, Message):
        _index(db, conversation, entry, seq)
    return int(seq)


def events_of(db: Connection, conversation: str, message: str, kind: str, column: str = "data") -> list[str]:
    query = f"SELECT {column} FROM events WHERE conversation = ? AND message = ? AND type = ? ORDER BY seq"
    return [value for (value,) in db.execute(query, (conversation, message, kind))]


def events(db: Connection, conversation: str, start: int = 1) -> list[SessionEvent]:
    query = "SELECT seq, type, data, time FROM events WHERE conversation = ? AND seq >= ? ORDER BY seq"
    rows = db.execute(query, (conversation, start))
    return [SessionEvent(seq, kind, msgspec.Raw(data), at) for seq, kind, data, at in rows]


def last_failure(db: Connection, conversation: str, head: str | None) -> TurnEnd | None:
    """How the latest turn ended, if it failed and `head` is where it left off."""
    query = """SELECT data FROM events WHERE conversation = :conversation AND type = :type
        AND seq = (SELECT max(seq) FROM events WHERE conversation = :conversation)
        AND :head = (SELECT id FROM messages WHERE conversation = :conversation ORDER BY seq DESC LIMIT 1)"""
    row = db.execute(query, {"conversation": conversation, "type": TurnEnd.type, "head": head}).fetchone()
    end = msgspec.json.decode(row[0], type=TurnEnd) if row else None
    return end if end and end.error else None


def _advance_head(db: Connection, conversation: str, message: Message, now: float) -> None:
    query = "SELECT 1 FROM messages WHERE conversation = ? AND id = ?"
    if message.parent and not db.execute(query, (conversation, message.parent)).fetchone():
        raise NotFoundError("This conversation was deleted by another Tether.", "Start a new one.")
    db.execute("UPDATE conversations SET head = ?, updated = ? WHERE id = ?", (message.id, now, conversation))


def _index(db: Connection, conversation: str, message: Message, seq: int) -> None:
    row = (conversation, message.id, message.parent, seq, message.role, message.text)
    number = db.execute("INSERT INTO messages VALUES (NULL, ?, ?, ?, ?, ?, ?)", row).lastrowid
    search.index(db, number, message.text)
    if cost := message.usage and message.usage.cost:
        db.execute("UPDATE conversations SET cost = cost + ? WHERE id = ?", (cost, conversation))
