"""Reads what a draft mentions: while it is written, to show its size, and again when it is sent."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from pathlib import Path

from msgspec import Struct

from tether_tui.config.paths import Paths
from tether_tui.core.conversation import Readings
from tether_tui.core.errors import TetherError
from tether_tui.core.messages import Attachment
from tether_tui.core.servers import may_be_resource
from tether_tui.core.threads import stoppable
from tether_tui.sources.mentions import is_url
lazy from tether_tui.sources.attacher import Attacher

_PAUSE_SECONDS = 0.2  # in typing, before a name is taken to be whole


class Mentioned(Struct, frozen=True):
    """What one `@word` came to. A word such as `@someone` comes to nothing at all."""

    readings: Readings
    attachments: tuple[Attachment, ...] = ()
    problem: str = ""
    note: str = ""  # why it has not been read


class MentionReader:
    def __init__(self, folder: Path, paths: Paths, on_change: Callable[[], None]) -> None:
        self.step = ""  # how far the reading has got; empty when there is none
        self.read_resource: Callable[[str], Awaitable[tuple[Attachment, ...]]] | None = None
        self._folder = folder
        self._paths = paths
        self._on_change = on_change
        self._wanted: list[Readings] = []
        self._previews: dict[Readings, Mentioned] = {}
        self._previewing: asyncio.Task[None] | None = None

    @property
    def previews(self) -> list[Mentioned]:
        return [self._previews[readings] for readings in self._wanted if readings in self._previews]

    def follow(self, wanted: list[Readings]) -> None:
        """Starts to read those that are new, and forgets those that are gone."""
        if wanted != self._wanted:
            self._cancel()
            self._wanted = wanted
            self._previews = {preview.readings: preview for preview in self.previews}
            self._previewing = asyncio.create_task(self._preview()) if wanted else None
            self._on_change()

    def stop(self) -> None:
        if self.step and self._previewing:
            self._cancel()
            for readings in self._wanted:
                self._previews.setdefault(readings, Mentioned(readings, note="stopped; read when you send"))
            self._on_change()

    async def read(self, wanted: Iterable[Readings]) -> list[Mentioned]:
        return [await self._read(readings) for readings in wanted]

    async def read_bytes(self, data: bytes, name: str) -> Attachment:
        try:
            return await (await self._attacher()).read_bytes(data, name)
        finally:
            self._show("")

    async def _preview(self) -> None:
        await asyncio.sleep(_PAUSE_SECONDS)
        for readings in self._wanted:
            # Fetching it now would send each half-typed address to some server.
            if is_url(readings[0]) or may_be_resource(readings[-1]):
                self._previews[readings] = Mentioned(readings, note="fetched when you send")
            elif readings not in self._previews:
                self._previews[readings] = await self._read(readings)
            self._on_change()

    async def _read(self, readings: Readings) -> Mentioned:
        try:
            name = readings[-1]
            if self.read_resource and may_be_resource(name) and (found := await self.read_resource(name)):
                return Mentioned(readings, found)
            return Mentioned(readings, await (await self._attacher()).read_mention(readings))
        except TetherError as error:
            return Mentioned(readings, problem=" ".join(str(error).splitlines()))
        finally:
            self._show("")

    async def _attacher(self) -> Attacher:
        def load() -> Attacher:
            return Attacher(self._folder, self._paths, self._show)

        return await stoppable(lambda _: load())

    def _show(self, step: str) -> None:
        if step != self.step:
            self.step = step
            self._on_change()

    def _cancel(self) -> None:
        if self._previewing:
            self._previewing.cancel()
