"""A conversation's way into the log: batches chunks, and loses nothing when a write fails."""

import asyncio
from collections.abc import Callable
from typing import Literal

from tether_tui.core.errors import TetherError
from tether_tui.sessions import log
from tether_tui.sessions.database import Database
from tether_tui.sessions.entries import AssistantChunk, AssistantMessage, Entry

# Half of the 100 ms that a crash may cost, which leaves the other half for the write.
COMMIT_SECONDS = 0.05


class Journal:
    def __init__(self, database: Database, conversation: str, warn: Callable[[str], None]) -> None:
        self._warn = warn
        self._has_warned = False
        self._database = database
        self._conversation = conversation
        self._unsaved: list[Entry] = []
        self._run: tuple[str, Literal["text", "thinking"]] = ("", "text")  # whose text is being gathered
        self._text: list[str] = []
        self._writing = asyncio.Lock()
        self._timer: asyncio.Task[None] | None = None

    @property
    def has_unsaved(self) -> bool:
        return bool(self._unsaved or self._text)

    @property
    def unsaved_replies(self) -> list[str]:
        return [entry.text for entry in self._unsaved if isinstance(entry, AssistantMessage)]

    def add_text(self, message_id: str, channel: Literal["text", "thinking"], content: str) -> None:
        if (message_id, channel) != self._run:
            self.add()
            self._run = (message_id, channel)
        self._text.append(content)
        if self._timer is None:
            self._timer = asyncio.create_task(self._commit_while_text_arrives())

    def add(self, *entries: Entry) -> None:
        """They go out with the next commit."""
        if self._text:
            self._unsaved.append(AssistantChunk(*self._run, "".join(self._text)))
        self._text = []
        self._unsaved += entries

    def withdraw(self, *entries: Entry) -> None:
        self._unsaved = [entry for entry in self._unsaved if entry not in entries]

    async def commit(self, *entries: Entry) -> None:
        """If this raises, what it could not write is kept, and the next commit tries it again."""
        self.add(*entries)
        async with self._writing:
            if batch := list(self._unsaved):
                await self._database.write(log.append, self._conversation, batch, self._database.writers)
                del self._unsaved[: len(batch)]
                self._has_warned = False

    async def settle(self) -> None:
        if self._timer:
            async with self._writing:  # so that it is not stopped half way through a write
                if timer := self._timer:
                    timer.cancel()
                    self._timer = None

    async def _commit_while_text_arrives(self) -> None:
        await asyncio.sleep(COMMIT_SECONDS)
        while self._text:
            due = asyncio.get_running_loop().time() + COMMIT_SECONDS
            try:
                await self.commit()
            except TetherError as error:  # the reply goes on
                if not self._has_warned:
                    self._warn(f"Saving this reply is held up. {error.failure.message}")
                self._has_warned = True
            await asyncio.sleep(due - asyncio.get_running_loop().time())
        self._timer = None
