"""The list of conversations, and what is kept about each beside its log."""

import time
from sqlite3 import Connection
from typing import Any

import msgspec
from msgspec import Struct

from tether_tui.core import jsontext
from tether_tui.core.errors import NotFoundError, UsageError
from tether_tui.core.messages import new_id
from tether_tui.core.protocol import ConversationSummary
from tether_tui.core.request import Options
from tether_tui.sessions import search
from tether_tui.sessions.writers import Writers

# Each opening numbers its envelopes in a range of its own, so no `seq` is ever used twice.
ENVELOPES_PER_OPENING = 10**9
_UNUSED_SECONDS = 7 * 24 * 3600


class Record(Struct, frozen=True):
    id: str
    title: str
    created: float
    updated: float
    head: str | None
    options: Options
    cost: float
    draft: str
    openings: int


def create(db: Connection, writers: Writers, *, take_draft: bool) -> str:
    now = time.time()
    unused = "DELETE FROM conversations WHERE head IS NULL AND draft = '' AND updated < ?"
    db.execute(unused, (now - _UNUSED_SECONDS,))
    if take_draft:
        drafts = """SELECT id, draft, draft_writer FROM conversations
            WHERE head IS NULL AND draft != '' ORDER BY updated DESC"""
        for conversation, draft, writer in db.execute(drafts).fetchall():
            if not writers.is_alive(writer):
                save_draft(db, conversation, draft, writers)
                return str(conversation)
    conversation = new_id()
    db.execute("INSERT INTO conversations (id, created, updated) VALUES (?, ?, ?)", (conversation, now, now))
    return conversation


def find(db: Connection, start: str | None) -> str:
    """The conversation whose id is or begins with `start`. With None, the latest."""
    if start is None:
        query = "SELECT id FROM conversations WHERE head NOT NULL ORDER BY updated DESC LIMIT 1"
        if (latest := db.execute(query).fetchone()) is None:
            raise NotFoundError("There is no conversation yet.")
        return str(latest[0])
    query = "SELECT id FROM conversations WHERE id >= ?1 AND id < ?1 || '~' ORDER BY id LIMIT 2"
    found = [str(conversation) for (conversation,) in db.execute(query, (start.strip().lower(),))]
    if not found or not start.strip():
        raise NotFoundError(f"There is no conversation {start}.", "`tether list` shows them.")
    if len(found) > 1 and found[0] != start:
        raise UsageError(f"More than one conversation starts with {start}.", "Give more of its id.")
    return found[0]


def get(db: Connection, conversation: str) -> Record:
    query = f"SELECT {', '.join(Record.__struct_fields__)} FROM conversations WHERE id = ?"
    if (row := db.execute(query, (conversation,)).fetchone()) is None:
        raise NotFoundError(f"There is no conversation {conversation}.")
    fields: dict[str, Any] = dict(zip(Record.__struct_fields__, row, strict=True))
    fields["options"] = msgspec.json.decode(fields["options"], type=Options)
    return Record(**fields)


def begin_opening(db: Connection, conversation: str) -> Record:
    record = get(db, conversation)
    db.execute("UPDATE conversations SET openings = openings + 1 WHERE id = ?", (conversation,))
    return record


def summaries(db: Connection) -> tuple[ConversationSummary, ...]:
    query = "SELECT id, title, updated FROM conversations WHERE head NOT NULL ORDER BY updated DESC"
    return tuple(ConversationSummary(*row) for row in db.execute(query))


def prompts(db: Connection, limit: int = 1000) -> tuple[str, ...]:
    query = """SELECT text FROM messages WHERE role = 'user' AND length(text) < 100000
        ORDER BY number DESC LIMIT ?"""
    return tuple(dict.fromkeys(text for (text,) in db.execute(query, (limit,)) if text))


def describe(db: Connection, conversation: str, title: str, options: Options) -> None:
    query = "UPDATE conversations SET title = ?, options = ? WHERE id = ?"
    db.execute(query, (title, jsontext.dump(options), conversation))


def move_head(db: Connection, conversation: str, head: str | None) -> None:
    db.execute("UPDATE conversations SET head = ? WHERE id = ?", (head, conversation))


def save_draft(db: Connection, conversation: str, draft: str, writers: Writers) -> None:
    query = "UPDATE conversations SET draft = ?, draft_writer = ? WHERE id = ?"
    db.execute(query, (draft, writers.own_id(), conversation))


def save_queue(db: Connection, conversation: str, queue: str, writers: Writers) -> None:
    """Keeps it with the running turn, for recovery to find."""
    query = "UPDATE open_turns SET queue = ? WHERE conversation = ? AND writer = ?"
    db.execute(query, (queue, conversation, writers.own_id()))


def delete(db: Connection, conversation: str, writers: Writers) -> None:
    running = db.execute("SELECT writer FROM open_turns WHERE conversation = ?", (conversation,)).fetchall()
    if any(writer != writers.own_id() and writers.is_alive(writer) for (writer,) in running):
        raise UsageError("Another Tether is answering in this conversation.", "Stop it there first.")
    search.forget(db, conversation)
    for table in ("messages", "events", "open_turns"):
        db.execute(f"DELETE FROM {table} WHERE conversation = ?", (conversation,))
    db.execute("DELETE FROM conversations WHERE id = ?", (conversation,))
