"""Where sign-ins are kept. It needs no SDK, so tokens are hidden even when no server is started."""

import asyncio
import math
import re
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

_SECRET = re.compile(r'"(?:access_token|refresh_token|id_token|client_secret)": ?"([^"]+)"')
_LIVE = "SELECT value FROM entries WHERE key = ? AND expires > ?"


class TokenStore:
    """The SDK's `OAuthStore`. SQLite lets several windows share a refresh token that works only once."""

    def __init__(self, path: Path, hide: Callable[[str], None]) -> None:
        self._path = path
        self._hide = hide
        if path.exists():
            with suppress(sqlite3.Error, OSError), self._open() as db:  # A sign-in will report it.
                for (value,) in db.execute("SELECT value FROM entries"):
                    self._hide_secrets(value)

    async def get(self, key: object) -> str | None:
        def read() -> str | None:
            if not self._path.exists():
                return None
            with self._open() as db:
                return self._read(db, str(key))

        return await asyncio.to_thread(read)

    async def compare_and_set(
        self, key: object, expected: str | None, value: str | None, ttl: int | None
    ) -> bool:
        def write() -> bool:
            with self._open() as db:
                db.execute("BEGIN IMMEDIATE")
                if self._read(db, str(key)) != expected:
                    return False
                db.execute("DELETE FROM entries WHERE key = ? OR expires <= ?", (str(key), time.time()))
                if value is not None:
                    expires = math.inf if ttl is None else time.time() + ttl
                    db.execute("INSERT INTO entries VALUES (?, ?, ?)", (str(key), value, expires))
                return True

        self._hide_secrets(value)
        return await asyncio.to_thread(write)

    def _read(self, db: sqlite3.Connection, key: str) -> str | None:
        value: str | None = next((row[0] for row in db.execute(_LIVE, (key, time.time()))), None)
        self._hide_secrets(value)
        return value

    def _hide_secrets(self, value: str | None) -> None:
        for secret in _SECRET.findall(value or ""):
            self._hide(secret)

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        if not self._path.exists():
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._path.touch(mode=0o600)
        with closing(sqlite3.connect(self._path)) as db, db:
            db.execute("PRAGMA secure_delete = ON")
            db.execute("CREATE TABLE IF NOT EXISTS entries (key TEXT PRIMARY KEY, value TEXT, expires REAL)")
            yield db
