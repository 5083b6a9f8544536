"""Saves drafts as they are written, and holds on to those that could not be saved."""

import asyncio

from tether_tui.core.errors import TetherError
from tether_tui.core.protocol import Runtime, SaveDraft

_PAUSE_SECONDS = 0.25
_RETRY_SECONDS = 2


class DraftSaver:
    """It writes only what has changed in this window, so an idle window erases no other's draft."""

    def __init__(self, runtime: Runtime) -> None:
        self.unsaved: dict[str, str] = {}  # by conversation
        self._runtime = runtime
        self._latest: dict[str, str] = {}
        self._changed = asyncio.Event()

    def open(self, conversation: str, stored: str) -> str:
        """Returns the draft to show for a conversation that has been opened."""
        self._latest[conversation] = self.unsaved.get(conversation, stored)
        return self._latest[conversation]

    def note(self, conversation: str, text: str) -> None:
        if self._latest.get(conversation, text) != text:
            self._latest[conversation] = self.unsaved[conversation] = text
            self._changed.set()

    def forget(self, conversation: str) -> None:
        self._latest.pop(conversation, None)
        self.unsaved.pop(conversation, None)

    async def keep_saving(self) -> None:
        """Runs for as long as the app does."""
        while await self._changed.wait():
            # An emptied draft has been sent, and is cleared at once so that a crash cannot bring it back.
            await asyncio.sleep(_PAUSE_SECONDS if all(self.unsaved.values()) else 0)
            self._changed.clear()
            if not await self.save():
                await asyncio.sleep(_RETRY_SECONDS)
                self._changed.set()

    async def save(self) -> bool:
        """Returns False if a draft could not be saved. It is still on screen, so that needs no alarm."""
        is_saved = True
        for conversation, text in list(self.unsaved.items()):
            try:
                await self._runtime.call(SaveDraft(conversation, text))
            except TetherError:
                is_saved = False
            else:
                if self.unsaved.get(conversation) is text:  # nothing more was typed meanwhile
                    del self.unsaved[conversation]
        return is_saved
