"""A conversation's way to the disk. It batches writes, and keeps trying those that fail."""

import asyncio
from collections.abc import Callable, Hashable
from sqlite3 import Connection
from typing import Literal, NamedTuple

from tether_tui.core.errors import TetherError
from tether_tui.sessions import log
from tether_tui.sessions.database import Database
from tether_tui.sessions.entries import AssistantChunk, AssistantMessage, Entry, UserMessage

# Half of the 100 ms that a crash may cost, which leaves the other half for the write.
COMMIT_SECONDS = 0.05
RETRY_SECONDS = 1.0

PendingWrite = Callable[[Connection], None]


class _Pending(NamedTuple):
    change: PendingWrite
    words: str


class Journal:
    """All the runs of a conversation share one, so that several replies cost one transaction."""

    def __init__(self, database: Database, conversation: str, warn: Callable[[str], None]) -> None:
        self._warn = warn
        self._has_warned = False
        self._database = database
        self._conversation = conversation
        self._entries: list[Entry] = []
        self._changes: dict[Hashable, _Pending] = {}
        self._text: dict[tuple[str, Literal["text", "thinking"]], list[str]] = {}  # by message and channel
        self._writing = asyncio.Lock()
        self._committed = asyncio.Event()
        self._timer: asyncio.Task[None] | None = None

    @property
    def has_unsaved(self) -> bool:
        return bool(self._entries or self._text or self._changes)

    @property
    def unsaved_words(self) -> list[str]:
        messages = (one.text for one in self._entries if isinstance(one, AssistantMessage | UserMessage))
        return list(filter(None, [*messages, *(pending.words for pending in self._changes.values())]))

    def add_text(self, message_id: str, channel: Literal["text", "thinking"], content: str) -> None:
        if pieces := self._text.get((message_id, channel)):
            pieces.append(content)
        else:
            self._text[message_id, channel] = [content]
            self._start_timer()

    def add(self, *entries: Entry) -> None:
        """They go out with the next commit."""
        self._gather_text()
        self._entries += entries
        self._start_timer()

    def set(self, key: Hashable, change: PendingWrite, words: str = "") -> None:
        """Adds a change to something beside the log. It replaces any unsaved change with the same `key`.

        `words` is what the user would lose if it were never saved.
        """
        self._changes[key] = _Pending(change, words)
        self._start_timer()

    async def commit(self, *entries: Entry) -> None:
        """If this raises, what it could not write is kept, and is tried again on a timer."""
        if entries:
            self.add(*entries)
        await self.commit_or_forget()

    async def commit_or_forget(self, *entries: Entry, change: PendingWrite | None = None) -> None:
        """As `commit`, but if it raises, the `entries` and the `change` given here have never happened."""
        async with self._writing:
            self._gather_text()
            earlier, changes = len(self._entries), dict(self._changes)
            steps = [*(pending.change for pending in changes.values()), *filter(None, [change])]
            if (batch := [*self._entries, *entries]) or steps:
                await self._database.write(self._write, batch, steps)
            del self._entries[:earlier]
            self._changes = {key: one for key, one in self._changes.items() if one is not changes.get(key)}
            self._has_warned = False
            self._committed.set()

    async def until_saved(self, key: Hashable) -> None:
        """Waits for the change with this key. Unlike a commit, the wait may be cancelled at any point."""
        while key in self._changes:
            self._committed.clear()
            await self._committed.wait()

    async def close(self) -> None:
        """Stops trying."""
        async with self._writing:  # so that it is not stopped half way through a write
            if self._timer:
                self._timer.cancel()

    def _write(self, db: Connection, entries: list[Entry], changes: list[PendingWrite]) -> None:
        if entries:
            log.append(db, self._conversation, entries, self._database.writers)
        for change in changes:
            change(db)

    def _gather_text(self) -> None:
        self._entries += (AssistantChunk(*owner, "".join(pieces)) for owner, pieces in self._text.items())
        self._text = {}

    def _start_timer(self) -> None:
        self._timer = self._timer or asyncio.create_task(self._commit_until_all_is_saved())

    async def _commit_until_all_is_saved(self) -> None:
        clock = asyncio.get_running_loop().time
        await asyncio.sleep(COMMIT_SECONDS)
        while self.has_unsaved:
            due = clock() + COMMIT_SECONDS
            try:
                await self.commit()
            except TetherError as error:  # the reply goes on
                if not self._has_warned:
                    self._warn(f"Saving is held up, and will be tried again. {error.failure.message}")
                self._has_warned = True
                due = clock() + RETRY_SECONDS
            await asyncio.sleep(due - clock())
        self._timer = None
