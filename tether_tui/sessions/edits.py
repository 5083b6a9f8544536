"""The changes that tools made to files, kept so that they can be shown and undone."""

from collections.abc import Iterable
from sqlite3 import Connection

from msgspec import Struct

from tether_tui.sessions import files

_UNSETTLED = 2  # in the column `undone`: the file is about to be written
_PARTS = ("before", "after", "folder")


class StoredEdit(Struct, frozen=True):
    """A file's contents before and after a tool call. None means that there was no such file."""

    turn: str
    message: str
    path: str
    before: bytes | None
    after: bytes | None
    new_folder: str = ""  # the outermost of those that were made for it


def begin(db: Connection, conversation: str, edit: StoredEdit) -> int:
    """Keeps an edit before it is made, so that no crash can come between. It counts once it is settled."""
    query = "INSERT INTO edits (conversation, turn, message, path, undone) VALUES (?, ?, ?, ?, ?)"
    number = db.execute(query, (conversation, edit.turn, edit.message, edit.path, _UNSETTLED)).lastrowid or 0
    parts = (edit.before, edit.after, edit.new_folder.encode() or None)
    for name, contents in zip(_PARTS, parts, strict=True):
        if contents is not None:
            files.put(db, conversation, _file_prefix(number) + name, contents)
    return number


def settle(db: Connection, conversation: str, number: int, *, was_made: bool) -> None:
    change = "UPDATE edits SET undone = 0" if was_made else "DELETE FROM edits"
    query = f"{change} WHERE conversation = ? AND number = ? AND undone = ?"
    if db.execute(query, (conversation, number, _UNSETTLED)).rowcount and not was_made:
        files.release_all(db, conversation, _file_prefix(number))


def interrupted(db: Connection) -> list[tuple[str, int, StoredEdit]]:
    """The conversation, number and edit of each one that was left unsettled when its turn ended."""
    query = """SELECT conversation, number, turn, message, path FROM edits
        WHERE undone = ? AND NOT EXISTS (SELECT 1 FROM open_turns WHERE instr(edits.turn, open_turns.turn))"""
    return [(row[0], row[1], _loaded(db, *row)) for row in db.execute(query, (_UNSETTLED,)).fetchall()]


def of_conversation(db: Connection, conversation: str, turn: str | None = None) -> list[StoredEdit]:
    """The edits that have not been undone, oldest first: those of one turn, or all."""
    query = """SELECT conversation, number, turn, message, path FROM edits
        WHERE conversation = ? AND turn = ifnull(?, turn) AND NOT undone ORDER BY number"""
    return [_loaded(db, *row) for row in db.execute(query, (conversation, turn)).fetchall()]


def last_turn(db: Connection, conversation: str) -> str | None:
    query = "SELECT turn FROM edits WHERE conversation = ? AND NOT undone ORDER BY number DESC LIMIT 1"
    row = db.execute(query, (conversation,)).fetchone()
    return str(row[0]) if row else None


def mark_undone(db: Connection, conversation: str, turn: str, paths: Iterable[str]) -> None:
    query = "UPDATE edits SET undone = 1 WHERE conversation = ? AND turn = ? AND path = ?"
    db.executemany(query, ((conversation, turn, path) for path in paths))


def _loaded(db: Connection, conversation: str, number: int, turn: str, message: str, path: str) -> StoredEdit:
    before, after, folder = (files.get(db, conversation, _file_prefix(number) + name) for name in _PARTS)
    return StoredEdit(turn, message, path, before, after, (folder or b"").decode(errors="replace"))


def _file_prefix(number: int) -> str:
    return f"edit {number} "
