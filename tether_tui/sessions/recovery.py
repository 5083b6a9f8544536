"""Closes the turns that a dead process left open."""

from sqlite3 import Connection

import msgspec

from tether_tui.core.errors import Failure
from tether_tui.core.messages import Message, ToolResult
from tether_tui.sessions import log, tree
from tether_tui.sessions.entries import (
    AssistantChunk,
    AssistantMessage,
    AssistantStart,
    ToolResultEntry,
    TurnEnd,
)
from tether_tui.sessions.writers import Writers

_INTERRUPTED = Failure("internal", "Tether closed before this turn was over.")
_NO_RESULT = ToolResult(
    "Interrupted: Tether closed before this call finished. It may have partly run.", "cancelled"
)


def abandoned_turns(db: Connection, writers: Writers) -> list[tuple[str, str, int]]:
    rows = db.execute("SELECT turn, conversation, seq, writer FROM open_turns").fetchall()
    return [
        (turn, conversation, seq) for turn, conversation, seq, writer in rows if not writers.is_alive(writer)
    ]


def recover(db: Connection, writers: Writers) -> None:
    for turn, conversation, first_seq in abandoned_turns(db, writers):
        (head,) = db.execute("SELECT head FROM conversations WHERE id = ?", (conversation,)).fetchone() or (
            None,
        )
        events = (
            event for event in log.events(db, conversation, first_seq) if event.type == AssistantStart.type
        )
        for start in (msgspec.json.decode(event.data, type=AssistantStart) for event in events):
            if start.turn == turn:
                _close_message(db, conversation, start, writers)
                head = start.message_id if head == start.parent else head
        log.append(db, conversation, [TurnEnd(turn, "truncated", _INTERRUPTED)], writers)
        db.execute("UPDATE conversations SET head = ? WHERE id = ?", (head, conversation))


def _close_message(db: Connection, conversation: str, start: AssistantStart, writers: Writers) -> None:
    if saved := tree.path(db, conversation, start.message_id, 1):
        unanswered = (call for call in saved[0].calls if call.result is None)
        log.append(
            db,
            conversation,
            [ToolResultEntry(start.message_id, call.id, _NO_RESULT) for call in unanswered],
            writers,
        )
        return
    stored = log.events_of(db, conversation, start.message_id, AssistantChunk.type)
    chunks = [msgspec.json.decode(data, type=AssistantChunk) for data in stored]
    text, thinking = (
        "".join(chunk.content for chunk in chunks if chunk.channel == name) for name in ("text", "thinking")
    )
    message = Message(
        start.message_id, "assistant", text, start.parent, thinking, model=start.model, finish="truncated"
    )
    log.append(db, conversation, [AssistantMessage.of(message)], writers)
