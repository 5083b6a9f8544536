"""The Tools, Sources and Data panels. Each appears when it has something to show."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from textual import events
from textual.reactive import var

from tether_tui.core.conversation import ConversationState
from tether_tui.core.messages import Citation, Message, ToolCall
from tether_tui.core.text import one_line
from tether_tui.render import calls
from tether_tui.render.rows import BLANK, Row, clipped, fair_shares, padded, spread, with_target
from tether_tui.render.targets import OpenLink
from tether_tui.render.tree import tree_rows
from tether_tui.ui.messages import LinkClicked
from tether_tui.ui.widgets.rows import RowsWidget, indented

_LIVE_LINES = 6
_MESSAGES_WITH_CALLS = 100  # the latest, whose calls are listed


def sources_of(messages: Sequence[Message]) -> list[Citation]:
    distinct = {source.url or source.title: source for message in messages for source in message.citations}
    return list(distinct.values())


class _Contents(NamedTuple):
    calls: list[ToolCall]
    sources: list[Citation]


class _Section(NamedTuple):
    title: str
    body: list[Row]
    command: str = ""  # that shows all of it
    keeps_end: bool = True  # when there is no room for all of it

    def rows(self, width: int, body_height: int) -> list[Row]:
        hidden = len(self.body) - body_height
        more = f"more: {self.command}" if self.command and hidden else ""
        heading = spread([(self.title, "strong")], [(more, "muted")], width)
        return [BLANK, heading, *(self.body[hidden:] if self.keeps_end else self.body[:body_height])]


class SidePanel(RowsWidget):
    DEFAULT_CSS = "SidePanel { width: 30%; min-width: 27; max-width: 60; height: 1fr; display: none; }"

    state: var[ConversationState] = var(ConversationState(), always_update=True)

    def __init__(self, clock: Callable[[], float]) -> None:
        super().__init__()
        self._clock = clock
        self._running_since: dict[str, float] = {}
        self._finished_messages: tuple[Message, ...] = ()
        self._finished = _Contents([], [])  # what they hold, so that it is not gathered in every frame

    @property
    def has_content(self) -> bool:
        return any(self._contents()) or self.state.data is not None

    def watch_state(self, before: ConversationState, state: ConversationState) -> None:
        if _slice(before) != _slice(state):
            self.refresh()

    def rows(self, width: int, height: int) -> Sequence[Row]:
        if width < 8 or height < 3:
            return []
        inner = width - 3
        sections = [section for section in self._sections(inner, height) if section.body]
        sections = sections or [_Section("Tools", [Row((("No calls yet.", "muted"),))])]
        shares = fair_shares([len(section.body) for section in sections], height - 2 * len(sections))
        rows: list[Row] = []
        for section, share in zip(sections, shares, strict=True):
            rows += section.rows(inner, share)
        return indented(padded(rows, height), ("│ ", "faint"))

    def _sections(self, width: int, height: int) -> Iterator[_Section]:
        tool_calls, sources = self._contents()
        now, running = self._clock(), (call.id for call in tool_calls if call.phase == "running")
        self._running_since = {call: self._running_since.get(call, now) for call in running}
        yield _Section(
            "Tools", [row for call in tool_calls[-height:] for row in self._call_rows(call, width)]
        )
        numbered = list(enumerate(sources, 1))[-height:]
        source_rows = [_source_row(number, source, width) for number, source in numbered]
        yield _Section("Sources", source_rows, command="/sources")
        if self.state.data is not None:
            is_growing = self.state.streaming is not None
            tree = list(islice(tree_rows(self.state.data, width, from_end=is_growing), height))
            yield _Section("Data", tree[::-1] if is_growing else tree, command="/data", keeps_end=is_growing)

    def _contents(self) -> _Contents:
        messages, reply = self.state.messages, self.state.streaming
        if messages is not self._finished_messages:
            self._finished_messages = messages
            tool_calls = [call for message in messages[-_MESSAGES_WITH_CALLS:] for call in message.calls]
            self._finished = _Contents(tool_calls, sources_of(messages))
        if reply is None:
            return self._finished
        sources = sources_of([*messages, reply]) if reply.citations else self._finished.sources
        return _Contents([*self._finished.calls, *reply.calls], sources)

    def _call_rows(self, call: ToolCall, width: int) -> list[Row]:
        glyph, role, words = calls.look(call)
        measure = calls.measure(call)
        if call.phase == "running":
            measure = f"{self._clock() - self._running_since[call.id]:.0f} s"
        details = " · ".join(filter(None, [words, calls.subject(call.arguments)]))
        lines = call.output.replace("\r\n", "\n").rstrip().split("\n")[-_LIVE_LINES:] if call.output else []
        return [
            spread([(f"{glyph} ", role), (one_line(call.name), "")], [(measure, "muted")], width),
            Row(clipped([(f"  {details}", "muted")], width)),
            *(Row(clipped([("  ┊ ", "faint"), (line.rpartition("\r")[2], "")], width)) for line in lines),
        ]

    def on_click(self, event: events.Click) -> None:
        if isinstance(target := self.target_under(event), OpenLink):
            self.post_message(LinkClicked(target.url))


def _slice(state: ConversationState) -> object:
    reply = state.streaming
    return state.messages, reply and (reply.calls, reply.citations), id(state.data), state.is_busy


def _source_row(number: int, source: Citation, width: int) -> Row:
    url = source.url or ""
    if host := _host_of(url):
        spans = [(host, "link"), (f" {one_line(source.title)}", "")]
    else:
        spans = [(one_line(source.title or url), "")]
    return Row(
        clipped([(f"{number} ", "muted"), *(with_target(spans, OpenLink(url)) if url else spans)], width)
    )


def _host_of(url: str) -> str:
    """By hand, since `urlsplit` raises on some of what a provider may send."""
    authority = re.split(r"[/\\?#]", url.partition("://")[2])[0]  # a browser ends it at any of these
    return authority.rpartition("@")[2].removeprefix("www.")
