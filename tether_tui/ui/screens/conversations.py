"""The list of conversations: pinned ones first, each with its folder, its date and a preview."""

import asyncio
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from enum import Enum
from functools import cache, partial
from typing import Any, ClassVar

from msgspec.structs import replace
from textual.binding import Binding, BindingType

from tether_tui.core import protocol
from tether_tui.core.errors import TetherError
from tether_tui.core.messages import Message
from tether_tui.core.protocol import ConversationSummary
from tether_tui.core.text import home_relative, one_line
from tether_tui.render.dates import when
from tether_tui.render.layout import rows_of
from tether_tui.render.rows import Row, clipped
from tether_tui.ui.screens.picker import Picker, PreviewPane
from tether_tui.ui.session import Session
from tether_tui.ui.widgets.choices import Choice
lazy from tether_tui.render.document import Document

RENAME, DELETE = "ctrl+r", "ctrl+d"
_BADGES = {"idle": "", "busy": "● busy", "approval": "? needs approval"}
_PREVIEWED_CHARACTERS = 3000
_WATCH_SECONDS = 0.5
_WATCHED = 50  # of the newest: a conversation that becomes busy moves to the top


class _Shelf(Enum):
    """Which are listed. Tab goes round them."""

    ALL = "Conversations"
    FOLDER = "In this folder"
    ONE_SHOT = "One-shot questions"


class ConversationPicker(Picker[ConversationSummary]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("tab", "next_shelf"), Binding("ctrl+g", "pin")]

    def __init__(self, session: Session, start: Callable[[Any], object], text: str) -> None:
        """`start` runs a coroutine in the background, and reports its failure."""
        self._session = session
        self._start = start
        self._shelf = _Shelf.ALL
        self._summaries: Sequence[ConversationSummary] = ()
        self._listed: set[str] = set()
        self._statuses: dict[str, str] = {}
        self._last_busy = 0  # its place among the conversations, newest first
        self._glimpse = PreviewPane()
        super().__init__(
            self._shelf.value,
            text=text,
            aside="tab folder, one-shots · ^g pin · ^r rename · ^d delete",
            note="Loading…",
            other_keys=(RENAME, DELETE),
            preview=self._glimpse,
            on_highlight=lambda summary: start(self._show_preview(summary)),
        )
        self.expects_more = True

    async def load(self) -> None:
        self._summaries = await self._session.call(protocol.ListConversations())
        self._listed = {one.id for one in self._summaries}
        self._note_statuses(self._summaries)
        await self._show()

    def on_mount(self) -> None:
        self.set_interval(_WATCH_SECONDS, self._follow_the_busy)

    async def _follow_the_busy(self) -> None:
        if self.expects_more:
            return
        with suppress(TetherError):  # whatever the user does next will report it
            newest = await self._session.call(protocol.ListConversations(limit=self._last_busy + _WATCHED))
            before = self._statuses
            self._note_statuses(newest)
            begun = [one for one in newest if one.id not in self._listed]
            if begun and not self.query_text:  # filtering again would move the highlight
                self._listed.update(one.id for one in begun)
                self._summaries = [*begun, *self._summaries]
                await self._show(self.list.current.value if self.list.current else None)
            elif self._statuses != before:
                self.list.show(self.list.choices, self.list.highlighted or 0)

    def _note_statuses(self, newest: Sequence[ConversationSummary]) -> None:
        busy = {place: one for place, one in enumerate(newest) if one.status != "idle"}
        self._statuses = {one.id: one.status for one in busy.values()}
        self._last_busy = max(busy, default=0)

    def action_next_shelf(self) -> None:
        shelves = list(_Shelf)
        self._shelf = shelves[(shelves.index(self._shelf) + 1) % len(shelves)]
        self.heading.title = ((self._shelf.value, "strong"),)
        self._start(self._show())

    def action_pin(self) -> None:
        if current := self.list.current:
            self._start(self._pin(current.value))

    async def _pin(self, summary: ConversationSummary) -> None:
        changed = replace(summary, is_pinned=not summary.is_pinned)
        await self._session.call(protocol.Pin(summary.id, changed.is_pinned))
        self._summaries = [changed if one.id == summary.id else one for one in self._summaries]
        await self._show(changed)

    async def _show(self, current: ConversationSummary | None = None) -> None:
        shelf = self._shelf
        choices = await asyncio.to_thread(self._choices, shelf)  # there may be tens of thousands
        if shelf is self._shelf:
            self._glimpse.make_rows = None
            self.offer(choices, current)

    def _choices(self, shelf: _Shelf) -> list[Choice[ConversationSummary]]:
        state, now = self._session.state, time.time()
        # With nothing else to crowd out, one-shot questions are listed at once.
        is_all_one_shots = all(one.is_one_shot for one in self._summaries)

        def belongs(summary: ConversationSummary) -> bool:
            if shelf is _Shelf.FOLDER and summary.folder != state.folder:
                return False
            if shelf is _Shelf.ONE_SHOT:
                return summary.is_one_shot
            return not summary.is_one_shot or summary.is_pinned or is_all_one_shots

        def aside(summary: ConversationSummary) -> str:
            date = "this one" if summary.id == state.id else when(summary.updated, now)
            return " · ".join(filter(None, [_BADGES[self._statuses.get(summary.id, "idle")], date]))

        @cache
        def detail(folder: str) -> str:
            return "" if folder in ("", state.folder) else one_line(home_relative(folder))

        listed = sorted(filter(belongs, self._summaries), key=lambda one: not one.is_pinned)
        return [
            Choice(
                one,
                f"{'★ ' if one.is_pinned else ''}{one_line(one.title) or 'Untitled'}",
                detail(one.folder),
                partial(aside, one),
            )
            for one in listed
        ]

    async def _show_preview(self, summary: ConversationSummary) -> None:
        messages = await self._session.call(protocol.Preview(summary.id))
        if self.list.current and self.list.current.value is summary:
            self._glimpse.make_rows = partial(_preview_rows, messages)


def _preview_rows(messages: Sequence[Message], width: int) -> Iterator[Row]:
    """The last question, and the start of its answer with no blank rows."""
    latest = {message.role: message.text for message in messages if message.text}
    if "user" in latest:
        yield Row(clipped([("▌ ", "accent"), (one_line(latest["user"]), "strong")], width))
    answer = latest.get("assistant", "")
    document = Document()
    document.update(answer[:_PREVIEWED_CHARACTERS], is_finished=len(answer) <= _PREVIEWED_CHARACTERS)
    for piece in document.pieces:
        yield from (row for row in rows_of(piece, width) if row.text.strip())
