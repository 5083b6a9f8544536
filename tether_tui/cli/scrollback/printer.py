"""Paints a turn into the scrollback, a frame at a time, and never makes the stream wait."""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from tether_tui.cli.scrollback.region import LiveRegion
from tether_tui.cli.scrollback.status import Status
from tether_tui.cli.signals import on_signals, suspend
from tether_tui.cli.terminal import is_in_foreground, rewraps_rows, size_of
from tether_tui.cli.writer import Writer
from tether_tui.config.themes import Theme
from tether_tui.core import events
from tether_tui.core.errors import TetherError
from tether_tui.core.messages import Message, ToolCall
lazy from tether_tui.cli.scrollback.styling import Styler
lazy from tether_tui.cli.scrollback.transcript import ScrollbackTranscript

_FRAME_SECONDS = 1 / 40
_SLICE_SECONDS = 0.01  # of drawing, before the event loop gets its turn
_CLOCK_SECONDS = 0.25  # between frames while only the status line's clock moves
_HEAD_START_SECONDS = 0.15  # for the request, before the renderer is imported
_SECONDS_AFTER_A_STOP = 0.15  # of processor time, for drawing what is left
_ERASING_SECONDS = 0.2  # how long Ctrl+Z waits for a terminal that may be frozen
CUT_SHORT = "… The rest is saved, but was not drawn."
_OPENING_WORDS = re.compile(r"\s*(?:```.*\n|[#>*-]+ )*[*_]*([^\W_](?:[^\W_]|[ ,.'’-])*)")


