"""Messages that the user has written and no model has had yet. If Tether ends, they come back as a draft."""

from collections.abc import Sequence
from contextlib import suppress

from msgspec.structs import replace

from tether_tui.core.conversation import Prompt, as_one_draft
from tether_tui.core.errors import TetherError
from tether_tui.core.protocol import SaveDraft
from tether_tui.sessions import drafts
from tether_tui.sessions.conversations import DRAFT, QUEUE
from tether_tui.sessions.database import Database
from tether_tui.sessions.journal import Journal


class Unsent:
    def __init__(self, conversation: str, database: Database, journal: Journal) -> None:
        self.database = database
        self.journal = journal
        self._conversation = conversation
        self._latest: dict[str, Prompt] = {}  # by slot

    def keep_waiting(self, prompts: Sequence[Prompt]) -> None:
        waiting, before = as_one_draft(prompts), self._latest.get(QUEUE, Prompt(""))
        self._keep(QUEUE, waiting, with_attachments=waiting.attachments != before.attachments)

    async def save_draft(self, command: SaveDraft) -> None:
        conversation, writers, slot = self._conversation, self.database.writers, DRAFT + command.window
        if command.window and slot not in self._latest:  # it was opened before this server started
            self.journal.set(
                ("take over", slot), lambda db: drafts.take_over(db, conversation, writers, slot)
            )
        draft = Prompt(command.text, command.attachments or (), None, command.mentions, command.folds)
        self._keep(slot, draft, with_attachments=command.attachments is not None)
        await self.journal.commit()

    async def take_draft(self, window: str, *, is_alone: bool) -> Prompt:
        """That window's draft, joined with whatever closed windows have left."""
        slot, writers = DRAFT + window, self.database.writers
        with suppress(TetherError):  # on a full disk, what the others have left stays where it is
            await self.journal.commit()
            self._latest[slot] = await self.database.write(
                drafts.take, self._conversation, writers, slot, is_alone=is_alone
            )
        return self._latest.get(slot, Prompt(""))

    def _keep(self, slot: str, draft: Prompt, *, with_attachments: bool) -> None:
        """Without attachments, those that are saved stay as they are."""
        conversation, writers, files = self._conversation, self.database.writers, draft.attachments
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
