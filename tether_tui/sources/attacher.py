"""The one way in for `@name`, `--attach`, a drop, the clipboard and piped input."""

import asyncio
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from functools import cached_property
from importlib import import_module
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from tether_tui.config.paths import Paths
from tether_tui.config.sensitive import SensitiveFiles
from tether_tui.core import limits
from tether_tui.core.conversation import Prompt
from tether_tui.core.messages import Attachment
from tether_tui.core.text import encodable
from tether_tui.core.threads import stoppable
from tether_tui.sources import targets
from tether_tui.sources.decoding import decode_text
from tether_tui.sources.errors import SourceError, UnresolvedError
from tether_tui.sources.files import read_file
from tether_tui.sources.formats import Format, format_of
from tether_tui.sources.mentions import is_url, mentions_in
from tether_tui.sources.readers import DocumentReader
lazy from tether_tui.sources.download import PrivateAddressError
lazy from tether_tui.sources.folders import read_folder
lazy from tether_tui.sources.pages import download_named, page_attachment

_PROGRESS_SECONDS = 0.1
_PIPED = "The piped input"


class Gathered(Struct, frozen=True):
    prompt: Prompt
    unresolved: tuple[str, ...] = ()  # why each `@word` that looks like a path attached nothing


class Attacher:
    """Never blocks the event loop. Cancel the task to stop it."""

    def __init__(self, folder: Path, paths: Paths, on_progress: Callable[[str], None] | None = None) -> None:
        self._folder = folder
        self._paths = paths
        self._on_progress = on_progress

    async def gather(
        self, text: str, sources: Iterable[str] = (), piped: bytes = b"", *, is_trusted: bool = True
    ) -> Gathered:
        """The message for these words, `--attach` sources and piped bytes.

        Text that a script may have got from anywhere is not trusted. Its `@words` reach only public URLs,
        and the files of the working folder that are neither hidden nor sensitive.
        """
        attachments = [one for source in sources for one in await self.read(source)]
        unresolved = []
        for readings in mentions_in(text):
            try:
                attachments += await self.read_mention(readings, is_trusted=is_trusted)
            except UnresolvedError as error:
                unresolved.append(error.failure.message)
        if len(piped) > limits.ATTACHMENT_BYTES:
            raise SourceError(limits.too_large(_PIPED, limits.ATTACHMENT_BYTES))
        if format_of(piped, "") is not Format.TEXT:
            attachments.append(await self.read_bytes(piped, "piped input"))
        elif piped:
            decoded = await stoppable(lambda _: decode_text(piped, _PIPED))
            text = "\n\n".join(filter(str.strip, [text, decoded.text]))
        distinct = {(one.name, one.data): one for one in attachments}
        return Gathered(Prompt(text if text.strip() else "", tuple(distinct.values())), tuple(unresolved))

    async def read(self, source: str) -> tuple[Attachment, ...]:
        """A file, `FILE:10-20`, a folder, a glob or a URL."""
        if is_url(source):
            return (await self._read_url(source, is_trusted=True),)

        def read(reader: DocumentReader) -> tuple[Attachment, ...]:
            match targets.locate(source, self._folder):
                case targets.File() as file:
                    # Where a file lies on this machine means nothing to the model.
                    name = Path(source).name if Path(source).is_absolute() else source
                    return (replace(read_file(file, reader, may_be_a_pipe=True), name=encodable(name)),)
                case targets.Folder() as folder:
                    return self._read_folder(folder, reader, is_trusted=True)
                case None:
                    raise UnresolvedError(targets.not_found(source, self._folder))

        return await self._on_a_thread(read)

    async def read_mention(
        self, readings: tuple[str, ...], *, is_trusted: bool = True
    ) -> tuple[Attachment, ...]:
        """One of `mentions_in`. A word such as `@someone` attaches nothing, and that is no error."""
        if is_url(readings[0]):
            return (replace(await self._read_url(readings[0], is_trusted), mention=encodable(readings[0])),)
        return await self._on_a_thread(lambda reader: self._read_mentioned_path(readings, reader, is_trusted))

    async def read_bytes(self, data: bytes, name: str) -> Attachment:
        return await self._on_a_thread(lambda reader: reader.attachment(data, name, format_of(data, name)))

    def _read_mentioned_path(
        self, readings: tuple[str, ...], reader: DocumentReader, is_trusted: bool
    ) -> tuple[Attachment, ...]:
        target = targets.mentioned(readings, self._folder)
        if target is None:
            if targets.is_meant_as_path(readings[-1], self._folder):
                raise UnresolvedError(targets.not_found(readings[-1], self._folder))
            return ()
        if not is_trusted and isinstance(target, targets.Folder) and not (target.glob or "/" in target.name):
            return ()  # Nobody is there to see that `@docs` was taken for a folder.
        if not is_trusted and self._is_private(str(target.path.resolve()), is_trusted):
            raise UnresolvedError(
                f"@{target.name} is hidden, sensitive or outside the working folder. Only --attach sends it."
            )
        if isinstance(target, targets.File):
            return (replace(read_file(target, reader, may_be_a_pipe=False), mention=encodable(target.name)),)
        return tuple(
            replace(one, mention=encodable(target.name))
            for one in self._read_folder(target, reader, is_trusted)
        )

    def _read_folder(
        self, folder: targets.Folder, reader: DocumentReader, is_trusted: bool
    ) -> tuple[Attachment, ...]:
        return read_folder(folder, self._folder, lambda path: self._is_private(path, is_trusted), reader)

    async def _read_url(self, url: str, is_trusted: bool) -> Attachment:
        if self._on_progress:
            self._on_progress(url)
        await stoppable(lambda _: import_module("tether_tui.sources.pages"))  # httpx is slow to import.
        try:
            page = await download_named(url, may_be_private=is_trusted)
        except PrivateAddressError as error:
            if is_trusted:
                raise
            raise UnresolvedError(f"{error} Only --attach sends it.") from None
        return await self._on_a_thread(lambda reader: page_attachment(page, url, reader))

    @cached_property
    def _root(self) -> str:
        return str(self._folder.resolve()).rstrip("/") + "/"

    @cached_property
    def _sensitive(self) -> SensitiveFiles:
        return SensitiveFiles(self._folder, self._paths)

    def _is_private(self, path: str, is_trusted: bool) -> bool:
        if not f"{path}/".startswith(self._root):
            return not is_trusted or path in self._sensitive
        name = path[len(self._root) :]
        return name in self._sensitive or (not is_trusted and "/." in f"/{name}")

    async def _on_a_thread[T](self, work: Callable[[DocumentReader], T]) -> T:
        loop = asyncio.get_running_loop()

        def run(abandoned: threading.Event) -> T:
            due = 0.0

            def show(step: str) -> None:
                if self._on_progress and not abandoned.is_set():
                    self._on_progress(step)

            def report(step: str) -> None:
                nonlocal due
                if time.monotonic() >= due:
                    due = time.monotonic() + _PROGRESS_SECONDS
                    with suppress(RuntimeError):  # The loop has closed.
                        loop.call_soon_threadsafe(show, step)

            with closing(DocumentReader(abandoned, report)) as reader:
                return work(reader)

        return await stoppable(run)
