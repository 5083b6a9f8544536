"""Saves drafts as they are written, and holds on to those that could not be saved."""

import asyncio

from tether_tui.core.conversation import Prompt
from tether_tui.core.errors import TetherError
from tether_tui.core.messages import Attachment
from tether_tui.core.protocol import OpenedConversation, Runtime, SaveDraft

_PAUSE_SECONDS = 0.25
_RETRY_SECONDS = 2


class DraftSaver:
    """It writes only what has changed in this window, so an idle window erases no other's draft."""

    def __init__(self, runtime: Runtime) -> None:
        self.unsaved: dict[str, Prompt] = {}  # by conversation
        self._runtime = runtime
        self._latest: dict[str, Prompt] = {}
        self._attached: dict[str, tuple[Attachment, ...]] = {}  # what the runtime is known to have
        self._changed = asyncio.Event()

    def open(self, opened: OpenedConversation) -> Prompt:
        """Returns the draft to show for a conversation that has been opened."""
        self._attached[opened.id] = opened.attachments
        self._latest[opened.id] = self.unsaved.get(opened.id, opened.unsent)
        return self._latest[opened.id]

    def note(self, conversation: str, draft: Prompt) -> None:
        if self._latest.get(conversation, draft) != draft:
            self._latest[conversation] = self.unsaved[conversation] = draft
            self._changed.set()

    def saved(self, conversation: str) -> Prompt:
        """Its draft, unless that still has to be saved."""
        return Prompt("") if conversation in self.unsaved else self._latest.get(conversation, Prompt(""))

    def forget(self, conversation: str) -> None:
        self._latest.pop(conversation, None)
        self._attached.pop(conversation, None)
        self.unsaved.pop(conversation, None)

    async def keep_saving(self) -> None:
        """Runs for as long as the app does."""
        while await self._changed.wait():
            # An emptied draft has been sent, and is cleared at once so that a crash cannot bring it back.
            await asyncio.sleep(_PAUSE_SECONDS if all(one.text for one in self.unsaved.values()) else 0)
            self._changed.clear()
            if not await self.save():
                await asyncio.sleep(_RETRY_SECONDS)
                self._changed.set()

    async def save(self) -> bool:
        """Returns False if a draft could not be saved. It is still on screen, so that needs no alarm."""
        is_saved = True
        for conversation, draft in list(self.unsaved.items()):
            is_same = self._attached.pop(conversation, None) == draft.attachments
            try:
                await self._runtime.call(SaveDraft.of(conversation, draft, with_attachments=not is_same))
            except TetherError:
                is_saved = False
            else:
                self._attached[conversation] = draft.attachments
                if self.unsaved.get(conversation) is draft:  # nothing more was typed meanwhile
                    del self.unsaved[conversation]
        return is_saved
