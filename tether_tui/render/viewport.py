"""Which rows of a conversation are on screen.

A place is a message, a part of it and a row of that part. Nothing counts rows from the top, so
scrolling, resizing and opening cost a screenful however long the conversation is.
"""

import asyncio
import time
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import accumulate, islice, takewhile
from typing import NamedTuple

from tether_tui.core.conversation import ConversationState
from tether_tui.core.messages import Message
from tether_tui.render import assets
from tether_tui.render.layout import asset_of, rows_of
from tether_tui.render.parts import Diagram, Part, Picture
from tether_tui.render.pieces import Piece
from tether_tui.render.rows import Row, Span, targets_in
from tether_tui.render.targets import OpenImage, OpenLink
from tether_tui.render.thread import Thread
lazy from tether_tui.render.markdown.inline import inline_spans
lazy from tether_tui.render.message import MessageView, TurnPosition

_KEPT_VIEWS = 300
_PARSE_SECONDS = 0.02  # in one frame
_LAST_PART = 1 << 30


class Place(NamedTuple):
    entry: int  # stays the same when older messages are loaded, and so can be negative
    part: int = 0
    row: int = 0


class Point(NamedTuple):
    place: Place
    offset: int  # in the row's text


Line = tuple[Place, Row]


class _Anchor(NamedTuple):
    """The top row, with what it takes to find it again."""

    place: Place
    part: Part
    offset: int  # in the part's text


