"""Keeps what is typed but not sent with the conversation, so that it outlives a crash or a hang-up."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from tether_tui.cli.linechat.session import Session
from tether_tui.core.errors import TetherError
from tether_tui.core.protocol import Prepare, SaveDraft

_SECONDS_BETWEEN_SAVES = 0.5


class DraftSaver:
    def __init__(self, session: Session, unsent: Callable[[], str]) -> None:
        self.saved = ""
        self._session = session
        self._unsent = unsent
        self._is_due = False

    def note_change(self) -> None:
        if not self._is_due:
            self._is_due = True
            self._session.in_background(self._save_soon())

    async def save(self) -> None:
        if (draft := self._unsent()) != self.saved:
            self.saved = draft
            with suppress(TetherError):  # the runtime prints at exit what it could not save
                await self._session.runtime.call(SaveDraft(self._session.state.id, draft))

    async def _save_soon(self) -> None:
        await asyncio.sleep(_SECONDS_BETWEEN_SAVES)
        self._is_due, is_new_message = False, not self.saved
        await self.save()
        if is_new_message and self.saved[:1] not in ("", "/"):
            await self._session.runtime.call(Prepare(self._session.state.id))
