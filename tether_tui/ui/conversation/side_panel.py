"""The Tools, Sources and Data panels: beside the transcript, or in a strip under it on a narrow screen."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice, takewhile
from typing import NamedTuple

from textual import events
from textual.reactive import reactive, var

from tether_tui.core.conversation import ConversationState
from tether_tui.core.messages import Citation, Message, ToolCall
from tether_tui.core.text import counted, duration, one_line
from tether_tui.render.rows import (
    BLANK,
    Row,
    clipped,
    fair_shares,
    padded,
    spread,
    width_of_spans,
    with_target,
)
from tether_tui.render.targets import OpenLink
from tether_tui.render.tree import tree_rows
from tether_tui.ui.messages import LinkClicked
from tether_tui.ui.widgets.rows import RowsWidget, indented, rule
lazy from tether_tui.render.headlines import SECONDS_WORTH_SHOWING, headline, output_lines

_LIVE_LINES = 6
_MESSAGES_WITH_CALLS = 100  # the latest, whose calls a pinned panel lists


def sources_of(messages: Sequence[Message]) -> list[Citation]:
    distinct = {source.url or source.title: source for message in messages for source in message.citations}
    return list(distinct.values())


class _Finished(NamedTuple):
    """What the finished messages hold, so that it is not gathered in every frame."""

    messages: tuple[Message, ...]
    calls: list[ToolCall]
    sources: list[Citation]
    turn_calls: list[ToolCall]
    turn_has_sources: bool

    @classmethod
    def of(cls, messages: tuple[Message, ...]) -> _Finished:
        turn = list(takewhile(lambda message: message.role != "user", reversed(messages)))[::-1]
        calls = [call for message in messages[-_MESSAGES_WITH_CALLS:] for call in message.calls]
        turn_calls = [call for message in turn for call in message.calls]
        return cls(messages, calls, sources_of(messages), turn_calls, any(one.citations for one in turn))


class _PanelSection(NamedTuple):
    title: str
    body: list[Row]
    aside: str = ""
    command: str = ""  # that shows all of it
    keeps_end: bool = True  # when there is no room for all of it

    def rows(self, width: int, body_height: int, *, is_strip: bool) -> list[Row]:
        hidden = len(self.body) - body_height
        aside = f"more: {self.command}" if self.command and hidden else self.aside
        body = self.body[hidden:] if self.keeps_end else self.body[:body_height]
        if is_strip:
            return [rule([(self.title, "strong")], width + 2, aside), *indented(body)]
        return [BLANK, spread([(self.title, "strong")], [(aside, "muted")], width), *body]


class SidePanel(RowsWidget):
    DEFAULT_CSS = """
    SidePanel { width: 30%; max-width: 60; height: 1fr; display: none; }
    SidePanel.strip { width: 1fr; max-width: 100%; height: auto; }
    """

    state: var[ConversationState] = var(ConversationState(), always_update=True)
    is_pinned: reactive[bool] = reactive(False)
    is_strip: reactive[bool] = reactive(False, toggle_class="strip")

    def __init__(self, clock: Callable[[], float]) -> None:
        super().__init__()
        self._clock = clock
        self._running_since: dict[str, float] = {}
        self._finished = _Finished.of(())

    @property
    def has_live_calls(self) -> bool:
        reply = self.state.streaming
        return self.state.is_busy and bool(self._finished.turn_calls or (reply and reply.calls))

    @property
    def has_news(self) -> bool:
        """Whether the latest turn has something to show here."""
        reply = self.state.streaming
        has_sources = self._finished.turn_has_sources or bool(reply and reply.citations)
        return self.has_live_calls or has_sources or self.state.data is not None

    def watch_state(self, before: ConversationState, state: ConversationState) -> None:
        if state.messages is not self._finished.messages:
            self._finished = _Finished.of(state.messages)
        if _slice(before) != _slice(state):
            now, running = self._clock(), (call.id for call in self._calls() if _is_running(call))
            self._running_since = {call: self._running_since.get(call, now) for call in running}
            self.refresh()

    def rows(self, width: int, height: int) -> Sequence[Row]:
        if width < 8 or height < 3:
            return []
        inner = width - (2 if self.is_strip else 3)
        sections = [section for section in self._sections(inner, height) if section.body]
        if self.is_pinned and not sections:
            sections = [_PanelSection("Tools", [Row((("No calls yet.", "muted"),))])]
        wanted = [len(section.body) for section in sections]
        room = height - 2 * len(sections)
        if self.is_strip:
            room = max(len(sections), height // (3 if self.is_pinned else 6))
        rows: list[Row] = []
        for section, share in zip(sections, fair_shares(wanted, room), strict=True):
            rows += section.rows(inner, share, is_strip=self.is_strip)
        return rows if self.is_strip else indented(padded(rows, height), ("│ ", "faint"))

    def _calls(self) -> list[ToolCall]:
        reply, finished = self.state.streaming, self._finished
        earlier = finished.turn_calls if self.has_live_calls else finished.calls
        return [*earlier, *(reply.calls if reply else ())]

    def _sections(self, width: int, height: int) -> Iterator[_PanelSection]:
        state, sources = self.state, self._finished.sources
        if self.is_pinned or self.has_live_calls:
            yield self._tools(self._calls(), width, height)
        if state.streaming and state.streaming.citations:
            sources = sources_of([*state.messages, state.streaming])
        numbered = list(enumerate(sources, 1))[-height:]
        yield _PanelSection("Sources", [_source_row(*one, width) for one in numbered], command="/sources")
        if state.data is not None:
            is_growing = state.streaming is not None
            tree = list(islice(tree_rows(state.data, width, from_end=is_growing), height))
            yield _PanelSection(
                "Data", tree[::-1] if is_growing else tree, command="/data", keeps_end=is_growing
            )

    def _tools(self, calls: list[ToolCall], width: int, height: int) -> _PanelSection:
        failures = sum(bool(call.result and call.result.outcome == "error") for call in calls)
        aside = counted(len(calls), "call") + (f" · {failures:,} failed" if failures else "")
        if self.is_pinned or not self.is_strip:
            rows = [row for call in calls[-height:] for row in self._call_rows(call, width)]
        elif self.state.approvals:
            rows = []  # the question says the same, and needs the room
        else:  # always one row, so that the transcript does not jump at each step
            pending = (call for call in calls if not call.result)
            rows = self._call_rows(next(filter(_is_running, calls), next(pending, calls[-1])), width)[:1]
        return _PanelSection("Tools", rows, aside)

    def _call_rows(self, call: ToolCall, width: int) -> list[Row]:
        spans, tail = headline(call)
        now = self._clock()
        seconds = int(now - self._running_since.get(call.id, now)) if _is_running(call) else 0
        if seconds >= SECONDS_WORTH_SHOWING:
            tail = (*tail, (f" · {duration(seconds)}", "muted"))
        tail = clipped(tail, width // 2)
        lines = output_lines(call.output)[-_LIVE_LINES:]
        return [
            Row(clipped(spans, width - width_of_spans(tail)) + tail),
            *(Row(clipped([("  ┊ ", "faint"), (line, "")], width)) for line in lines),
        ]

    def on_click(self, event: events.Click) -> None:
        if isinstance(target := self.target_under(event), OpenLink):
            self.post_message(LinkClicked(target.url))


def _slice(state: ConversationState) -> object:
    reply = state.streaming
    return (
        state.messages,
        reply and (reply.calls, reply.citations),
        id(state.data),
        state.is_busy,
        state.approvals,
    )


def _is_running(call: ToolCall) -> bool:
    return call.phase == "running" and not call.result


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