class Viewport:
    def __init__(self) -> None:
        self.width = 80
        self.folds: Mapping[str, bool] = {}
        self.footer: list[Part] = []  # what follows the last message
        self.lines: list[Line] = []
        self.first = 0  # the oldest entry
        self.generation = 0  # changes when every place has lost its meaning
        self.is_catching_up = False
        self._walked: list[Part] = []  # since the last layout began
        self._requested: set[assets.Asset] = set()
        self._state = ConversationState()
        self._thread = Thread()
        self._views: dict[str, MessageView] = {}
        self._anchor: _Anchor | None = None
        self._deadline = 0.0

    @property
    def is_following(self) -> bool:
        return self._anchor is None

    @property
    def last(self) -> int:
        """The footer's entry."""
        return self.first + len(self._thread.messages)

    @property
    def top(self) -> Place | None:
        """The first row of the last layout."""
        return self.lines[0][0] if self.lines else None

    @property
    def bottom(self) -> Place | None:
        return self.lines[-1][0] if self.lines else None

    def update(self, state: ConversationState) -> None:
        if state.messages is not self._state.messages:
            older = _added_before(self._state.messages, state.messages)
            if state.id == self._state.id and older is not None:
                self.first -= older
            else:
                self.first = 0
                self._anchor = None
                self.generation += 1
        self._thread.update(state)
        self._state = state
        self.allow_parsing()

    def allow_parsing(self) -> None:
        self._deadline = time.monotonic() + _PARSE_SECONDS
        self.is_catching_up = False

    def message(self, entry: int) -> Message | None:
        return self._thread.messages[entry - self.first] if self.first <= entry < self.last else None

    def turn(self, entry: int) -> TurnPosition:
        return self._thread.turn(entry - self.first)

    def parts(self, entry: int) -> list[Part]:
        if (message := self.message(entry)) is None:
            return self.footer
        view = self._views.pop(message.id) if message.id in self._views else MessageView()
        self._views[message.id] = view  # the most recently used come last
        if len(self._views) > _KEPT_VIEWS:
            del self._views[next(iter(self._views))]
        parts = view.update(self.turn(entry), self.folds, self._deadline)
        self.is_catching_up |= not view.is_caught_up
        return parts

    async def all_parts(self, entry: int) -> list[Part]:
        """`parts` gives only what there has been time to parse."""
        while True:
            self.allow_parsing()
            parts = self.parts(entry)
            if not self.is_catching_up:
                return parts
            await asyncio.sleep(0)

    def block(self, entry: int, number: int, stop: int | None = None) -> list[Part]:
        """A part, with the pieces that continue it."""
        parts = self.parts(entry)
        later = (parts[index] for index in range(len(parts))[number + 1 : stop])
        rest = takewhile(lambda part: isinstance(part, Piece) and part.continues, later)
        return [*parts[number : number + 1], *rest]

    def code_at(self, entry: int, number: int) -> str:
        """The source of the code block that starts at this part."""
        block = (part.source if isinstance(part, Diagram) else part for part in self.block(entry, number))
        return "".join(part.text for part in block if isinstance(part, Piece)).removesuffix("\n")

    async def links(self, entry: int) -> list[OpenLink | OpenImage]:
        """All that can be opened from a message, in order."""
        spans: list[Span] = []
        for part in await self.all_parts(entry):
            if isinstance(part, Picture):
                spans += part.spans
            elif isinstance(part, Piece) and part.kind != "code":
                for text in part.texts:
                    spans += inline_spans(text, "", part.references) if "[" in text or ":" in text else ()
                await asyncio.sleep(0)
        targets = targets_in(spans)
        return [target for target in targets if isinstance(target, OpenLink | OpenImage)]

    def missing_assets(self) -> list[assets.Asset]:
        """What the last layout lacked, for `assets.prepare`. Each is given once while it is made."""
        wanted = set(map(asset_of, self._walked))
        self._requested.difference_update(assets.ready.keys() & self._requested)
        missing = [one for one in wanted if one and one not in assets.ready and one not in self._requested]
        self._requested.update(missing)
        return missing

    def walk(self, start: Place, step: int) -> Iterator[Line]:
        """The rows from `start` on, downwards (1) or upwards (-1)."""
        for entry in range(start.entry, self.last + 1 if step > 0 else self.first - 1, step):
            parts = self.parts(entry)
            from_part = start.part if entry == start.entry else None
            for number in _indexes(len(parts), from_part, step):
                self._walked.append(parts[number])
                lines = _lines(entry, number, rows_of(parts[number], self.width))
                yield from lines[start.row if number == from_part else None :: step]

    def lay_out(self, height: int) -> list[Line]:
        self._walked.clear()
        if top := self._find_anchor():
            self.lines = list(islice(self.walk(top, 1), height + 1))
            if len(self.lines) > height:
                self.lines.pop()
                return self.lines
            self._anchor = None
        self.lines = list(islice(self.walk(Place(self.last, _LAST_PART), -1), height))[::-1]
        return self.lines

    def scroll(self, rows: int) -> None:
        top = self._find_anchor() or self.top
        if top is None or rows == 0 or (rows > 0 and self.is_following):
            return
        passed = [place for place, _ in islice(self.walk(top, 1 if rows > 0 else -1), abs(rows) + 1)]
        self.pin(passed[-1] if passed else top)

    def pin(self, place: Place) -> None:
        """Keeps `place` at the top, until the end of the conversation comes into view."""
        if line := next(self.walk(place, 1), None):
            place, _ = line
            part = self.parts(place.entry)[place.part]
            above = rows_of(part, self.width)[: place.row]
            self._anchor = _Anchor(place, part, offset=sum(map(_length, above)))

    def follow(self) -> None:
        self._anchor = None

    def reveal(self, place: Place, margin: int) -> None:
        """Unless it is well in view already, puts `place` that many rows from the top."""
        in_view = [shown for shown, _ in self.lines[:-2] or self.lines[:1]]
        if not in_view or not in_view[0] <= place <= in_view[-1]:
            self.pin(place)
            self.scroll(-margin)

    def fraction(self, place: Place) -> float:
        """How far through the loaded messages a place is, by their lengths."""
        if self.message(place.entry) is None:
            return 1
        parts = self.parts(place.entry)
        within = (place.part + place.row / max(1, len(rows_of(parts[place.part], self.width)))) / len(parts)
        return self._thread.fraction(place.entry - self.first, within)

    def place_at(self, fraction: float) -> Place:
        index, within = self._thread.at_fraction(fraction)
        entry = self.first + index
        return Place(entry, int(within * len(self.parts(entry))))

    def _find_anchor(self) -> Place | None:
        """A fold may have moved its part, and a resize may have rewrapped it."""
        if self._anchor is None:
            return None
        (entry, number, _), part, offset = self._anchor
        parts = self.parts(entry)
        if parts[number : number + 1] != [part]:
            number = next((n for n, other in enumerate(parts) if other is part), number)
        if number >= len(parts):
            return Place(entry, max(0, len(parts) - 1))
        ends = list(accumulate(map(_length, rows_of(parts[number], self.width))))
        return Place(entry, number, min(bisect_right(ends, offset), max(0, len(ends) - 1)))


def _added_before(old: tuple[Message, ...], new: tuple[Message, ...]) -> int | None:
    """How many older messages have been loaded. None if the old ones are not all still there."""
    if not old:
        return 0
    ids = [message.id for message in new]
    added = ids.index(old[0].id) if old[0].id in ids else 0
    last = added + len(old) - 1
    return added if last < len(ids) and ids[last] == old[-1].id else None


@lru_cache(maxsize=256)
def _lines(entry: int, part: int, rows: tuple[Row, ...]) -> list[Line]:
    return [(Place(entry, part, number), row) for number, row in enumerate(rows)]


def _indexes(count: int, start: int | None, step: int) -> range:
    if step > 0:
        return range(start or 0, count)
    return range(count - 1 if start is None else min(start, count - 1), -1, -1)


def _length(row: Row) -> int:
    return max(1, len(row.text) + len(row.end))
