"""Which Tether processes are alive.

Each holds a lock on a file of its own, which the system releases however the process ends. The
locks are SQLite's, because they work alike everywhere. Unlike a process id, one is never reused.
"""

import sqlite3
from pathlib import Path

from tether_tui.core.messages import new_id


class Writers:
    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._id = new_id()
        self._lock: sqlite3.Connection | None = None

    def own_id(self) -> str:
        if self._folder and self._lock is None:
            self._folder.mkdir(mode=0o700, exist_ok=True)
            (self._folder / self._id).touch(mode=0o600)
            self._lock = _lock(self._folder / self._id)
        return self._id

    def is_alive(self, writer: str | None) -> bool:
        if writer == self._id:
            return True
        if not self._folder or not writer or not (path := self._folder / writer).exists():
            return False
        try:
            _lock(path).close()
        except sqlite3.OperationalError:
            return True
        path.unlink(missing_ok=True)
        return False

    def close(self) -> None:
        if self._folder and self._lock:
            self._lock.close()
            (self._folder / self._id).unlink(missing_ok=True)


def _lock(path: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(path, timeout=0, isolation_level=None)
    try:
        connection.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
    except sqlite3.Error:
        connection.close()
        raise
    return connection
