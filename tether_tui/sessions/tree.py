"""Reading the tree of messages: a page or the whole of a branch, and the ways between branches."""

import sys
from sqlite3 import Connection

import msgspec
from msgspec.structs import replace

from tether_tui.core.errors import NotFoundError
from tether_tui.core.messages import Branch, Message
from tether_tui.sessions import log
from tether_tui.sessions.entries import ToolResultEntry

_PATH = """
    WITH RECURSIVE path (parent, seq) AS (
        SELECT parent, seq FROM messages WHERE conversation = :conversation AND id = :head
        UNION ALL
        SELECT messages.parent, messages.seq FROM path
        JOIN messages ON conversation = :conversation AND id = path.parent
        LIMIT :limit
    )
    SELECT data,
        (SELECT count(*) FROM messages WHERE conversation = :conversation AND parent IS path.parent),
        (SELECT count(*) FROM messages
            WHERE conversation = :conversation AND parent IS path.parent AND seq <= path.seq)
    FROM path JOIN events ON conversation = :conversation AND events.seq = path.seq
    ORDER BY path.seq
"""


def path(db: Connection, conversation: str, head: str | None, limit: int = -1) -> tuple[Message, ...]:
    """The messages that lead to `head`, oldest first: the last `limit` of them, or all."""
    messages = []
    values = {"conversation": conversation, "head": head, "limit": min(limit, sys.maxsize)}
    for data, siblings, position in db.execute(_PATH, values):
        message = msgspec.json.decode(data, type=Message)
        if message.calls:
            message = _with_results(db, conversation, message)
        messages.append(replace(message, branch=Branch(position, siblings)) if siblings > 1 else message)
    return tuple(messages)


def page(db: Connection, conversation: str, head: str | None, limit: int) -> tuple[Message, ...]:
    return tuple(message.for_viewers() for message in path(db, conversation, head, limit))


def get(db: Connection, conversation: str, message: str) -> Message:
    if found := path(db, conversation, message, 1):
        return found[0]
    raise NotFoundError(f"There is no message {message} in this conversation.")


def children(db: Connection, conversation: str, parent: str | None) -> list[str]:
    query = "SELECT id FROM messages WHERE conversation = ? AND parent IS ? ORDER BY seq"
    return [child for (child,) in db.execute(query, (conversation, parent))]


def tip(db: Connection, conversation: str, message: str) -> str:
    """The newest message that descends from `message`, or itself."""
    query = """
        WITH RECURSIVE below (id, seq) AS (
            SELECT id, seq FROM messages WHERE conversation = :conversation AND id = :message
            UNION ALL
            SELECT messages.id, messages.seq FROM below
            CROSS JOIN messages ON conversation = :conversation AND parent = below.id
        )
        SELECT id FROM below ORDER BY seq DESC LIMIT 1
    """
    get(db, conversation, message)
    return str(db.execute(query, {"conversation": conversation, "message": message}).fetchone()[0])


def leads_to(db: Connection, conversation: str, message: str, head: str | None) -> bool:
    return any(step.id == message for step in path(db, conversation, head))


def neighbour(db: Connection, conversation: str, message: str, step: int) -> str:
    """The tip of the branch `step` places along from the one that `message` starts."""
    siblings = children(db, conversation, get(db, conversation, message).parent)
    return tip(db, conversation, siblings[(siblings.index(message) + step) % len(siblings)])


def prompt_of(db: Connection, conversation: str, message: str | None) -> Message | None:
    """The user's message that began the turn which `message` is in."""
    while message:
        found = get(db, conversation, message)
        if found.role == "user":
            return found
        message = found.parent
    return None


def _with_results(db: Connection, conversation: str, message: Message) -> Message:
    stored = log.events_of(db, conversation, message.id, ToolResultEntry.type)
    entries = (msgspec.json.decode(data, type=ToolResultEntry) for data in stored)
    return message.with_results({entry.call_id: entry.result for entry in entries})
