"""Slow work on the database, done in steps so short that no other process's save has to wait long.

What is left to do is listed in the table `chores`, so whichever process comes next finishes it.
"""

import sqlite3
import time
from collections.abc import Callable
from sqlite3 import Connection

from tether_tui.sessions import damage, log, search
lazy from tether_tui.sessions import deletion

# A process that waits for the lock tries again at least every 10 ms, so it cannot miss a pause this long.
PAUSE_SECONDS = 0.015
STEP_SECONDS = 0.05
_PAGES_PER_STEP = 2000
_LOCK_WAIT_MS = 300


def _drop_old_index(db: Connection) -> None:
    db.execute("PRAGMA secure_delete = FAST")  # the file is about to be rewritten anyway
    try:
        db.execute("DROP TABLE search")
    finally:
        db.execute("PRAGMA secure_delete = ON")


# Each is given a conversation and how far it has come, does a little, and returns how far it has come now,
# or None when it is done. They are listed in the order in which they are done.
_CHORES: dict[str, Callable[[Connection, str, int], int | None]] = {
    "drop old index": lambda db, *_: _drop_old_index(db),
    "erase": lambda db, conversation, _: 0 if deletion.erase_some(db, conversation) else None,
    "merge": lambda db, _, steps: steps + 1 if search.merge_some(db, is_first=not steps) else None,
    "index": lambda db, _, last: search.index_older(db, last),
    "repack": log.repack_next,
}
_CAN_BE_SKIPPED = {"drop old index", "repack"}  # where damage stops these, only space is wasted


def is_due(db: Connection) -> bool:
    return bool(damage.attempt(db, "SELECT 1 FROM chores LIMIT 1"))


def step(db: Connection) -> bool:
    """Works for a moment, in a write transaction that it may end. False once there is nothing left to do."""
    if _work_on_chores(db) or give_back_space(db):
        return True
    db.commit()
    (timeout,) = db.execute("PRAGMA busy_timeout").fetchone()
    db.execute(f"PRAGMA busy_timeout = {_LOCK_WAIT_MS}")
    try:
        if db.execute("SELECT 1 FROM chores WHERE kind = 'vacuum'").fetchone():
            _vacuum(db)
        _empty_wal(db)
    finally:
        db.execute(f"PRAGMA busy_timeout = {timeout}")
    return False


def give_back_space(db: Connection) -> bool:
    """Shortens the file by some of its unused pages. False if it had none to give."""
    query = "SELECT iif(auto_vacuum, freelist_count, 0) FROM pragma_auto_vacuum, pragma_freelist_count"
    (unused,) = db.execute(query).fetchone()
    for _ in range(min(unused, _PAGES_PER_STEP)):  # Python's sqlite3 stops this statement after one page
        db.execute("PRAGMA incremental_vacuum(1)")
    return bool(unused)


def _work_on_chores(db: Connection) -> bool:
    deadline = time.monotonic() + STEP_SECONDS
    while chore := _next_chore(db):
        kind, conversation, progress = chore
        try:
            _record(db, kind, conversation, _CHORES[kind](db, conversation, progress))
        except sqlite3.DatabaseError as error:
            damage.expect(error)
            if kind not in _CAN_BE_SKIPPED:
                raise
            db.rollback()
            _record(db, kind, conversation, None)
            return True
        if time.monotonic() > deadline:
            return True
    return False


def _next_chore(db: Connection) -> tuple[str, str, int] | None:
    query = "SELECT kind, conversation, progress FROM chores WHERE kind = ? LIMIT 1"
    return next(filter(None, (db.execute(query, (kind,)).fetchone() for kind in _CHORES)), None)


def _record(db: Connection, kind: str, conversation: str, progress: int | None) -> None:
    if progress is None:
        db.execute("DELETE FROM chores WHERE kind = ? AND conversation = ?", (kind, conversation))
    else:
        query = "UPDATE chores SET progress = ? WHERE kind = ? AND conversation = ?"
        db.execute(query, (progress, kind, conversation))


def _vacuum(db: Connection) -> None:
    """A file made by an older schema has to be rewritten once before it can shrink bit by bit."""
    db.execute("PRAGMA auto_vacuum = INCREMENTAL")
    db.execute("PRAGMA temp_store = FILE")  # or the whole database would be copied into memory
    try:
        damage.attempt(db, "VACUUM")  # a damaged file stays as it is
    finally:
        db.execute("PRAGMA temp_store = MEMORY")
    _record(db, "vacuum", "", None)


def _empty_wal(db: Connection) -> None:
    """Deleted text would linger in the write-ahead log. Only the second, quick pass holds up writers."""
    for mode in ("PASSIVE", "TRUNCATE"):
        db.execute(f"PRAGMA wal_checkpoint({mode})").fetchall()
