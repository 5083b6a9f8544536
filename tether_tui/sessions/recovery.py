"""Closes the turns that a dead process left open."""

from sqlite3 import Connection

import msgspec

from tether_tui.core.errors import Failure
from tether_tui.core.messages import Message, ToolResult
from tether_tui.sessions import conversations, log, tree
from tether_tui.sessions.entries import (
    AssistantChunk,
    AssistantMessage,
    AssistantStart,
    Entry,
    ToolResultEntry,
    TurnEnd,
)
from tether_tui.sessions.writers import Writers

_INTERRUPTED = Failure("internal", "Tether closed before this turn was over.")
_NO_RESULT = ToolResult(
    "Interrupted: Tether closed before this call finished. It may have partly run.", "cancelled"
)

_QUEUE_TO_DRAFT = """UPDATE conversations SET draft = queue || iif(draft = '', '', char(10, 10) || draft)
    FROM open_turns WHERE turn = ? AND id = conversation AND queue != ''"""


def abandoned_turns(db: Connection, writers: Writers) -> list[tuple[str, str, int]]:
    rows = db.execute("SELECT turn, conversation, seq, writer FROM open_turns").fetchall()
    return [
        (turn, conversation, seq) for turn, conversation, seq, writer in rows if not writers.is_alive(writer)
    ]


def recover(db: Connection, writers: Writers) -> None:
    for turn, conversation, first_seq in abandoned_turns(db, writers):
        row = db.execute("SELECT head FROM conversations WHERE id = ?", (conversation,)).fetchone()
        head = row[0] if row else None
        for start in _replies_started(db, conversation, turn, first_seq):
            log.append(db, conversation, _missing_entries(db, conversation, start), writers)
            if head == start.parent:  # otherwise the user has moved to another branch, and stays there
                head = start.message_id
        db.execute(_QUEUE_TO_DRAFT, (turn,))
        log.append(db, conversation, [TurnEnd(turn, "truncated", _INTERRUPTED)], writers)
        conversations.move_head(db, conversation, head)


def _replies_started(db: Connection, conversation: str, turn: str, first_seq: int) -> list[AssistantStart]:
    stored = (event for event in log.events(db, conversation, first_seq) if event.type == AssistantStart.type)
    starts = (msgspec.json.decode(event.data, type=AssistantStart) for event in stored)
    return [start for start in starts if start.turn == turn]


def _missing_entries(db: Connection, conversation: str, start: AssistantStart) -> list[Entry]:
    """The results that a saved reply lacks, or else the reply itself, put together from its chunks."""
    if saved := tree.path(db, conversation, start.message_id, 1):
        unanswered = (call for call in saved[0].calls if call.result is None)
        return [ToolResultEntry(start.message_id, call.id, _NO_RESULT) for call in unanswered]
    stored = log.events_of(db, conversation, start.message_id, AssistantChunk.type)
    chunks = [msgspec.json.decode(data, type=AssistantChunk) for data in stored]
    message = Message(
        id=start.message_id,
        role="assistant",
        text="".join(chunk.content for chunk in chunks if chunk.channel == "text"),
        parent=start.parent,
        thinking="".join(chunk.content for chunk in chunks if chunk.channel == "thinking"),
        model=start.model,
        finish="truncated",
    )
    return [AssistantMessage.of(message)]
