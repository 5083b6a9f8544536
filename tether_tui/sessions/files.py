"""File contents, stored once by their hash however many conversations name them."""

import hashlib
from sqlite3 import Connection

_BY_PREFIX = "FROM file_names WHERE conversation = ?1 AND name >= ?2 AND name < ?2 || char(0x10FFFF)"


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


def names(db: Connection, conversation: str, prefix: str) -> list[str]:
    """Those that start with `prefix`, oldest first."""
    query = f"SELECT name {_BY_PREFIX} ORDER BY rowid"
    return [name for (name,) in db.execute(query, (conversation, prefix))]


def release_all(db: Connection, conversation: str, prefix: str) -> None:
    """Drops the files whose names start with `prefix`."""
    _release(db, db.execute(f"SELECT rowid, hash {_BY_PREFIX}", (conversation, prefix)).fetchall())


def release_one(db: Connection, conversation: str) -> bool:
    """Drops one of a conversation's files. False if it had none."""
    query = "SELECT rowid, hash FROM file_names WHERE conversation = ? LIMIT 1"
    return _release(db, db.execute(query, (conversation,)).fetchall())


def _release(db: Connection, rows: list[tuple[int, bytes]]) -> bool:
    """Contents go with the last name for them."""
    unused = "DELETE FROM files WHERE hash = ?1 AND NOT EXISTS (SELECT 1 FROM file_names WHERE hash = ?1)"
    for row, digest in rows:
        db.execute("DELETE FROM file_names WHERE rowid = ?", (row,))
        db.execute(unused, (digest,))
    return bool(rows)
