"""Words that the user has typed and no model has had yet. If Tether ends, they come back as a draft."""

from collections.abc import Iterable
from contextlib import suppress
from functools import partial

from tether_tui.core.conversation import Prompt
from tether_tui.core.errors import TetherError
from tether_tui.sessions import drafts
from tether_tui.sessions.conversations import DRAFT, QUEUE
from tether_tui.sessions.database import Database
from tether_tui.sessions.journal import Journal


class Unsent:
    def __init__(self, conversation: str, database: Database, journal: Journal) -> None:
        self.database = database
        self.journal = journal
        self._conversation = conversation
        self._latest: dict[str, str] = {}  # by slot

    def keep_waiting(self, prompts: Iterable[Prompt]) -> None:
        self._keep(QUEUE, "\n\n".join(map(_in_words, prompts)))

    async def save_draft(self, text: str, window: str) -> None:
        self._keep(DRAFT + window, text)
        await self.journal.commit()

    async def take_draft(self, window: str, *, is_alone: bool) -> str:
        """That window's draft, joined with whatever closed windows have left."""
        slot, writers = DRAFT + window, self.database.writers
        with suppress(TetherError):  # on a full disk, what the others have left stays where it is
            await self.journal.commit()
            self._latest[slot] = await self.database.write(
                drafts.take, self._conversation, writers, slot, is_alone=is_alone
            )
        return self._latest.get(slot, "")

    def _keep(self, slot: str, text: str) -> None:
        self._latest[slot], writers = text, self.database.writers
        write = partial(drafts.save, conversation=self._conversation, text=text, writers=writers, slot=slot)
        self.journal.set(("draft", slot), write, words=text)


def _in_words(prompt: Prompt) -> str:
    """A draft holds only text. An `@name` brings its file back, but nothing else would recall the others."""
    lost = (f"[Attach again: {file.name}]" for file in prompt.attachments if not file.mention)
    return "\n".join(filter(None, [prompt.text, *lost]))
