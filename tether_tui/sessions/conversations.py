"""The list of conversations, and what is kept about each beside its log."""

import time
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from sqlite3 import Connection
from typing import Any

import msgspec
from msgspec import Struct

from tether_tui.core import jsontext
from tether_tui.core.conversation import Prompt, Readings, as_one_draft
from tether_tui.core.errors import NotFoundError, UsageError
from tether_tui.core.messages import Message, new_id
from tether_tui.core.request import Options
from tether_tui.sessions import damage, drafts
from tether_tui.sessions.entries import TurnStart
from tether_tui.sessions.writers import Writers

# Each opening numbers its envelopes in a range of its own, so no `seq` is ever used twice.
ENVELOPES_PER_OPENING = 10**9
DRAFT, QUEUE = "draft", "queue"  # slots for unsent words; an attached window has a slot of its own
_UNUSED_SECONDS = 7 * 24 * 3600


class Record(Struct, frozen=True):
    id: str
    title: str
    created: float
    updated: float
    head: str | None
    cost: float
    openings: int
    folder: str | None
    runs: tuple[str, ...]  # of the comparison that is on show
    options: Options
    chosen: frozenset[str]  # the options that are stored, which includes those that the user has cleared


def create(db: Connection) -> str:
    now = time.time()
    unused = """DELETE FROM conversations
        WHERE head IS NULL AND updated < ? AND id NOT IN (SELECT conversation FROM drafts)"""
    db.execute(unused, (now - _UNUSED_SECONDS,))
    conversation = new_id()
    db.execute("INSERT INTO conversations (id, created, updated) VALUES (?, ?, ?)", (conversation, now, now))
    return conversation


def claim_unstarted(db: Connection, writers: Writers, on_screen: Collection[str]) -> str | None:
    """One in which only a draft was left. That is taken at once, so that no other process takes it too."""
    if conversation := drafts.abandoned(db, writers, on_screen):
        drafts.take(db, conversation, writers, DRAFT, is_alone=True)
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
    query = """SELECT id, title, created, updated, head, cost, openings, folder, runs, options
        FROM conversations WHERE id = ?"""
    if (row := db.execute(query, (conversation,)).fetchone()) is None:
        raise NotFoundError(f"There is no conversation {conversation}.")
    *columns, runs, options = row
    try:
        chosen = msgspec.json.decode(options, type=dict[str, Any])
        settings = msgspec.json.decode(runs, type=tuple[str, ...]), msgspec.convert(chosen, Options)
    except msgspec.DecodeError:
        damage.note(f"The settings of conversation {conversation} cannot be read.")
        chosen, settings = {}, ((), Options())
    columns += *settings, frozenset(chosen)
    return Record(*columns)


def begin_opening(db: Connection, conversation: str) -> Record:
    record = get(db, conversation)
    db.execute("UPDATE conversations SET openings = openings + 1 WHERE id = ?", (conversation,))
    return record


def prompts(db: Connection, limit: int = 1000) -> tuple[Prompt, ...]:
    """Newest first, each with the mentions that attached something to it."""
    query = """SELECT text, iif(instr(text, '@'),
            (SELECT data FROM events WHERE conversation = messages.conversation AND seq = messages.seq), NULL)
        FROM messages WHERE role = 'user' AND length(text) < 100000
        AND conversation IN (SELECT id FROM conversations) ORDER BY number DESC LIMIT ?"""
    found: dict[str, Prompt] = {}
    for text, event in db.execute(query, (limit,)):
        if text and text not in found:
            found[text] = Prompt(text, mentions=_mentions_of(event) if event else ())
    return tuple(found.values())


def _mentions_of(event: str) -> tuple[Readings, ...]:
    with suppress(msgspec.DecodeError):
        return as_one_draft([Prompt("", msgspec.json.decode(event, type=Message).attachments)]).mentions
    return ()


def rename(db: Connection, conversation: str, title: str) -> None:
    db.execute("UPDATE conversations SET title = ? WHERE id = ?", (title, conversation))


def pin(db: Connection, conversation: str, *, is_pinned: bool) -> None:
    db.execute("UPDATE conversations SET pinned = ? WHERE id = ?", (is_pinned, get(db, conversation).id))


def mark_one_shot(db: Connection, conversation: str, *, is_one_shot: bool) -> None:
    db.execute("UPDATE conversations SET one_shot = ? WHERE id = ?", (is_one_shot, conversation))


def move_to_folder(db: Connection, conversation: str, folder: str) -> None:
    db.execute("UPDATE conversations SET folder = ? WHERE id = ?", (folder, conversation))


def choose(db: Connection, conversation: str, options: Mapping[str, object]) -> None:
    """Stores these options and leaves the others alone. A value of None is stored too: it clears one."""
    query = """UPDATE conversations
        SET options = json_set(iif(json_valid(options), options, '{}'), '$.' || ?, json(?)) WHERE id = ?"""
    db.executemany(query, [(name, jsontext.dump(value), conversation) for name, value in options.items()])


def fill_in(db: Connection, conversation: str, title: str, folder: str, options: Options) -> None:
    """Stores whichever of these the conversation does not have yet."""
    query = """UPDATE conversations SET title = iif(title = '', ?, title), folder = ifnull(folder, ?)
        WHERE id = ?"""
    db.execute(query, (title, folder, conversation))
    chosen = get(db, conversation).chosen
    choose(db, conversation, {k: v for k, v in msgspec.to_builtins(options).items() if k not in chosen})


def move_head(db: Connection, conversation: str, head: str | None) -> None:
    db.execute("UPDATE conversations SET head = ? WHERE id = ?", (head, conversation))


def show_runs(db: Connection, conversation: str, runs: Sequence[str]) -> None:
    db.execute("UPDATE conversations SET runs = ? WHERE id = ?", (jsontext.dump(runs), conversation))


def latest_turn(db: Connection, conversation: str) -> str | None:
    """The id of the turn that was started last, by any Tether."""
    query = """SELECT iif(json_valid(data), json_extract(data, '$.turn'), NULL) FROM events
        WHERE conversation = ? AND message IS NULL AND type = ? ORDER BY seq DESC LIMIT 1"""
    return next((turn for (turn,) in db.execute(query, (conversation, TurnStart.type))), None)


def is_answered_elsewhere(db: Connection, conversation: str, writers: Writers) -> bool:
    """Whether another Tether that is still alive has a turn running in it."""
    running = db.execute("SELECT writer FROM open_turns WHERE conversation = ?", (conversation,)).fetchall()
    return any(writer != writers.own_id() and writers.is_alive(writer) for (writer,) in running)
