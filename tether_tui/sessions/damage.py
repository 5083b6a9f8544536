"""Reading around damaged rows and pages, and keeping a note of what could not be read."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from types import GenericAlias
from typing import Any

import msgspec

SALVAGE_HINT = (
    "To keep all that can be read: run `tether export --all -o saved.json`, move the database aside, "
    "then run `tether import saved.json`."
)
RECOVERY_HINT = "It was left as it is. Restore it from a backup, try `.recover` in sqlite3, or move it aside."

_notes: ContextVar[list[str]] = ContextVar("damage")


@contextmanager
def noted_in(notes: list[str]) -> Iterator[None]:
    token = _notes.set(notes)
    try:
        yield
    finally:
        _notes.reset(token)


def note(sentence: str) -> None:
    _notes.get([]).append(sentence)


def at_most(lines: list[str], count: int = 20) -> list[str]:
    """A list of problems, cut to a length that someone would read."""
    return [*lines[:count], f"… and {len(lines) - count:,} more."] if len(lines) > count else lines


def result_code(error: Exception) -> int:
    """SQLite's primary result code, or 0 for an error from elsewhere."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def expect(error: sqlite3.DatabaseError) -> None:
    """Raises `error` again unless it is about damage."""
    if result_code(error) != sqlite3.SQLITE_CORRUPT:
        raise error


def readable_rows[T](
    db: sqlite3.Connection, table: str, columns: str, shape: type[T], condition: str = "1", *values: object
) -> tuple[list[T], bool]:
    """The rows that meet `condition` and fit `shape`, in no set order, and whether any may be missing."""
    query = f"SELECT {columns} FROM {table} {{}} WHERE {condition}"
    for index in ("", "NOT INDEXED"):  # the damage may be in an index alone
        rows = attempt(db, query.format(index), values)
        if rows is not None and (len(sound := _shaped(rows, shape)) == len(rows) or index):
            return sound, len(sound) < len(rows)
    one_row = query.format("NOT INDEXED") + " AND rowid = ?"
    results = (attempt(db, one_row, (*values, rowid)) for rowid in _rowids(db, table, condition, values))
    return _shaped([result[0] for result in results if result], shape), True


def attempt(db: sqlite3.Connection, query: str, values: Sequence[object] = ()) -> list[Any] | None:
    """The query's rows, or None if it meets a damaged page."""
    try:
        return db.execute(query, values).fetchall()
    except sqlite3.DatabaseError as error:
        expect(error)
        return None


def _rowids(db: sqlite3.Connection, table: str, condition: str, values: Sequence[object]) -> Iterable[int]:
    """Every row that may meet `condition`: as the table's key lists them, or else all that there can be."""
    from_key = f"SELECT rowid FROM {table} INDEXED BY sqlite_autoindex_{table}_1 WHERE {condition}"
    if (rows := attempt(db, from_key, values)) is not None:
        return [rowid for (rowid,) in rows]
    last = attempt(db, f"SELECT max(rowid) FROM {table}")
    return range(1, (last[0][0] or 0) + 1) if last else ()


def _shaped[T](rows: list[Any], shape: type[T]) -> list[T]:
    """A damaged row can hold a value of any type."""
    try:
        return msgspec.convert(rows, GenericAlias(list, shape), strict=False)  # type: ignore[no-any-return]
    except msgspec.ValidationError:
        return [row for one in rows for row in _shaped([one], shape)] if len(rows) > 1 else []
