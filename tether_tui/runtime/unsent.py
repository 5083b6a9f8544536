"""Messages that the user has written and no model has had yet. If Tether ends, they come back as a draft."""

from collections.abc import Sequence
from contextlib import suppress

from tether_tui.core.conversation import Prompt
from tether_tui.core.errors import TetherError
from tether_tui.core.messages import Attachment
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
        """A file that an `@name` brought is left out, since the name will bring it again."""
        attachments = tuple(file for prompt in prompts for file in prompt.attachments if not file.mention)
        is_same = attachments == self._latest.get(QUEUE, Prompt("")).attachments
        text = "\n\n".join(prompt.text for prompt in prompts if prompt.text)
        self._keep(QUEUE, text, None if is_same else attachments)

    async def save_draft(self, text: str, attachments: tuple[Attachment, ...] | None, window: str) -> None:
        conversation, writers, slot = self._conversation, self.database.writers, DRAFT + window
        if window and slot not in self._latest:  # it was opened before this server started
            self.journal.set(
                ("take over", slot), lambda db: drafts.take_over(db, conversation, writers, slot)
            )
        self._keep(slot, text, attachments)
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

    def _keep(self, slot: str, text: str, attachments: tuple[Attachment, ...] | None) -> None:
        """With None, the attachments stay as they are."""
        conversation, writers = self._conversation, self.database.writers
        self.journal.set(("draft", slot), lambda db: drafts.save(db, conversation, text, writers, slot), text)
        if attachments is None:
            attachments = self._latest.get(slot, Prompt("")).attachments
        else:
            self.journal.set(
                ("attachments", slot), lambda db: drafts.attach(db, conversation, attachments, writers, slot)
            )
        self._latest[slot] = Prompt(text, attachments)
