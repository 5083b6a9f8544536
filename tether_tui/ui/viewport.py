"""Which rows of a conversation are on screen.

A place is a message, a part of it and a row of that part. Nothing counts rows from the top, so
scrolling, resizing and opening cost a screenful however long the conversation is.
"""

import time
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from itertools import accumulate, islice
from typing import NamedTuple

from tether_tui.core.conversation import ConversationState
from tether_tui.core.messages import Message
from tether_tui.render.layout import Part, rows_of
from tether_tui.render.message import MessageView
from tether_tui.render.pieces import Piece
from tether_tui.render.rows import Row

_KEPT_VIEWS = 300
_PARSE_SECONDS = 0.02  # in one frame


class Place(NamedTuple):
    entry: int  # stays the same when older messages are loaded, and so can be negative
    part: int = 0
    row: int = 0


Line = tuple[Place, Row]


class Viewport:
    def __init__(self) -> None:
        self.width = 80
        self.folds: Mapping[str, bool] = {}
        self.lines: list[Line] = []
        self.first = 0  # the oldest entry
        self.generation = 0  # changes when every place has lost its meaning
        self.is_catching_up = False
        self.languages: set[str] = set()  # of the code that has been laid out
        self._state = ConversationState()
        self._footer: list[Part] = []
        self._views: dict[str, MessageView] = {}
        self._weights = [0]
        self._anchor: tuple[Place, Part, int] | None = (
            None  # the top row, its part, and its offset in that part
        )
        self._deadline = 0.0

    @property
    def is_following(self) -> bool:
        return self._anchor is None

    @property
    def last(self) -> int:
        """The footer's entry."""
        return self.first + len(self._state.messages) + (self._state.streaming is not None)

    def update(self, state: ConversationState, footer: list[Part]) -> None:
        old, new = self._state.messages, state.messages
        if new is not old:
            ids = [message.id for message in new]
            added = ids.index(old[0].id) if old and old[0].id in ids else 0
            if state.id == self._state.id and (not old or ids[added + len(old) - 1 :][:1] == [old[-1].id]):
                self.first -= added
            else:
                self.first, self._anchor, self.generation = 0, None, self.generation + 1
            self._weights = [0, *accumulate(map(_weight, new))]
        self._state, self._footer = state, footer
        self.allow_parsing()

    def allow_parsing(self) -> None:
        self._deadline, self.is_catching_up = time.monotonic() + _PARSE_SECONDS, False

    def message(self, entry: int) -> Message | None:
        index, messages = entry - self.first, self._state.messages
        return (
            messages[index]
            if 0 <= index < len(messages)
            else self._state.streaming
            if index == len(messages)
            else None
        )

    def parts(self, entry: int) -> list[Part]:
        if (message := self.message(entry)) is None:
            return self._footer
        view = self._views.pop(message.id) if message.id in self._views else MessageView()
        self._views[message.id] = view  # the most recently used come last
        if len(self._views) > _KEPT_VIEWS:
            del self._views[next(iter(self._views))]
        parts = view.update(message, self.folds, self._deadline)
        self.is_catching_up |= not view.is_caught_up
        return parts

    def walk(self, start: Place, step: int) -> Iterator[Line]:
        """The rows from `start` on, downwards (1) or upwards (-1)."""
        for entry in range(start.entry, self.last + 1 if step > 0 else self.first - 1, step):
            parts = self.parts(entry)
            for number in _indexes(len(parts), start.part if entry == start.entry else None, step):
                rows = rows_of(part := parts[number], self.width)
                if type(part) is Piece and part.kind == "code" and part.text:
                    self.languages.add(part.info)
                for row in _indexes(len(rows), start.row if (entry, number) == start[:2] else None, step):
                    yield Place(entry, number, row), rows[row]

    def lay_out(self, height: int) -> list[Line]:
        if top := self._top():
            self.lines = list(islice(self.walk(top, 1), height + 1))
            if len(self.lines) > height:
                self.lines.pop()
                return self.lines
            self._anchor = None
        self.lines = list(islice(self.walk(Place(self.last, 1 << 30), -1), height))[::-1]
        return self.lines

    def scroll(self, rows: int) -> None:
        top = self._top() or (self.lines[0][0] if self.lines else None)
        if top and rows and (rows < 0 or self._anchor):
            passed = list(islice(self.walk(top, 1 if rows > 0 else -1), abs(rows) + 1))
            self.pin(passed[-1][0] if passed else top)

    def pin(self, place: Place) -> None:
        """Keeps `place` at the top, until the end of the conversation comes into view."""
        if line := next(self.walk(place, 1), None):
            place, part = line[0], self.parts(line[0].entry)[line[0].part]
            self._anchor = (place, part, sum(map(_length, rows_of(part, self.width)[: place.row])))

    def follow(self) -> None:
        self._anchor = None

    def reveal(self, place: Place, margin: int) -> None:
        if not self.lines or not self.lines[0][0] <= place <= self.lines[max(0, len(self.lines) - 3)][0]:
            self.pin(place)
            self.scroll(-margin)

    def fraction(self, place: Place) -> float:
        """How far through the loaded messages a place is, by their lengths."""
        message, index = self.message(place.entry), place.entry - self.first
        if message is None:
            return 1
        parts = self.parts(place.entry)
        within = (place.part + place.row / max(1, len(rows_of(parts[place.part], self.width)))) / len(parts)
        return (self._weights[index] + within * _weight(message)) / self._total_weight

    def place_at(self, fraction: float) -> Place:
        weight = min(max(fraction, 0), 1) * self._total_weight
        index = bisect_right(self._weights, weight) - 1
        message, entry = self.message(self.first + index), self.first + index
        return Place(
            entry,
            int((weight - self._weights[index]) / _weight(message) * len(self.parts(entry)))
            if message
            else 0,
        )

    @property
    def _total_weight(self) -> int:
        return self._weights[-1] + (_weight(self._state.streaming) if self._state.streaming else 0) or 1

    def _top(self) -> Place | None:
        """Finds the anchor again, after a fold has moved its part or a resize has rewrapped it."""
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


def _indexes(count: int, start: int | None, step: int) -> range:
    if step > 0:
        return range(start or 0, count)
    return range(count - 1 if start is None else min(start, count - 1), -1, -1)


def _weight(message: Message) -> int:
    return min(len(message.text), 600 if message.role == "user" else 1 << 40) + 150


def _length(row: Row) -> int:
    return max(1, len(row.text) + len(row.end))
