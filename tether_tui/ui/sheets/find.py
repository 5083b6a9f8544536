"""Find in the conversation."""

import asyncio
from typing import TYPE_CHECKING

from tether_tui.render.finder import Finder
from tether_tui.ui.sheets.sheet import Sheet

if TYPE_CHECKING:
    from tether_tui.ui.app import TetherApp

_STEPS = {"enter": -1, "up": -1, "ctrl+f": -1, "down": 1, "shift+enter": 1}


class FindBar(Sheet[None]):
    placeholder = "Text to find"

    def __init__(self, app: "TetherApp", text: str, message: str | None = None) -> None:
        """The search goes back from the end, or from `message`."""
        super().__init__("Find", text)
        self._app = app
        self._message = message
        self._searching = asyncio.Lock()
        self.text_changed()

    def text_changed(self) -> None:
        finder = Finder(self.editor.text) if self.editor.text.strip() else None
        self._app.transcript.finder = finder
        self.aside = "searching…" if finder else ""
        if finder:
            self._app.start(self._search(finder, -1))

    def take_key(self, key: str) -> bool:
        if key in _STEPS and (finder := self._app.transcript.finder):
            self._app.start(self._search(finder, _STEPS[key]))
        return key in _STEPS

    async def _search(self, finder: Finder, step: int) -> None:
        app, transcript = self._app, self._app.transcript
        async with self._searching:
            await app.session.load_everything()
            if transcript.finder is not finder:
                return
            viewport = transcript.sync()
            is_first = finder.current is None
            ids = [message.id for message in app.session.state.messages]
            start = viewport.first + ids.index(self._message) if self._message in ids else viewport.last
            if found := await finder.advance(viewport, step, start):
                viewport.reveal(found.place, margin=transcript.size.height // 3)
            app.invalidate()
            if is_first:
                self.aside = _tally(await finder.count(viewport))


def _tally(count: int) -> str:
    if not count:
        return "no match"
    return f"{count:,} {'match' if count == 1 else 'matches'} · ↑ earlier · ↓ later"
