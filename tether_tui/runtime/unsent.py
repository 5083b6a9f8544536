"""Messages that the user has written and no model has had yet. If Tether ends, they come back as a draft."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress

from msgspec.structs import replace

from tether_tui.core.conversation import Prompt, as_one_draft
from tether_tui.core.errors import TetherError
from tether_tui.core.protocol import SaveDraft
from tether_tui.sessions import conversations, drafts
from tether_tui.sessions.conversations import DRAFT, QUEUE
from tether_tui.sessions.database import Database
from tether_tui.sessions.journal import Journal

_SAVE_SECONDS = 1
_DELETED = (
    "This conversation was deleted elsewhere. What you have not sent is kept as the draft of a new one."
)


class Unsent:
    def __init__(
        self, conversation: str, database: Database, journal: Journal, warn: Callable[[str], None]
    ) -> None:
        self.database = database
        self.journal = journal
        self._conversation = conversation
        self._latest: dict[str, Prompt] = {}  # by slot
        self._moved: dict[str, str] = {}  # by slot: where it is kept, if this conversation was deleted
        self._warn = warn

    def keep_waiting(self, prompts: Sequence[Prompt]) -> None:
        waiting, before = as_one_draft(prompts), self._latest.get(QUEUE, Prompt(""))
        self._keep(QUEUE, waiting, with_attachments=waiting.attachments != before.attachments)

    async def until_waiting_are_saved(self) -> None:
        """Gives up if the database is locked or full. The journal says so, and goes on trying."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self.journal.until_saved(("draft", QUEUE)), _SAVE_SECONDS)

    async def save_draft(self, command: SaveDraft) -> None:
        conversation, writers, slot = self._conversation, self.database.writers, DRAFT + command.window
        if command.window and slot not in self._latest:  # it was opened before this server started
            self.journal.set(
                ("take over", slot), lambda db: drafts.take_over(db, conversation, writers, slot)
            )
        draft = Prompt(command.text, command.attachments or (), None, command.mentions, command.folds)
        self._keep(slot, draft, with_attachments=command.attachments is not None)
        await self.journal.commit()
        is_empty = self._latest[slot] == Prompt("")
        if not is_empty and not await self.database.read(drafts.can_be_kept, self._keeper(slot)):
            await self._move(slot)

    async def reclaim(self) -> Prompt:
        return await self.database.write(drafts.reclaim, self._conversation, self.database.writers)

    async def take_draft(self, window: str, *, is_alone: bool) -> Prompt:
        """That window's draft, joined with whatever closed windows have left."""
        slot, writers = DRAFT + window, self.database.writers
        with suppress(TetherError):  # on a full disk, what the others have left stays where it is
            await self.journal.commit()
            self._latest[slot] = await self.database.write(
                drafts.take, self._keeper(slot), writers, slot, is_alone=is_alone
            )
        return self._latest.get(slot, Prompt(""))

    async def _move(self, slot: str) -> None:
        """To an unstarted conversation, where the next start finds it."""
        self._moved[slot] = await self.database.write(conversations.create)
        self._keep(slot, self._latest[slot], with_attachments=True)
        await self.journal.commit()
        self._warn(_DELETED)

    def _keeper(self, slot: str) -> str:
        return self._moved.get(slot, self._conversation)

    def _keep(self, slot: str, draft: Prompt, *, with_attachments: bool) -> None:
        """Without attachments, those that are saved stay as they are."""
        conversation, writers, files = self._keeper(slot), self.database.writers, draft.attachments
        self.journal.set(
            ("draft", slot), lambda db: drafts.save(db, conversation, draft, writers, slot), draft.text
        )
        if with_attachments:
            self.journal.set(
                ("attachments", slot), lambda db: drafts.attach(db, conversation, files, writers, slot)
            )
        else:
            files = self._latest.get(slot, Prompt("")).attachments
        self._latest[slot] = replace(draft, attachments=files)
