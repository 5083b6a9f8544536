"""A conversation's log as a whole tree, whatever damage the database has taken."""

from sqlite3 import Connection

import msgspec
from msgspec.structs import replace

from tether_tui.core import jsontext
from tether_tui.core.messages import Message
from tether_tui.sessions import damage, log
from tether_tui.sessions.entries import AssistantMessage, SummaryMessage, ToolResultEntry, UserMessage
from tether_tui.sessions.log import SessionEvent

_MESSAGE_TYPES = {UserMessage.type, AssistantMessage.type, SummaryMessage.type}


def sound_log(db: Connection, conversation: str) -> list[SessionEvent]:
    """Every event that can be read. Each message in it is valid, and comes after its parent."""
    events = {event.seq: event for event in log.events(db, conversation)}
    for event in list(events.values()):
        if event.type in _MESSAGE_TYPES and not _is_valid(event):
            del events[event.seq]
    columns, shape = "seq, id, parent, role, text", tuple[int, str, str | None, str, str]
    for row in damage.readable_rows(db, "messages", columns, shape, "conversation = ?", conversation)[0]:
        if row[0] not in events and (rebuilt := _rebuilt(*row)):
            damage.note(f"Only the text could be read of message {row[1]} in conversation {conversation}.")
            events[rebuilt.seq] = rebuilt
    return _reattached(conversation, [events[seq] for seq in sorted(events)])


def messages_in(events: list[SessionEvent]) -> dict[str, Message]:
    """By id, oldest first, with the results of their tool calls."""
    messages: dict[str, Message] = {}
    for event in events:
        if event.type in _MESSAGE_TYPES:
            message = msgspec.json.decode(event.data, type=Message)
            messages[message.id] = message
        elif event.type == ToolResultEntry.type:
            entry = msgspec.json.decode(event.data, type=ToolResultEntry)
            if owner := messages.get(entry.message_id):
                messages[owner.id] = owner.with_results({entry.call_id: entry.result})
    return messages


def head_among(messages: dict[str, Message], head: str | None) -> str | None:
    """`head`, or the newest message if that one is lost."""
    return head if head in messages else next(reversed(messages), None)


def check_nested_json(message: Message) -> None:
    """Raises ValueError unless every field that holds JSON as text can be parsed."""
    nested = [*(call.arguments for call in message.calls), message.native, message.data]
    nested += [call.result.data for call in message.calls if call.result]
    for text in filter(None, nested):
        jsontext.parse(text)


def _is_valid(event: SessionEvent) -> bool:
    try:
        check_nested_json(msgspec.json.decode(event.data, type=Message))
    except ValueError:
        return False
    return True


def _rebuilt(seq: int, message: str, parent: str | None, role: str, text: str) -> SessionEvent | None:
    """A message's event, from the copy of its text that is kept for searching."""
    fields: dict[str, object] = {"id": message, "role": role, "text": text, "parent": parent}
    kind = SummaryMessage.type if role == "summary" else UserMessage.type
    if role == "assistant":
        kind, fields = AssistantMessage.type, fields | {"finish": "stop", "source_event_seqs": ()}
    event = SessionEvent(seq, kind, msgspec.Raw(msgspec.json.encode(fields)))
    try:
        event.entry()
    except ValueError:
        return None
    return event


def _reattached(conversation: str, events: list[SessionEvent]) -> list[SessionEvent]:
    """A message whose parent is lost follows the one that was written before it."""
    seen: dict[str, None] = {}
    sound = []
    for event in events:
        if event.type in _MESSAGE_TYPES and isinstance(message := event.entry(), Message):
            if message.id in seen:
                damage.note(f"Event {event.seq} of conversation {conversation} is damaged.")
                continue
            if message.parent is not None and message.parent not in seen:
                damage.note(f"Message {message.parent} in conversation {conversation} is lost.")
                adopted = replace(message, parent=next(reversed(seen), None))
                event = SessionEvent.of(event.seq, event.time, adopted)
            seen[message.id] = None
        sound.append(event)
    return sound
