"""Keeps a conversation in step with other Tethers that have it open. Callers hold its lock."""

from itertools import product
from sqlite3 import Connection

from msgspec.structs import replace

from tether_tui.agent.undoable import settle_interrupted
from tether_tui.core.errors import NotFoundError
from tether_tui.core.messages import Message
from tether_tui.runtime.conversation import Conversation
from tether_tui.sessions import comparisons, conversations, recovery, tree
from tether_tui.sessions.comparisons import Position
from tether_tui.sessions.conversations import Record
from tether_tui.sessions.database import Database

_ANSWERING = "Another Tether is answering in this conversation, so this goes on in a branch of its own."
_ELSEWHERE = "Another Tether has moved this conversation to another branch. This message stays on yours."
_MOVED = "Another Tether has moved this conversation to this branch. The one you were on is kept."
_OVERLAPPED = "Another Tether sent a message here meanwhile. It is on a branch of its own."


async def follow(conversation: Conversation, *, is_sending: bool = False) -> None:
    """Catches up with other windows. A message never goes on a branch that its writer has not seen."""
    if conversation.is_busy or (conversation.journal.has_unsaved and not is_sending):
        return
    await conversation.journal.commit()
    database = conversation.database
    await recovery.recover_in(database)
    try:
        record, is_answered_elsewhere = await database.read(_look, conversation)
    except NotFoundError:  # it is the tour, or it has been deleted, which saving will report
        return
    conversation.details.follow(record, conversation.can_switch_to)
    conversation.announce()
    await _show_late_results(conversation)
    if is_answered_elsewhere:
        if is_sending:
            _part_ways(conversation, _ANSWERING)
        return
    if _is_at(conversation.position, record):
        conversation.others.have_clashed = False
    elif is_sending or conversation.others.last_seen != (record.head, record.runs):
        conversation.others.last_seen = record.head, record.runs
        await _catch_up(conversation, record, is_sending)


async def look_for_a_clash(conversation: Conversation) -> None:
    """At the end of a turn, says so if another window has started one since this one began."""
    latest = await conversation.database.read(conversations.latest_turn, conversation.id)
    if latest and latest != conversation.others.own_turn:
        conversation.others.have_clashed = True
        if not conversation.journal.has_unsaved:
            await conversation.show(conversation.position)  # with the new fork marked
        conversation.notify(_OVERLAPPED)


async def _catch_up(conversation: Conversation, record: Record, is_sending: bool) -> None:
    read = conversation.database.read
    position = await read(comparisons.stored_position, record)
    is_ahead = await read(_is_ahead, record.id, position, conversation.position)
    if not is_ahead and (is_sending or conversation.others.have_clashed):
        if not conversation.others.have_clashed:
            _part_ways(conversation, _ELSEWHERE)
        return
    if (waiting := conversation.comparison) and not waiting.prompt and position.comparison is None:
        position = Position(position.heads * len(waiting.runs), waiting)
    conversation.stand_at(position, await read(comparisons.failures_at, record.id, position))
    conversation.view.state = replace(conversation.view.state, cost=record.cost)
    await conversation.show(position)
    if not is_ahead:
        conversation.notify(_MOVED)


async def _show_late_results(conversation: Conversation) -> None:
    """Calls that were read while another window was running them may have their results by now."""
    state = conversation.view.state
    shown = (message for branch in (state, *state.runs) for message in branch.messages)
    waiting = [message for message in shown if _unanswered(message)]
    if not waiting:
        return
    if await conversation.database.read(_has_new_results, conversation.id, waiting):
        await conversation.show(conversation.position)


def _has_new_results(db: Connection, conversation: str, shown: list[Message]) -> bool:
    return any(
        _unanswered(stored) < _unanswered(message)
        for message in shown
        for stored in tree.path(db, conversation, message.id, 1)
    )


def _unanswered(message: Message) -> int:
    return sum(call.result is None for call in message.calls)


def _part_ways(conversation: Conversation, remark: str) -> None:
    conversation.others.have_clashed = True
    conversation.remarks.append(remark)


def _look(db: Connection, conversation: Conversation) -> tuple[Record, bool]:
    is_answered = conversations.is_answered_elsewhere(db, conversation.id, conversation.database.writers)
    return conversations.get(db, conversation.id), is_answered


def _is_at(position: Position, record: Record) -> bool:
    comparison = position.comparison
    return record.head in position.heads and record.runs == (
        comparison.runs if comparison and comparison.prompt else ()
    )


def _is_ahead(db: Connection, conversation: str, theirs: Position, ours: Position) -> bool:
    """Also if our head is gone, as when an import has joined that message to the next."""
    return any(
        own is None or tree.leads_to(db, conversation, own, other) or not tree.path(db, conversation, own, 1)
        for own, other in product(set(ours.heads), theirs.heads)
    )


async def recover(database: Database) -> None:
    """Closes the turns of windows that have died, and then looks at the files that they were writing."""
    await recovery.recover_in(database)
    await settle_interrupted(database)