class ScrollbackPrinter:
    """Adding to it only takes a note. A task draws, and skips frames while the terminal is behind."""

    def __init__(
        self,
        writer: Writer,
        theme: Callable[[], Theme],
        *,
        shows_answer: bool = True,
        has_gap_above: bool = False,
    ) -> None:
        self._has_gap_above = has_gap_above
        self._typed_ahead = ""
        self._writer = writer
        self._theme = theme
        self._shows_answer = shows_answer
        self._region = LiveRegion(rewraps=rewraps_rows())
        self._status = Status(shows_answer=shows_answer)
        self._transcript: ScrollbackTranscript | None = None
        self._additions: list[Callable[[ScrollbackTranscript], None]] = []
        self._deltas: list[str] = []
        self._opening = ""
        self._changed = asyncio.Event()
        self._painter: asyncio.Task[None] | None = None
        self._is_settling = False
        self._hurried = asyncio.Event()
        self._cut_short_at = 0.0
        self._suspending: asyncio.Task[None] | None = None

    def show(self, envelope: events.Envelope) -> None:
        self._status.observe(event := envelope.data)
        if isinstance(event, events.TextDelta) and self._shows_answer:
            self._deltas.append(event.content)
            if self._transcript is None and len(self._opening) < 200:
                self._opening += event.content
        elif isinstance(event, events.MessageCompleted):
            self._add(lambda transcript: transcript.end_text())
        self._wake()

    def show_note(self, text: str, role: str = "muted") -> None:
        self._add(lambda transcript: transcript.add_note(text, role))

    def show_code(self, text: str, language: str) -> None:
        self._add(lambda transcript: transcript.add_code(text, language))

    def show_message(self, message: Message) -> None:
        self._add(lambda transcript: transcript.add_message(message))

    def show_call(self, call: ToolCall) -> None:
        self._add(lambda transcript: transcript.add_call(call))

    def show_typed_ahead(self, text: str) -> None:
        self._typed_ahead = text
        self._changed.set()

    async def settle(self) -> None:
        """Prints all that is left, and leaves the cursor at the start of an empty row."""
        if self._painter is None:
            return
        self._add(lambda transcript: transcript.end_text())
        self._is_settling = True
        try:
            await self._painter
        finally:
            self._painter, self._is_settling = None, False
            self._hurried.clear()

    def hurry(self) -> None:
        """A stop must not wait for a frozen terminal, or for a huge reply to be drawn."""
        if self._painter and not self._hurried.is_set():
            self._hurried.set()
            self._cut_short_at = time.thread_time() + _SECONDS_AFTER_A_STOP

    def resume(self) -> None:
        """After the process was suspended, the shell has written below the live rows."""
        self._region.forget()

    def _add(self, addition: Callable[[ScrollbackTranscript], None]) -> None:
        self._take_deltas()
        self._additions.append(addition)
        self._wake()

    def _take_deltas(self) -> None:
        if text := "".join(self._deltas):
            self._deltas.clear()
            self._additions.append(lambda transcript: transcript.add_text(text))

    def _wake(self) -> None:
        self._changed.set()
        self._painter = self._painter or asyncio.create_task(self._paint())

    async def _paint(self) -> None:
        with on_signals(self._on_ctrl_z, "SIGTSTP"):  # at a prompt, the line editor sees to it
            await self._paint_frames()

    def _on_ctrl_z(self) -> None:
        self._suspending = self._suspending or asyncio.create_task(self._suspend())

    async def _suspend(self) -> None:
        """Rows above the shell's prompt cannot be redrawn, so the live ones are erased first."""
        if not is_in_foreground(self._writer.fileno):  # a parent has stopped, and the shell is back already
            self._region.forget()
        self._redraw([], [])
        with suppress(TimeoutError, TetherError):
            await asyncio.wait_for(self._writer.drain(), _ERASING_SECONDS)
        suspend()
        await asyncio.sleep(_FRAME_SECONDS)  # so that `resume` comes before any live row
        self._suspending = None
        self._changed.set()

    async def _paint_frames(self) -> None:
        transcript = self._transcript = self._transcript or await self._load_renderer()
        while True:
            await self._unless_hurried(self._writer.drain())
            self._changed.clear()
            self._take_deltas()
            additions, self._additions = self._additions, []
            for addition in additions:
                addition(transcript)
            transcript.waits_for_assets = not self._hurried.is_set()
            width, height = size_of(self._writer.fileno)
            frame = transcript.next_frame(width, height, time.monotonic() + _SLICE_SECONDS)
            is_last = self._is_settling and not frame.is_behind
            self._redraw(frame.final, frame.live + ([] if is_last else self._footer(transcript, width)))
            if is_last:
                return
            if frame.missing:
                await self._unless_hurried(transcript.prepare(frame.missing))
            elif frame.is_behind:
                if self._hurried.is_set() and time.thread_time() > self._cut_short_at:
                    transcript.drop_unprinted()
                    transcript.add_note(CUT_SHORT, "muted")
                await asyncio.sleep(0)
            else:
                await asyncio.sleep(_FRAME_SECONDS)
                await self._until_changed(_CLOCK_SECONDS)

    async def _load_renderer(self) -> ScrollbackTranscript:
        """Importing it would hold up the first word, so the opening words are shown plain meanwhile."""

        def load() -> ScrollbackTranscript:
            return ScrollbackTranscript(Styler(self._theme()), has_gap_above=self._has_gap_above)

        with suppress(TimeoutError):
            async with asyncio.timeout(_HEAD_START_SECONDS):
                while not (self._opening or self._is_settling):
                    await self._until_changed(None)
        loading: asyncio.Future[ScrollbackTranscript] | None = None
        while not (loading and loading.done()):
            if words := _OPENING_WORDS.match(self._opening):
                fits = size_of(self._writer.fileno).columns // 2  # a character may take two cells
                self._redraw([], [""] * self._has_gap_above + [words[1][:fits].rstrip()])
                await self._unless_hurried(self._writer.drain())
            if loading is None:
                loading = asyncio.ensure_future(asyncio.to_thread(load))
                loading.add_done_callback(lambda _: self._changed.set())
            await self._until_changed(None)
        return loading.result()

    async def _unless_hurried(self, work: Awaitable[object]) -> None:
        async def quietly() -> None:
            with suppress(TetherError):  # the writer's owner reports a terminal that has gone
                await work

        waits = [asyncio.ensure_future(quietly()), asyncio.ensure_future(self._hurried.wait())]
        try:
            await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for wait in waits:
                wait.cancel()

    async def _until_changed(self, seconds: float | None) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._changed.wait()
        self._changed.clear()

    def _footer(self, transcript: ScrollbackTranscript, width: int) -> list[str]:
        doing, latest = self._status.describe()
        lines = [transcript.status_line(doing, latest, width)] if doing else []
        if self._typed_ahead:
            lines.append(transcript.status_line("Next", self._typed_ahead, width))
        return ["", *lines] if lines and not transcript.is_at_top else lines

    def _redraw(self, final: list[str], live: list[str]) -> None:
        """A background job shares the last rows with the shell's prompt, so it prints only final ones."""
        live = live if is_in_foreground(self._writer.fileno) and not self._suspending else []
        self._writer.write_raw(self._region.redraw(final, live, *size_of(self._writer.fileno)))
