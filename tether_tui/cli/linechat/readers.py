"""Where the line chat gets its lines."""

import asyncio
import sys
import threading
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Protocol

from tether_tui.cli.writer import Writer
from tether_tui.core.conversation import Prompt


class LineReader(Protocol):
    """A read gives None at the end of input, or on Ctrl+C. It can be cancelled.

    A message, the draft and what is unsent are marked text, as `sources/mentions.py` describes it.
    """

    is_interactive: bool
    draft: str  # what is typed but not sent; the next message starts from it

    async def read_message(self) -> str | None: ...

    async def read_answer(self, label: str) -> str | None:
        """What was typed before the question appeared is no answer to it."""

    def listening(
        self, on_stop: Callable[[], None], on_typed: Callable[[str], None]
    ) -> AbstractContextManager[object]:
        """Between prompts: Esc stops, and other keys wait for the next message."""

    def remember(self, prompts: Iterable[Prompt]) -> None:
        """Adds to the history, oldest first."""

    def resume(self) -> None:
        """Another program has had the terminal."""

    def hold_back(self) -> None:
        """What was typed ahead will wait for Enter again, instead of being sent unseen."""

    def unsent(self) -> str:
        """The draft, and what was typed ahead."""


class PipeReader:
    is_interactive = False

    def __init__(self, writer: Writer) -> None:
        self.draft = ""
        self._writer = writer
        self._reading: asyncio.Future[str] | None = None

    async def read_message(self) -> str | None:
        earlier: list[str] = []
        while (line := await self.read_answer("... " if earlier else "You: ")) and line.endswith("\\"):
            earlier.append(line[:-1])
        return None if line is None and not earlier else "\n".join([*earlier, line or ""])

    async def read_answer(self, label: str) -> str | None:
        self._writer.write(label)
        # A read from a pipe cannot be taken back, so one that was given up serves the next line.
        self._reading = self._reading or _next_line()
        try:
            line = await asyncio.shield(self._reading)
        finally:
            self._writer.write("\n")
        self._reading = None
        return line.removeprefix("\ufeff").rstrip("\r\n") if line else None

    def listening(
        self, on_stop: Callable[[], None], on_typed: Callable[[str], None]
    ) -> AbstractContextManager[object]:
        return nullcontext()

    def remember(self, prompts: Iterable[Prompt]) -> None:
        pass

    def resume(self) -> None:
        pass

    def hold_back(self) -> None:
        pass

    def unsent(self) -> str:
        return ""


def _next_line() -> asyncio.Future[str]:
    """Read on a daemon thread, unbuffered, so that a read still waiting cannot hold up the exit."""
    loop = asyncio.get_running_loop()
    line: asyncio.Future[str] = loop.create_future()

    def read() -> None:
        with open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as stream, suppress(RuntimeError):
            loop.call_soon_threadsafe(line.set_result, stream.readline().decode(errors="replace"))

    threading.Thread(target=read, daemon=True).start()
    return line
