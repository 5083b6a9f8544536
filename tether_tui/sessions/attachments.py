"""Moves the bytes of attachments out of an entry on its way into the log, and back in on its way out."""

from collections.abc import Callable
from sqlite3 import Connection, DatabaseError

from msgspec.structs import replace

from tether_tui.core.messages import Attachment, Message, ToolResult
from tether_tui.sessions import damage, files
from tether_tui.sessions.entries import Entry, ToolResultEntry

_LOST = b"[This file was lost to damage in the database.]"


def stored[E: Entry | Message](db: Connection, conversation: str, entry: E) -> E:
    if isinstance(entry, Message) and not (entry.attachments or entry.calls):  # as most of an import are
        return entry

    def store(name: str, attachment: Attachment) -> Attachment:
        if attachment.data:
            files.put(db, conversation, name, attachment.data)
        if attachment.text:
            files.put(db, conversation, f"{name} text", attachment.text.encode())
        return replace(attachment, data=b"", text="")

    return _changed(entry, store)


def loaded[E: Entry | Message](db: Connection, conversation: str, entry: E) -> E:
    def load(name: str, attachment: Attachment) -> Attachment:
        if attachment.data:  # a row from an older schema, not yet repacked
            return attachment
        try:
            data, text = files.get(db, conversation, name), files.get(db, conversation, f"{name} text")
        except DatabaseError as error:
            damage.expect(error)
            data = text = None
        if data is None and attachment.size:
            damage.note(f"The attachment {attachment.name} in conversation {conversation} cannot be read.")
            return Attachment(attachment.name, "text/plain", len(_LOST), _LOST)
        return replace(attachment, data=data or b"", text=(text or b"").decode(errors="replace"))

    return _changed(entry, load)


def _changed[E: Entry | Message](entry: E, change: Callable[[str, Attachment], Attachment]) -> E:
    """`entry` itself if it has no attachments."""

    def each(owner: str, attachments: tuple[Attachment, ...]) -> tuple[Attachment, ...]:
        return tuple(change(f"{owner} {position}", one) for position, one in enumerate(attachments))

    def of_result(message: str, call: str, result: ToolResult) -> ToolResult:
        return replace(result, attachments=each(f"{message} {call}", result.attachments))

    if isinstance(entry, ToolResultEntry) and entry.result.attachments:
        return replace(entry, result=of_result(entry.message_id, entry.call_id, entry.result))
    if isinstance(entry, Message):
        results = {
            call.id: of_result(entry.id, call.id, call.result)
            for call in entry.calls
            if call.result and call.result.attachments
        }
        if results or entry.attachments:
            calls = entry.with_results(results).calls
            return replace(entry, calls=calls, attachments=each(entry.id, entry.attachments))
    return entry
