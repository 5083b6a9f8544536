"""Every conversation that can be read, for listing and exporting."""

from sqlite3 import Connection, DatabaseError

import msgspec
from msgspec import Struct

from tether_tui.core.request import Options
from tether_tui.core.text import one_line
from tether_tui.sessions import conversations, damage, deletion

_COLUMNS = "id, title, created, updated, head, options, folder, pinned, one_shot, runs, cost"


class Listing(Struct, frozen=True, array_like=True):
    id: str
    title: str
    created: float
    updated: float
    head: str | None = None
    options: str = "{}"  # JSON: what the user chose, with nulls for what they cleared
    folder: str | None = None
    pinned: bool = False
    one_shot: bool = False
    runs: str = "[]"  # JSON: the ids of the runs that are shown side by side
    cost: float = 0


def listings(db: Connection) -> list[Listing]:
    """The conversations that have a message, newest first."""
    rows, is_partial = damage.readable_rows(db, "conversations", _COLUMNS)
    found = {listing.id: listing for listing in map(_listing, rows) if listing}
    if is_partial or len(found) < len(rows):
        damage.note("The titles and settings of some conversations cannot be read.")
        owners = {owner for (owner,) in damage.readable_rows(db, "messages", "conversation")[0]}
        lost = (owner for owner in owners - found.keys() if not deletion.is_under_way(db, owner))
        found |= {conversation: _rebuilt(db, conversation) for conversation in lost}
    return sorted((one for one in found.values() if one.head), key=lambda one: (-one.updated, one.id))


def find(db: Connection, start: str | None) -> Listing:
    """The conversation whose id is or begins with `start`. With None, the latest."""
    try:
        return listing_of(db, conversations.find(db, start))
    except DatabaseError as error:
        damage.expect(error)
        if found := next((one for one in listings(db) if start in (None, one.id)), None):
            return found
        raise


def listing_of(db: Connection, conversation: str) -> Listing:
    rows, _ = damage.readable_rows(db, "conversations", _COLUMNS, "id = ?", (conversation,))
    return (_listing(rows[0]) if rows else None) or _rebuilt(db, conversation)


def _listing(row: tuple[object, ...]) -> Listing | None:
    try:
        listing = msgspec.convert(row, Listing, strict=False)
    except msgspec.ValidationError:
        return None
    try:
        msgspec.json.decode(listing.options, type=Options)
        msgspec.json.decode(listing.runs, type=list[str])
    except msgspec.DecodeError:
        damage.note(f"The settings of conversation {listing.id} cannot be read.")
        return msgspec.structs.replace(listing, options="{}", runs="[]")
    return listing


def _rebuilt(db: Connection, conversation: str) -> Listing:
    """What a conversation's messages tell of it."""
    key = ("conversation = ?", (conversation,))
    messages = sorted(damage.readable_rows(db, "messages", "seq, id, substr(text, 1, 200)", *key)[0])
    times = [at for (at,) in damage.readable_rows(db, "events", "time", *key)[0]] or [0]
    title, head = (one_line(messages[0][2], 60), messages[-1][1]) if messages else ("", None)
    return Listing(conversation, title, min(times), max(times), head)
