"""Messages that were written and not yet sent. Each window has its own, so none can erase another's.

A draft's words are a row of `drafts`, and each of its attachments is a file that is named after that row.
"""

import time
from collections.abc import Callable, Collection, Iterator, Sequence
from sqlite3 import Connection

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from tether_tui.core import jsontext
from tether_tui.core.conversation import Fold, Prompt, Readings, as_one_draft
from tether_tui.core.messages import Attachment
from tether_tui.sessions import damage, files
from tether_tui.sessions.writers import Writers

_THE_ROW = "FROM drafts WHERE conversation = ? AND writer = ? AND slot = ?"


class _Marks(Struct, omit_defaults=True):
    mentions: tuple[Readings, ...] = ()
    folds: tuple[Fold, ...] = ()


def can_be_kept(db: Connection, conversation: str) -> bool:
    """Not once another window has deleted the conversation: nothing would ever show or erase its draft."""
    return db.execute("SELECT 1 FROM conversations WHERE id = ?", (conversation,)).fetchone() is not None


def save(db: Connection, conversation: str, draft: Prompt, writers: Writers, slot: str = "draft") -> None:
    """Saves all but its attachments. A process keeps one in each `slot`, such as a draft and a queue."""
    key = (conversation, writers.own_id(), slot)
    has_content = draft.text or files.names(db, conversation, _file_prefix(writers.own_id(), slot))
    if has_content and can_be_kept(db, conversation):
        row = (*key, draft.text, time.time(), jsontext.dump(_Marks(draft.mentions, draft.folds)))
        db.execute("INSERT OR REPLACE INTO drafts VALUES (?, ?, ?, ?, ?, ?)", row)
    else:
        db.execute(f"DELETE {_THE_ROW}", key)


def attach(
    db: Connection, conversation: str, attachments: Sequence[Attachment], writers: Writers, slot: str
) -> None:
    """Replaces a slot's attachments. They are saved apart from its text, which changes with every key."""
    prefix = _file_prefix(writers.own_id(), slot)
    files.release_all(db, conversation, prefix)
    if can_be_kept(db, conversation):
        for position, attachment in enumerate(attachments):
            files.put(db, conversation, f"{prefix}{position}", msgspec.msgpack.encode(attachment))
    save(db, conversation, _words(db, conversation, writers.own_id(), slot), writers, slot)


def take(
    db: Connection, conversation: str, writers: Writers, slot: str = "draft", *, is_alone: bool = False
) -> Prompt:
    """What is in this process's `slot`, after adding to it all that closed windows have left behind.

    A server outlives its windows. If this one `is_alone`, the server's other drafts are left behind too.
    """

    def is_free(writer: str, its_slot: str) -> bool:
        if writer != writers.own_id():
            return not writers.is_alive(writer)
        return its_slot == slot or (is_alone and its_slot != "queue")

    _put(db, conversation, taken := _remove_all(db, conversation, is_free), writers, slot)
    return taken


def reclaim(db: Connection, conversation: str, writers: Writers) -> Prompt:
    """Removes the queues of ended processes. Their drafts stay: an attached window may still show one."""
    return _remove_all(
        db, conversation, lambda writer, slot: slot == "queue" and not writers.is_alive(writer)
    )


def take_over(db: Connection, conversation: str, writers: Writers, slot: str) -> None:
    """A remote window outlives its server. What it saved through the last one moves to this one."""
    query = "SELECT writer FROM drafts WHERE conversation = ? AND slot = ? AND writer != ?"
    for (writer,) in db.execute(query, (conversation, slot, writers.own_id())).fetchall():
        _put(db, conversation, _remove(db, conversation, writer, slot), writers, slot)


def abandoned(db: Connection, writers: Writers, on_screen: Collection[str] = ()) -> str | None:
    """The newest conversation in which a draft was left, and nothing was ever sent.

    It was left by a process that has ended, or by this one if none of its windows has it `on_screen`.
    """
    query = """SELECT id, writer FROM drafts JOIN conversations ON id = conversation
        WHERE head IS NULL ORDER BY drafts.updated DESC"""
    rows: list[tuple[str, str]] = db.execute(query).fetchall()
    in_use = {
        conversation
        for conversation, writer in rows
        if writer != writers.own_id() and writers.is_alive(writer)
    }.union(on_screen)
    return next((conversation for conversation, _ in rows if conversation not in in_use), None)


def _put(db: Connection, conversation: str, draft: Prompt, writers: Writers, slot: str) -> None:
    save(db, conversation, draft, writers, slot)
    attach(db, conversation, draft.attachments, writers, slot)


def _remove_all(db: Connection, conversation: str, is_wanted: Callable[[str, str], bool]) -> Prompt:
    """Joins the drafts that are wanted, which is asked of each one's writer and slot."""
    # A queued message was typed before the draft that follows it, whichever was saved last.
    query = "SELECT writer, slot FROM drafts WHERE conversation = ? ORDER BY slot != 'queue', updated"
    found: list[Prompt] = []
    for row in db.execute(query, (conversation,)).fetchall():
        if is_wanted(*row):
            draft = _remove(db, conversation, *row)
            is_repeat = any(draft.text == other.text for other in found)
            found.append(Prompt("", draft.attachments) if is_repeat else draft)
    return as_one_draft(found)


def _remove(db: Connection, conversation: str, writer: str, slot: str) -> Prompt:
    """Returns the draft that was there."""
    attachments = tuple(_attachments(db, conversation, prefix := _file_prefix(writer, slot)))
    draft = replace(_words(db, conversation, writer, slot), attachments=attachments)
    files.release_all(db, conversation, prefix)
    db.execute(f"DELETE {_THE_ROW}", (conversation, writer, slot))
    return draft


def _words(db: Connection, conversation: str, writer: str, slot: str) -> Prompt:
    row = db.execute(f"SELECT text, marks {_THE_ROW}", (conversation, writer, slot)).fetchone()
    text, stored = row or ("", "{}")
    try:
        marks = msgspec.json.decode(stored, type=_Marks)
    except msgspec.DecodeError:  # the words matter more, and without marks they attach nothing
        marks = _Marks()
    return Prompt(text, mentions=marks.mentions, folds=marks.folds)


def _file_prefix(writer: str, slot: str) -> str:
    """The slot is quoted, so that no slot's prefix is the start of another's."""
    return f"unsent {writer} {msgspec.json.encode(slot).decode()} "


def _attachments(db: Connection, conversation: str, prefix: str) -> Iterator[Attachment]:
    for name in files.names(db, conversation, prefix):
        try:
            yield msgspec.msgpack.decode(files.get(db, conversation, name) or b"", type=Attachment)
        except msgspec.DecodeError, UnicodeError:
            damage.note(f"An attachment of the draft in conversation {conversation} cannot be read.")
