"""Opening the database file: for use, in today's schema, or for reading alone where it cannot be written."""

import os
import sqlite3
import time
from contextlib import closing, suppress
from pathlib import Path
from sqlite3 import Connection

from tether_tui.core.errors import TetherError
from tether_tui.sessions import damage, upkeep
from tether_tui.sessions.migrations import MIGRATIONS

_APPLICATION_ID = 0x54455448  # "TETH"
# `Database` waits longer by trying again. SQLite's own wait tries ever less often, and cannot be cut short.
_BUSY_SECONDS = 0.018
_WAL_BYTES_KEPT = 8_000_000
_CHORE_SECONDS = 0.5  # enough for most histories; a larger one is finished in the background


def connect(path: Path | None) -> Connection:
    """With no `path`, the database lives in memory."""
    if path and not path.exists():
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.touch(mode=0o600)  # SQLite gives its other files the same mode
    db = _connect(path or ":memory:")
    try:
        version = _version(db, path)
        if version == 0:
            db.execute("PRAGMA auto_vacuum = INCREMENTAL")
        db.execute("PRAGMA journal_mode = WAL").fetchall()
        # NORMAL loses nothing when a process dies, only the last commits when the power does.
        db.execute("PRAGMA synchronous = NORMAL")
        db.execute("PRAGMA secure_delete = ON")
        db.execute("PRAGMA temp_store = MEMORY")
        db.execute(f"PRAGMA journal_size_limit = {_WAL_BYTES_KEPT}")
        if version < len(MIGRATIONS):
            _migrate(db, path)
            _begin_chores(db)
    except BaseException:
        db.close()
        raise
    return db


def connect_read_only(path: Path) -> Connection:
    """For a disk that is full or read-only, or a file that is too damaged to migrate. It writes nothing."""
    try:
        db = _read_only(path, "mode=ro")
    except sqlite3.OperationalError:
        # SQLite cannot make the file through which processes share the log, so no other has it open.
        wal = path.with_name(f"{path.name}-wal")
        if wal.exists() and wal.stat().st_size:
            db = _read_only(path, f"mode=ro&vfs={'win32' if os.name == 'nt' else 'unix'}-none", "EXCLUSIVE")
        else:
            db = _read_only(path, "immutable=1")
    if _version(db, path) == len(MIGRATIONS):
        return db
    with closing(db):
        copy = _connect(":memory:")
        db.backup(copy)
    _migrate(copy, path, skip_damage=True)
    return copy


def _connect(name: Path | str, *, uri: bool = False) -> Connection:
    db = sqlite3.connect(name, timeout=_BUSY_SECONDS, isolation_level=None, uri=uri)
    db.text_factory = lambda data: data.decode(errors="replace")  # one damaged byte must not fail a query
    return db


def _read_only(path: Path, parameters: str, locking: str = "NORMAL") -> Connection:
    db = _connect(f"{path.absolute().as_uri()}?{parameters}", uri=True)
    try:
        db.execute(f"PRAGMA locking_mode = {locking}")
        db.execute("PRAGMA writable_schema = ON")  # without it, SQLite refuses a file that was cut short
        db.execute("PRAGMA temp_store = MEMORY")
        if damage.attempt(db, "SELECT count(*) FROM sqlite_master") is None:
            raise TetherError("storage", f"The list of tables in {path} is damaged.", damage.RECOVERY_HINT)
    except BaseException:
        db.close()
        raise
    return db


def _version(db: Connection, path: Path | None) -> int:
    version, owner, tables = db.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_user_version, pragma_application_id"
    ).fetchone()
    if version > len(MIGRATIONS):
        raise TetherError("storage", f"{path} was written by a newer Tether.", "Upgrade Tether to open it.")
    if tables and owner != _APPLICATION_ID:
        raise TetherError("storage", f"{path} is not Tether's database.", "Move it aside.")
    return int(version)


def _migrate(db: Connection, path: Path | None, *, skip_damage: bool = False) -> None:
    """One transaction, so a kill leaves the older schema whole. A copy in memory needs none."""
    with db:
        if not skip_damage:
            db.execute("BEGIN IMMEDIATE")
        for migration in MIGRATIONS[_version(db, path) :]:
            for statement in migration:
                if skip_damage:
                    damage.attempt(db, statement)
                else:
                    db.execute(statement)
        db.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")
        db.execute(f"PRAGMA application_id = {_APPLICATION_ID}")


def _begin_chores(db: Connection) -> None:
    deadline = time.monotonic() + _CHORE_SECONDS
    with suppress(sqlite3.Error):  # rows in the older form can be read as they are
        while time.monotonic() < deadline:
            with db:
                db.execute("BEGIN IMMEDIATE")
                if not upkeep.step(db):
                    return
