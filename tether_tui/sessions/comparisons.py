"""Where a conversation stands: at the end of one branch, or of each of several that are being compared."""

from contextlib import suppress
from sqlite3 import Connection

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from tether_tui.core.conversation import PAGE_SIZE
from tether_tui.core.messages import Message
from tether_tui.sessions import conversations, log, tree
from tether_tui.sessions.entries import ComparisonStart, TurnEnd


class Position(Struct, frozen=True):
    heads: tuple[str | None, ...]  # one for each run
    comparison: ComparisonStart | None = None


class Pages(Struct, frozen=True):
    """The messages that a viewer is given for a position."""

    shared: tuple[Message, ...]
    columns: tuple[tuple[Message, ...], ...] = ()


class Stored(Struct, frozen=True):
    """All that is needed to open a conversation."""

    record: conversations.Record
    position: Position
    pages: Pages
    failures: tuple[TurnEnd | None, ...]


def as_stored(db: Connection, record: conversations.Record) -> Stored:
    position = stored_position(db, record)
    return Stored(record, position, pages_at(db, record.id, position), failures_at(db, record.id, position))


def failures_at(db: Connection, conversation: str, position: Position) -> tuple[TurnEnd | None, ...]:
    """For each run, how its latest turn ended, if that was badly."""
    if position.comparison is None or not position.comparison.prompt:
        return (log.last_failure(db, conversation, position.heads[0]),) * len(position.heads)
    query = """SELECT data FROM events WHERE conversation = ? AND message IS NULL AND type = ?
        AND json_valid(data) AND json_extract(data, '$.run') = ? ORDER BY seq DESC LIMIT 1"""
    rows = (
        db.execute(query, (conversation, TurnEnd.type, run)).fetchone() for run in position.comparison.runs
    )
    ends = (row and msgspec.json.decode(row[0], type=TurnEnd) for row in rows)
    return tuple(end if end and end.reason != "stop" else None for end in ends)


def recorded(db: Connection, conversation: str) -> list[ComparisonStart]:
    """Newest first."""
    query = (
        "SELECT data FROM events WHERE conversation = ? AND message IS NULL AND type = ? ORDER BY seq DESC"
    )
    found = []
    for (data,) in db.execute(query, (conversation, ComparisonStart.type)):
        with suppress(msgspec.DecodeError):  # its answers are still there, as ordinary branches
            found.append(msgspec.json.decode(data, type=ComparisonStart))
    return found


def on_show(db: Connection, conversation: str) -> ComparisonStart | None:
    """The comparison of which no answer has been kept yet."""
    if runs := conversations.get(db, conversation).runs:
        return next((one for one in recorded(db, conversation) if one.runs == runs), None)
    return None


def stored_position(db: Connection, record: conversations.Record) -> Position:
    comparison = on_show(db, record.id) if record.runs else None
    return position_of(db, record.id, comparison) if comparison else Position((record.head,))


def position_of(db: Connection, conversation: str, comparison: ComparisonStart) -> Position:
    """A run that has no message yet stands at the prompt."""
    begun = tree.children(db, conversation, comparison.prompt)
    heads = (
        tree.tip(db, conversation, run) if run in begun else comparison.prompt for run in comparison.runs
    )
    return Position(tuple(heads), comparison)


def store_position(db: Connection, conversation: str, position: Position) -> None:
    conversations.move_head(db, conversation, position.heads[0])
    conversations.show_runs(db, conversation, position.comparison.runs if position.comparison else ())


def pages_at(db: Connection, conversation: str, position: Position) -> Pages:
    comparison, heads = position.comparison, position.heads
    if comparison is None:
        return Pages(tree.page(db, conversation, heads[0], PAGE_SIZE))
    if not comparison.prompt:
        return Pages(tree.page(db, conversation, heads[0], PAGE_SIZE), ((),) * len(heads))
    columns = tuple(column(db, conversation, comparison.prompt, head) for head in heads)
    return Pages(tree.page(db, conversation, comparison.prompt, PAGE_SIZE), columns)


def column(db: Connection, conversation: str, prompt: str, head: str | None) -> tuple[Message, ...]:
    """All the messages after `prompt` that lead to `head`. The first is not marked as a fork."""
    for limit in (PAGE_SIZE, -1) if head != prompt else ():
        page = tree.page(db, conversation, head, limit)
        for place, message in enumerate(page):
            if message.parent == prompt:
                return (replace(message, branch=None), *page[place + 1 :])
    return ()
