"""Replaces imported messages that the source now has in a fuller form, under the same ids.

The first import may have lacked the export's files, caught a reply half written, or been made by a version
of Tether that carried less. Adding only the missing messages would leave those on side branches, and the
branch on show as poor as it was.
"""

import re
from sqlite3 import Connection

import msgspec
from msgspec.structs import replace

from tether_tui.core.messages import Message
from tether_tui.sessions import log, search, tree
from tether_tui.sessions.archive import Restorable
from tether_tui.sessions.catalogue import Listing
from tether_tui.sessions.entries import AssistantStart, Entry, SummaryMessage, message_of
from tether_tui.sessions.importers.chatgpt_text import without_markers

_TimedEntry = tuple[Entry, float]
_PLACEHOLDER = re.compile(r"\[image\]|^\[Not imported: .*\]$", re.M)


def renew(db: Connection, conversation: Restorable) -> tuple[int, int]:
    """Says how many messages it changed or added, and how many that differ it left as they were.

    Call it outside `search.indexing`.
    """
    name = conversation.listing.id
    if not (stored := _stored_messages(db, name)):
        return 0, 0
    fresh: dict[str, Message] = {
        entry.id: entry for entry, _ in conversation.entries if isinstance(entry, Message)
    }
    changed = [old for old in stored.values() if old.id in fresh and _content(old) != _content(fresh[old.id])]
    joined = _joined_to_calls(stored, fresh)
    added = {(one.parent, one.text) for one in fresh.values() if one.id not in stored}
    would_lose = any(_holds_more(old, fresh[old.id], (old.parent, old.text) in added) for old in changed)
    is_running = db.execute("SELECT 1 FROM open_turns WHERE conversation = ?", (name,)).fetchone()
    if not (changed or joined) or would_lose or is_running:
        return 0, len(changed)
    # A message must come after its parent in the log, so all that the user has added since is written again.
    (cost,) = db.execute("SELECT cost FROM conversations WHERE id = ?", (name,)).fetchone()
    events = log.events(db, name)
    if not _is_whole(db, name, events):
        return 0, len(changed)
    replaced = fresh.keys() | joined.keys()
    others = [(_repointed(event.entry(), joined), event.time) for event in events]
    others = [(entry, at) for entry, at in others if message_of(entry) not in replaced]
    before, after = _split_at_ancestors(others, fresh)
    _clear(db, name)
    with search.indexing(db):
        log.insert(db, name, [*before, *conversation.entries, *after])
    db.execute("UPDATE conversations SET cost = ? WHERE id = ?", (cost, name))
    _move_head(db, conversation.listing, joined)
    return len(changed) + len(fresh.keys() - stored.keys()), 0


def _stored_messages(db: Connection, name: str) -> dict[str, Message]:
    """Empty if one is damaged, since it could not be written again."""
    query = "SELECT data FROM events WHERE conversation = ? AND type LIKE '%/message' ORDER BY seq"
    try:
        messages = [msgspec.json.decode(data, type=Message) for (data,) in db.execute(query, (name,))]
    except msgspec.DecodeError, TypeError:
        return {}
    return {message.id: message for message in messages}


def _content(message: Message) -> tuple[object, ...]:
    counts = len(message.calls), len(message.attachments)
    return message.parent, message.text, message.thinking, message.model, message.citations, counts


def _holds_more(old: Message, fresh: Message, is_text_beside_it: bool) -> bool:
    """An export can lack its files, or be an older one, made while the reply was still being written."""
    if len(old.calls) > len(fresh.calls) or len(old.citations) > len(fresh.citations):
        return True
    files = {(file.name, file.size) for file in fresh.attachments}
    if any((file.name, file.size) not in files for file in old.attachments):
        return True
    is_canvas = old.text.startswith(("{", "**Canvas")) and fresh.text.startswith("**Canvas")
    if is_canvas or (fresh.calls and not old.calls):  # a Canvas and code may have been stored in another form
        return False
    if old.text and is_text_beside_it:  # an edited reply, whose first form comes in as a branch
        return False
    before, now = _plain_text(old.text or old.thinking), fresh.text if old.text else fresh.thinking
    return not all(word in now for word in set(re.findall(r"\w+", _PLACEHOLDER.sub("", before))))


def _plain_text(text: str) -> str:
    return str(without_markers([text], [])[0]).strip()


def _joined_to_calls(stored: dict[str, Message], fresh: dict[str, Message]) -> dict[str, str]:
    """Words that lead up to a call are now one message with it, under the call's id. Maps old ids to new."""
    prompts: dict[str | None, str | None] = {}  # of each message's turn, since the same words can come twice
    for one in (*stored.values(), *fresh.values()):
        prompts[one.id] = one.id if one.role == "user" else prompts.get(one.parent)
    callers = {
        (prompts[one.id], one.text.strip(), one.model): one.id
        for one in fresh.values()
        if one.calls and one.text
    }
    joined = {}
    for old in stored.values():
        may_be_joined = old.id not in fresh and not old.calls
        if may_be_joined and (caller := callers.get((prompts[old.id], _plain_text(old.text), old.model))):
            joined[old.id] = caller
    return joined


def _is_whole(db: Connection, name: str, events: list[log.SessionEvent]) -> bool:
    """Whether every stored event was read. Reading passes over those that are damaged."""
    read = {event.seq for event in events}
    return all(seq in read for (seq,) in db.execute("SELECT seq FROM events WHERE conversation = ?", (name,)))


def _repointed(entry: Entry, joined: dict[str, str]) -> Entry:
    if isinstance(entry, SummaryMessage) and entry.covers in joined:
        entry = replace(entry, covers=joined[entry.covers])
    if isinstance(entry, Message | AssistantStart) and entry.parent in joined:
        return replace(entry, parent=joined[entry.parent])
    return entry


def _split_at_ancestors(
    others: list[_TimedEntry], fresh: dict[str, Message]
) -> tuple[list[_TimedEntry], list[_TimedEntry]]:
    """A long conversation is stored in parts, so a fresh message may descend from one of the others."""
    ancestors = {message.parent for message in fresh.values()}
    for entry, _ in reversed(others):
        if isinstance(entry, Message) and entry.id in ancestors:
            ancestors.add(entry.parent)
    ancestors.discard(None)
    before = [(entry, at) for entry, at in others if message_of(entry) in ancestors]
    return before, [(entry, at) for entry, at in others if message_of(entry) not in ancestors]


def _clear(db: Connection, name: str) -> None:
    search.forget(db, db.execute("SELECT number, text FROM messages WHERE conversation = ?", (name,)))
    for table in ("messages", "events", "packed_chunks"):
        db.execute(f"DELETE FROM {table} WHERE conversation = ?", (name,))


def _move_head(db: Connection, listing: Listing, joined: dict[str, str]) -> None:
    """The branch that the user left on show stays there, unless the export has gone on from it."""
    query = "SELECT head, updated FROM conversations WHERE id = ?"
    head, updated = db.execute(query, (listing.id,)).fetchone()
    head = joined.get(head, head)
    if listing.updated >= updated and (
        listing.updated > updated or tree.leads_to(db, listing.id, head, listing.head)
    ):
        head, updated = listing.head, listing.updated
    db.execute("UPDATE conversations SET head = ?, updated = ? WHERE id = ?", (head, updated, listing.id))
