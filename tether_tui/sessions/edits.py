"""The changes that tools made to files, kept so that they can be shown and undone."""

from collections.abc import Iterable
from sqlite3 import Connection

from msgspec import Struct

from tether_tui.sessions import files


class FileEdit(Struct, frozen=True):
    """A file's contents before and after a tool call. None means that there was no such file."""

    turn: str
    message: str
    path: str
    before: bytes | None
    after: bytes | None


def record(db: Connection, conversation: str, edit: FileEdit) -> None:
    query = "INSERT INTO edits (conversation, turn, message, path) VALUES (?, ?, ?, ?)"
    number = db.execute(query, (conversation, edit.turn, edit.message, edit.path)).lastrowid
    for name, contents in zip(_file_names(number), (edit.before, edit.after), strict=True):
        if contents is not None:
            files.put(db, conversation, name, contents)


def of_conversation(db: Connection, conversation: str, turn: str | None = None) -> list[FileEdit]:
    """The edits that have not been undone, oldest first: those of one turn, or all."""
    query = """SELECT number, turn, message, path FROM edits
        WHERE conversation = ? AND turn = ifnull(?, turn) AND NOT undone ORDER BY number"""
    edits = []
    for number, its_turn, message, path in db.execute(query, (conversation, turn)).fetchall():
        before, after = (files.get(db, conversation, name) for name in _file_names(number))
        edits.append(FileEdit(its_turn, message, path, before, after))
    return edits


def last_turn(db: Connection, conversation: str) -> str | None:
    query = "SELECT turn FROM edits WHERE conversation = ? AND NOT undone ORDER BY number DESC LIMIT 1"
    row = db.execute(query, (conversation,)).fetchone()
    return str(row[0]) if row else None


def mark_undone(db: Connection, conversation: str, turn: str, paths: Iterable[str]) -> None:
    query = "UPDATE edits SET undone = 1 WHERE conversation = ? AND turn = ? AND path = ?"
    db.executemany(query, ((conversation, turn, path) for path in paths))


def _file_names(number: int | None) -> tuple[str, str]:
    return f"edit {number} before", f"edit {number} after"
