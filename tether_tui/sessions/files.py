"""File contents, stored once by their hash however many conversations name them."""

import hashlib
from sqlite3 import Connection


def put(db: Connection, conversation: str, name: str, data: bytes) -> None:
    digest = hashlib.sha256(data).digest()
    if not db.execute("SELECT 1 FROM files WHERE hash = ?", (digest,)).fetchone():
        db.execute("INSERT INTO files VALUES (?, ?)", (digest, data))
    db.execute("INSERT OR IGNORE INTO file_names VALUES (?, ?, ?)", (conversation, name, digest))


def get(db: Connection, conversation: str, name: str) -> bytes | None:
    query = "SELECT files.rowid FROM file_names JOIN files USING (hash) WHERE conversation = ? AND name = ?"
    if (row := db.execute(query, (conversation, name)).fetchone()) is None:
        return None
    # Unlike a SELECT, this makes no second copy, and lets the event loop run while it reads.
    with db.blobopen("files", "data", row[0], readonly=True) as contents:
        return contents.read()


def release_one(db: Connection, conversation: str) -> bool:
    """Drops one of a conversation's files, and its contents unless they are in use. False if it had none."""
    query = "SELECT rowid, hash FROM file_names WHERE conversation = ? LIMIT 1"
    if (row := db.execute(query, (conversation,)).fetchone()) is None:
        return False
    db.execute("DELETE FROM file_names WHERE rowid = ?", (row[0],))
    unused = "DELETE FROM files WHERE hash = ?1 AND NOT EXISTS (SELECT 1 FROM file_names WHERE hash = ?1)"
    db.execute(unused, (row[1],))
    return True
