"""Reading the tree of messages: a page or the whole of a branch, and the ways between branches."""

import sys
from collections import defaultdict
from sqlite3 import Connection, DatabaseError

import msgspec
from msgspec.structs import replace

from tether_tui.core.errors import NotFoundError
from tether_tui.core.messages import Branch, Message
from tether_tui.sessions import attachments, damage, log, salvage
from tether_tui.sessions.entries import ToolResultEntry

# The test on `seq` ends the walk even if damage has made a message its own ancestor.
_PATH = """
    WITH RECURSIVE path (parent, seq) AS (
        SELECT parent, seq FROM messages WHERE conversation = :conversation AND id = :head
        UNION ALL
        SELECT messages.parent, messages.seq FROM path
        JOIN messages ON conversation = :conversation AND id = path.parent AND messages.seq < path.seq
        LIMIT :limit
    )
    SELECT ifnull(data, ''),
        (SELECT count(*) FROM messages WHERE conversation = :conversation AND parent IS path.parent),
        (SELECT count(*) FROM messages
            WHERE conversation = :conversation AND parent IS path.parent AND seq <= path.seq)
    FROM path LEFT JOIN events ON conversation = :conversation AND events.seq = path.seq
    ORDER BY path.seq
"""


def path(db: Connection, conversation: str, head: str | None, limit: int = -1) -> tuple[Message, ...]:
    """The messages that lead to `head`, oldest first: the last `limit` of them, or all."""
    return tuple(attachments.loaded(db, conversation, one) for one in _path(db, conversation, head, limit))


def page(db: Connection, conversation: str, head: str | None, limit: int) -> tuple[Message, ...]:
    """As `path`, but only what a viewer needs."""
    return tuple(message.for_viewers() for message in _path(db, conversation, head, limit))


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
    return any(step.id == message for step in _path(db, conversation, head, -1))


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


def _path(db: Connection, conversation: str, head: str | None, limit: int) -> list[Message]:
    try:
        found = _indexed_path(db, conversation, head, limit)
        if not found or len(found) == limit or found[0].parent is None:
            return found
    except msgspec.DecodeError, TypeError:
        pass
    except DatabaseError as error:
        damage.expect(error)
    messages = salvage.messages_in(salvage.sound_log(db, conversation))
    found = _path_among(messages, salvage.head_among(messages, head))
    return found[-limit:] if limit > 0 else found


def _indexed_path(db: Connection, conversation: str, head: str | None, limit: int) -> list[Message]:
    messages = []
    values = {"conversation": conversation, "head": head, "limit": min(limit, sys.maxsize)}
    for data, siblings, position in db.execute(_PATH, values):
        message = msgspec.json.decode(data, type=Message)
        if message.calls:
            message = _with_results(db, conversation, message)
        messages.append(_placed(message, position, siblings))
    return messages


def _path_among(messages: dict[str, Message], head: str | None) -> list[Message]:
    """As `path`, in a whole tree that has been read already."""
    replies: dict[str | None, list[str]] = defaultdict(list)
    for message in messages.values():
        replies[message.parent].append(message.id)
    found = []
    while head in messages:
        message, siblings = messages[head], replies[messages[head].parent]
        found.append(_placed(message, siblings.index(head) + 1, len(siblings)))
        head = message.parent
    return found[::-1]


def _placed(message: Message, position: int, siblings: int) -> Message:
    return replace(message, branch=Branch(position, siblings)) if siblings > 1 else message


def _with_results(db: Connection, conversation: str, message: Message) -> Message:
    stored = log.events_of(db, conversation, message.id, ToolResultEntry.type)
    entries = (msgspec.json.decode(data, type=ToolResultEntry) for data in stored)
    return message.with_results({entry.call_id: entry.result for entry in entries})
