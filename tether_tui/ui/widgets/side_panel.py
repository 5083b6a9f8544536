"""The Tools, Sources and Data panels. Each appears when it has something to show."""

from collections.abc import Sequence
from itertools import islice
from urllib.parse import quote

from textual import events

from tether_tui.core.conversation import ConversationState
from tether_tui.core.messages import Citation, Message, ToolCall
from tether_tui.core.text import one_line
from tether_tui.render import calls
from tether_tui.render.rows import Row, clipped, spread
from tether_tui.render.tree import tree_rows
from tether_tui.ui.widgets.pane import Pane, indented

_LIVE_LINES = 6
_URL_CHARACTERS = "%/:=&?~#+!$,;'@()*[]"


def sources_of(messages: Sequence[Message]) -> list[Citation]:
    return list(
        {source.url or source.title: source for message in messages for source in message.citations}.values()
    )


class SidePanel(Pane):
    fits_content = False

    def __init__(self) -> None:
        super().__init__()
        self.is_wanted: bool | None = None  # None: whenever there is something in it
        self.display = False
        self._running_since: dict[str, float] = {}
        self._earlier: tuple[object, list[ToolCall], list[Citation]] = (None, [], [])

    def slice(self, state: ConversationState) -> object:
        reply = state.streaming
        return state.messages, reply and (reply.calls, reply.citations), id(state.data), state.is_busy

    def draw(self) -> None:
        has_content = any(self._contents()) or self.state.data is not None
        screen_width = self.app.size.width
        self.styles.width = min(max(screen_width * 3 // 10, 27), 60)
        self.display = (has_content and screen_width >= 70) if self.is_wanted is None else self.is_wanted
        super().draw()

    def rows(self, width: int, height: int) -> Sequence[Row]:
        if width < 8 or height < 3:
            return []
        inner, (tool_calls, sources) = width - 3, self._contents()
        data, is_growing = self.state.data, self.state.streaming is not None
        tree = [] if data is None else list(islice(tree_rows(data, inner, from_end=is_growing), height))
        sections = [
            (
                "Tools",
                [row for call in tool_calls[-height:] for row in self._call_rows(call, inner)],
                True,
                "",
            ),
            (
                "Sources",
                [_source_row(*item, inner) for item in list(enumerate(sources, 1))[-height:]],
                True,
                "/sources",
            ),
            ("Data", tree[::-1] if is_growing else tree, is_growing, "/data"),
        ]
        shown = [section for section in sections if section[1]] or [
            ("Tools", [Row((("No calls yet.", "muted"),))], True, "")
        ]
        shares = _shares([len(section[1]) for section in shown], height - 2 * len(shown))
        rows: list[Row] = []
        for (title, body, keeps_end, command), share in zip(shown, shares, strict=True):
            more = f"more: {command}" if command and share < len(body) else ""
            rows += [
                Row(),
                spread([(title, "strong")], [(more, "muted")], inner),
                *(body[len(body) - share :] if keeps_end else body[:share]),
            ]
        return indented([*rows, *[Row()] * (height - len(rows))], ("│ ", "faint"))

    def _contents(self) -> tuple[list[ToolCall], list[Citation]]:
        messages, reply = self.state.messages, self.state.streaming
        if self._earlier[0] is not messages:
            self._earlier = (
                messages,
                [call for message in messages[-100:] for call in message.calls],
                sources_of(messages),
            )
        _, tool_calls, sources = self._earlier
        if reply is None:
            return tool_calls, sources
        return [*tool_calls, *reply.calls], sources_of([*messages, reply]) if reply.citations else sources

    def _call_rows(self, call: ToolCall, width: int) -> list[Row]:
        (glyph, role, words), measure = calls.look(call), calls.measure(call)
        if call.phase == "running" and not call.result:
            now = self.tether.clock()
            measure = f"{now - self._running_since.setdefault(call.id, now):.0f} s"
        else:
            self._running_since.pop(call.id, None)
        details = " · ".join(filter(None, [words, calls.subject(call.arguments)]))
        lines = call.output.replace("\r\n", "\n").rstrip().split("\n")[-_LIVE_LINES:] if call.output else []
        return [
            spread([(f"{glyph} ", role), (one_line(call.name), "")], [(measure, "muted")], width),
            Row(clipped([(f"  {details}", "muted")], width)),
            *(Row(clipped([("  ┊ ", "faint"), (line.rpartition("\r")[2], "")], width)) for line in lines),
        ]

    def on_click(self, event: events.Click) -> None:
        if url := self.clicked(event.x, event.y, "open"):
            self.tether.start(self.tether.open_link(url))


def _source_row(number: int, source: Citation, width: int) -> Row:
    target = f" open={quote(source.url, _URL_CHARACTERS)}" if source.url else ""
    host = (source.url or "").partition("://")[2].partition("/")[0].rpartition("@")[2].removeprefix("www.")
    spans = [
        (f"{number} ", "muted"),
        (host, f"link{target}"),
        (f"{host and ' '}{one_line(source.title or ('' if host else source.url or ''))}", target),
    ]
    return Row(clipped(spans, width))


def _shares(wanted: list[int], room: int) -> list[int]:
    shares = list(wanted)
    for done, index in enumerate(sorted(range(len(wanted)), key=wanted.__getitem__)):
        shares[index] = max(0, min(wanted[index], room // (len(wanted) - done)))
        room -= shares[index]
    return shares
