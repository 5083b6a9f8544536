"""Words that were typed and not yet sent. Each window has its own, so none can erase another's."""

import time
from sqlite3 import Connection

from tether_tui.sessions.writers import Writers


def save(db: Connection, conversation: str, text: str, writers: Writers, slot: str = "draft") -> None:
    """A process can keep several texts for one conversation, such as a draft and a queue: one a `slot`."""
    key = (conversation, writers.own_id(), slot)
    if text:
        db.execute("INSERT OR REPLACE INTO drafts VALUES (?, ?, ?, ?, ?)", (*key, text, time.time()))
    else:
        db.execute("DELETE FROM drafts WHERE conversation = ? AND writer = ? AND slot = ?", key)


def take(
    db: Connection, conversation: str, writers: Writers, slot: str = "draft", *, is_alone: bool = False
) -> str:
    """The text in this process's `slot`, after adding to it all that closed windows have left behind.

    A server outlives its windows. If this one `is_alone`, the server's other drafts are left behind too.
    """

    def is_free(writer: str, its_slot: str) -> bool:
        if writer != writers.own_id():
            return not writers.is_alive(writer)
        return its_slot == slot or (is_alone and its_slot != "queue")

    # A queued message was typed before the draft that follows it, whichever was saved last.
    query = """SELECT rowid, writer, slot, text FROM drafts WHERE conversation = ?
        ORDER BY slot != 'queue', updated"""
    taken = {
        row: text
        for row, writer, its_slot, text in db.execute(query, (conversation,)).fetchall()
        if is_free(writer, its_slot)
    }
    db.executemany("DELETE FROM drafts WHERE rowid = ?", ((row,) for row in taken))
    text = "\n\n".join(dict.fromkeys(taken.values()))
    save(db, conversation, text, writers, slot)
    return text


def abandoned(db: Connection, writers: Writers) -> str | None:
    """The newest conversation in which an ended process left a draft, and nothing was ever sent."""
    query = """SELECT id, writer FROM drafts JOIN conversations ON id = conversation
        WHERE head IS NULL ORDER BY drafts.updated DESC"""
    rows: list[tuple[str, str]] = db.execute(query).fetchall()
    in_use = {conversation for conversation, writer in rows if writers.is_alive(writer)}
    return next((conversation for conversation, _ in rows if conversation not in in_use), None)
