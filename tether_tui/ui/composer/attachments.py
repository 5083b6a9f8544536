"""All that a draft brings along, and the checks on it before it is sent."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from msgspec.structs import replace

from tether_tui.config.paths import Paths
from tether_tui.core.cancellation import Cancellation, StoppedError
from tether_tui.core.conversation import Prompt
from tether_tui.core.errors import UsageError
from tether_tui.core.text import with_plain_newlines
from tether_tui.core.threads import stoppable
from tether_tui.sources.mentions import mentions_in
from tether_tui.ui.composer.draft import Draft
from tether_tui.ui.composer.field import MessageField
from tether_tui.ui.composer.mentioned import MentionReader
from tether_tui.ui.composer.room import fitting
from tether_tui.ui.composer.tray import Item, item_of
lazy from tether_tui.sources.clipboard import read_clipboard


class DraftAttachments:
    def __init__(
        self, draft: Draft, field: MessageField, folder: Path, paths: Paths, on_change: Callable[[], None]
    ) -> None:
        self.reader = MentionReader(folder, paths, on_change)
        self._draft = draft
        self._field = field
        self._held: tuple[str, list[str]] | None = None  # the message that was held back, and why
        self._pasting = asyncio.Lock()
        self._image_names = (f"pasted image {number}" for number in count(1))
        self._cancellations: set[Cancellation] = set()

    def items(self, unfinished_word: str = "") -> tuple[Item, ...]:
        """A name that is still being typed has no problem yet."""
        unfinished = mentions_in(unfinished_word)
        mentioned = (
            one
            for one in self.reader.previews
            if one.attachments or one.note or (one.problem and one.readings not in unfinished)
        )
        return (*map(item_of, self._draft.attachments), *map(item_of, mentioned))

    def remove(self, name: str) -> None:
        """A mentioned name stays in the message as a plain word."""
        if found := next((one for one in self._draft.attachments if one.name == name), None):
            self._draft.detach(found)
        else:
            self._field.remove_mention(name)

    def stop(self) -> None:
        self.reader.stop()
        for cancellation in self._cancellations:
            cancellation.request()

    async def paste_clipboard(self) -> None:
        async with self._pasting:
            with self._stoppable("Pasting was stopped."):
                content = await stoppable(lambda _: read_clipboard())
                if isinstance(content, str):
                    self._field.paste(with_plain_newlines(content))
                    return
                taken = {one.name for one in self._draft.attachments}  # as by a draft that has come back
                name = next(name for name in self._image_names if name not in taken)
                image = await self.reader.read_bytes(content, name)
            self._draft.put_back(Prompt("", (image,)))

    async def completed(self, prompt: Prompt, room: int | None) -> Prompt:
        """The message with all that it mentions, as the files are now. A problem holds it back, once."""
        already_there = self._draft.attachments
        async with self._pasting:  # An image that was pasted just before Enter belongs to this message.
            late = [one for one in self._draft.attachments if one not in already_there]
        with self._stoppable("Reading was stopped, and nothing was sent."):
            mentioned = await self.reader.read(prompt.mentions)
        found = [*prompt.attachments, *late, *(file for one in mentioned for file in one.attachments)]
        attachments, too_large = fitting({(one.name, one.data): one for one in found}.values(), room)
        problems = [one.problem for one in mentioned if one.problem] + too_large
        if problems and (prompt.text, problems) != self._held:
            self._held = (prompt.text, problems)
            hint = f"Press Enter again to send the message without {'it' if len(problems) == 1 else 'them'}."
            raise UsageError("\n".join(problems[:3]), hint)
        self._held = None
        for image in late:
            self._draft.detach(image)
        return replace(prompt, attachments=attachments)

    @contextmanager
    def _stoppable(self, message: str) -> Iterator[None]:
        cancellation = Cancellation()
        self._cancellations.add(cancellation)
        try:
            with cancellation.scope("attachments"):
                yield
        except StoppedError:
            raise UsageError(message) from None
        finally:
            self._cancellations.remove(cancellation)
