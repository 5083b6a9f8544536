"""Closes the turns that a dead process left open."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from sqlite3 import Connection

import msgspec

from tether_tui.core.assembly import begun, grown
from tether_tui.core.errors import Failure
from tether_tui.core.events import MessageCompleted, MessageStarted
from tether_tui.core.messages import Message, ToolResult
from tether_tui.sessions import conversations, log, tree
from tether_tui.sessions.database import Database
from tether_tui.sessions.entries import (
    AssistantChunk,
    AssistantMessage,
    AssistantStart,
    Entry,
    ToolResultEntry,
    TurnEnd,
    TurnStart,
    UserMessage,
)
from tether_tui.sessions.writers import Writers

_INTERRUPTED = Failure("internal", "Tether closed before this turn was over.")
_NO_RESULT = ToolResult(
    "Interrupted: Tether closed before this call finished. It may have partly run.", "cancelled"
)


async def recover_in(database: Database) -> None:
    """Takes the write lock only if there is something to do."""
    if await database.read(abandoned_turns, database.writers):
        await database.write(recover, database.writers)


def abandoned_turns(db: Connection, writers: Writers) -> list[tuple[str, str, int]]:
    rows = db.execute("SELECT turn, conversation, seq, writer FROM open_turns").fetchall()
    return [
        (turn, conversation, seq) for turn, conversation, seq, writer in rows if not writers.is_alive(writer)
    ]


def recover(db: Connection, writers: Writers) -> None:
    for turn, conversation, first_seq in abandoned_turns(db, writers):
        row = db.execute("SELECT head FROM conversations WHERE id = ?", (conversation,)).fetchone()
        head = row[0] if row else None
        entries = [event.entry() for event in log.events(db, conversation, first_seq)]
        match entries:
            case [TurnStart(), UserMessage() as prompt, *_] if prompt.calls:  # the user's own command
                log.append(db, conversation, _missing_results(tree.get(db, conversation, prompt.id)), writers)
        for start in (one for one in entries if isinstance(one, AssistantStart) and one.turn == turn):
            log.append(db, conversation, _missing_entries(db, conversation, start), writers)
            if head == start.parent:  # otherwise the user has moved to another branch, and stays there
                head = start.message_id
        log.append(db, conversation, [TurnEnd(turn, "truncated", _INTERRUPTED)], writers)
        conversations.move_head(db, conversation, head)


def _missing_entries(db: Connection, conversation: str, start: AssistantStart) -> list[Entry]:
    """The results that a saved reply lacks, or else the reply itself, put together from its chunks."""
    if saved := tree.path(db, conversation, start.message_id, 1):
        return _missing_results(saved[0])
    stored = log.events_of(db, conversation, start.message_id, AssistantChunk.type)
    chunks = list(_readable(stored, AssistantChunk))
    end = MessageCompleted(
        start.message_id,
        text="".join(chunk.content for chunk in chunks if chunk.channel == "text"),
        thinking="".join(chunk.content for chunk in chunks if chunk.channel == "thinking"),
        finish="truncated",
    )
    message = begun(MessageStarted(start.message_id, start.parent, start.model))
    return [AssistantMessage.of(grown(message, end))]


def _missing_results(message: Message) -> list[Entry]:
    return [ToolResultEntry(message.id, call.id, _NO_RESULT) for call in message.calls if call.result is None]


def _readable[E](rows: Iterable[str], kind: type[E]) -> Iterator[E]:
    for row in rows:
        with suppress(msgspec.DecodeError):
            yield msgspec.json.decode(row, type=kind)
