"""Every conversation that can be read, for listing and exporting."""

from collections.abc import Iterable
from functools import lru_cache
from sqlite3 import Connection, DatabaseError
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from tether_tui.core.request import Options
from tether_tui.core.text import one_line
from tether_tui.sessions import conversations, damage
lazy from tether_tui.sessions import deletion

ConversationId = Annotated[str, Meta(pattern=r"\A[0-9a-z_-]{1,64}\Z")]

_COLUMNS = "id, title, created, updated, head, options, folder, pinned, one_shot, runs, cost"


class Listing(Struct, frozen=True, array_like=True):
    id: ConversationId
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


def listings(db: Connection, *, is_thorough: bool = False) -> list[Listing]:
    """The conversations that have a message, newest first.

    Messages whose conversation's row is lost are looked for if damage is met, or if `is_thorough`.
    """
    rows, is_partial = damage.readable_rows(db, "conversations", _COLUMNS, Listing)
    found = {listing.id: _checked(listing) for listing in rows}
    if is_partial or is_thorough:
        owners = damage.readable_rows(db, "messages", "conversation", tuple[ConversationId])[0]
        for lost in {owner for (owner,) in owners} - found.keys():
            if not deletion.is_under_way(db, lost):
                found[lost] = _rebuilt(db, lost)
    return _newest_first(one for one in found.values() if one.head)


def newest(db: Connection, limit: int) -> list[Listing]:
    """The first of `listings`, without reading the others unless damage is met."""
    condition = "id IN (SELECT id FROM conversations WHERE head NOT NULL ORDER BY updated DESC, id LIMIT ?)"
    rows, is_partial = damage.readable_rows(db, "conversations", _COLUMNS, Listing, condition, limit)
    return listings(db)[:limit] if is_partial else _newest_first(map(_checked, rows))


def _newest_first(found: Iterable[Listing]) -> list[Listing]:
    return sorted(found, key=lambda one: (-one.updated, one.id))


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
    rows, _ = damage.readable_rows(db, "conversations", _COLUMNS, Listing, "id = ?", conversation)
    return _checked(rows[0]) if rows else _rebuilt(db, conversation)


def _checked(listing: Listing) -> Listing:
    if _are_readable(listing.options, listing.runs):
        return listing
    damage.note(f"The settings of conversation {listing.id} cannot be read.")
    return msgspec.structs.replace(listing, options="{}", runs="[]")


@lru_cache(maxsize=64)  # most conversations have the same settings as many others
def _are_readable(options: str, runs: str) -> bool:
    try:
        msgspec.json.decode(options, type=Options)
        msgspec.json.decode(runs, type=list[str])
    except msgspec.DecodeError:
        return False
    return True


def _rebuilt(db: Connection, conversation: str) -> Listing:
    """What a conversation's messages tell of it."""
    damage.note(f"The title and settings of conversation {conversation} cannot be read.")
    key, shape = ("conversation = ?", conversation), tuple[int, str, str]
    messages = sorted(damage.readable_rows(db, "messages", "seq, id, substr(text, 1, 200)", shape, *key)[0])
    times = [at for (at,) in damage.readable_rows(db, "events", "time", tuple[float], *key)[0]] or [0]
    title, head = (one_line(messages[0][2], 60), messages[-1][1]) if messages else ("", None)
    return Listing(conversation, title, min(times), max(times), head)
