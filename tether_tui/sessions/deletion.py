"""Deleting a conversation: it vanishes at once, and is then erased from the disk in short steps."""

from sqlite3 import Connection

from tether_tui.core.errors import UsageError
from tether_tui.sessions import files, search
from tether_tui.sessions.writers import Writers

_ROWS_PER_STEP = 50


def delete(db: Connection, conversation: str, writers: Writers) -> None:
    """`Database.scrub` does the erasing."""
    running = db.execute("SELECT writer FROM open_turns WHERE conversation = ?", (conversation,)).fetchall()
    if any(writer != writers.own_id() and writers.is_alive(writer) for (writer,) in running):
        raise UsageError("Another Tether is answering in this conversation.", "Stop it there first.")
    for table in ("open_turns", "drafts", "edits", "chores"):
        db.execute(f"DELETE FROM {table} WHERE conversation = ?", (conversation,))
    db.execute("DELETE FROM conversations WHERE id = ?", (conversation,))
    db.execute("INSERT INTO chores (kind, conversation) VALUES ('erase', ?)", (conversation,))


def is_under_way(db: Connection, conversation: str | None = None) -> bool:
    """Whether this conversation, or else any, has been deleted and not yet erased."""
    query = "SELECT 1 FROM chores WHERE kind = 'erase' AND conversation = ifnull(?, conversation)"
    return db.execute(query, (conversation,)).fetchone() is not None


def erase_some(db: Connection, conversation: str) -> bool:
    """Erases a little of a deleted conversation. False once nothing is left of it."""
    query = "SELECT number, text FROM messages WHERE conversation = ? LIMIT ?"
    if messages := db.execute(query, (conversation, _ROWS_PER_STEP)).fetchall():
        search.forget(db, messages)
        db.executemany("DELETE FROM messages WHERE number = ?", ((number,) for number, _ in messages))
        return True
    for table in ("events", "packed_chunks"):
        some = f"SELECT rowid FROM {table} WHERE conversation = ? LIMIT ?"
        if db.execute(
            f"DELETE FROM {table} WHERE rowid IN ({some})", (conversation, _ROWS_PER_STEP)
        ).rowcount:
            return True
    if files.release_one(db, conversation):
        return True
    db.execute("DELETE FROM chores WHERE kind = 'erase' AND conversation = ?", (conversation,))
    db.execute("INSERT OR REPLACE INTO chores (kind) VALUES ('merge')")
    return False
