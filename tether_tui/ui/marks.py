"""What the reader has marked in the transcript: a selection, a cursor, and the matches of a search."""

import asyncio
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

from tether_tui.core.messages import Message
from tether_tui.render.layout import Label, Part, rows_of
from tether_tui.render.message import folded_texts, searchable_text
from tether_tui.render.pieces import Piece
from tether_tui.render.rows import Row
from tether_tui.ui.viewport import Place, Viewport

Point = tuple[Place, int]  # a place, and an offset in its row's text
_MARKUP = str.maketrans("", "", "*`\\")


class Selection(NamedTuple):
    anchor: Point
    head: Point

    def mark(self, place: Place, row: Row) -> Row:
        (first, start), (last, stop) = sorted(self)
        if not first <= place <= last:
            return row
        return row.marked(
            start if place == first else 0, stop if place == last else len(row.text), "selected"
        )

    def text(self, viewport: Viewport) -> str:
        (first, start), (last, stop) = sorted(self)
        lines = takewhile(lambda line: line[0] <= last, viewport.walk(first, 1))
        return "".join(
            (row.text[:stop] if place == last else row.text + row.end)[start if place == first else 0 :]
            for place, row in lines
        )


class Stop(NamedTuple):
    """Where the keyboard cursor can be: on a whole message, or on a code block or a fold within it."""

    entry: int
    part: int = -1

    def covers(self, place: Place, viewport: Viewport) -> bool:
        if place.entry != self.entry or self.part < 0:
            return place.entry == self.entry
        return place.part >= self.part and place.part - self.part < len(
            block_at(viewport.parts(self.entry), self.part, place.part + 1)
        )

    def next(self, viewport: Viewport, step: int) -> "Stop | None":
        for entry in range(self.entry, viewport.last if step > 0 else viewport.first - 1, step):
            stops = [stop for stop in _stops(viewport, entry) if (stop > self if step > 0 else stop < self)]
            if stops:
                return stops[0 if step > 0 else -1]
        return None


def _stops(viewport: Viewport, entry: int) -> Iterator[Stop]:
    if viewport.message(entry) and (parts := viewport.parts(entry)):
        yield Stop(entry)
        for number, part in enumerate(parts):
            if part.fold if isinstance(part, Label) else part.kind == "code" and not part.continues:
                yield Stop(entry, number)


def block_at(parts: list[Part], number: int, stop: int | None = None) -> list[Part]:
    """A part, with the pieces that continue it."""
    following = takewhile(lambda part: isinstance(part, Piece) and part.continues, parts[number + 1 : stop])
    return [*parts[number : number + 1], *following]


def source_of(parts: list[Part]) -> str:
    return "".join(part.text for part in parts if isinstance(part, Piece)).removesuffix("\n")


class Finder:
    """Finds text as it is drawn, opening the folds that hide it."""

    def __init__(self, query: str) -> None:
        self.query = query
        self.current: Point | None = None
        self._needle = query.translate(_MARKUP).lower()

    def mark(self, place: Place, row: Row, viewport: Viewport) -> Row:
        rows = rows_of(viewport.parts(place.entry)[place.part], viewport.width)
        for (number, offset), pieces in _matches(rows, self.query):
            is_current = self.current == (place._replace(row=number), offset)
            for start, stop in (span for at, span in pieces if at == place.row):
                row = row.marked(start, stop, "current" if is_current else "match")
        return row

    async def count(self, viewport: Viewport) -> int:
        total = 0
        for entry in range(viewport.first, viewport.last):
            total += self._count_in(viewport.message(entry))
            if entry % 500 == 0:
                await asyncio.sleep(0)
        return total

    async def step(self, viewport: Viewport, step: int, start: int) -> bool:
        """Moves to the next match that way, going round at the ends. The first search is from `start`."""
        origin, count = self.current[0].entry if self.current else start, viewport.last - viewport.first + 1
        for distance in range(count + 1):
            entry = (origin + distance * step - viewport.first) % count + viewport.first
            if (message := viewport.message(entry)) and self._count_in(message):
                await self._unfold(viewport, entry, message)
                if point := await self._first_in(
                    viewport, entry, step, self.current if distance == 0 else None
                ):
                    self.current = point
                    return True
            if distance % 500 == 499:
                await asyncio.sleep(0)
        return False

    def _count_in(self, message: Message | None) -> int:
        text = searchable_text(message).lower() if message else ""
        return text.count(self.query.lower()) or (
            text.translate(_MARKUP).count(self._needle) if " " in self._needle else 0
        )

    async def _unfold(self, viewport: Viewport, entry: int, message: Message) -> None:
        hiding = (
            name
            for name, text in folded_texts(message).items()
            if self._needle in text.translate(_MARKUP).lower()
        )
        viewport.folds = {**viewport.folds, **dict.fromkeys(hiding, True)}
        while True:
            viewport.allow_parsing()
            viewport.parts(entry)
            if not viewport.is_catching_up:
                return
            await asyncio.sleep(0)

    async def _first_in(self, viewport: Viewport, entry: int, step: int, past: Point | None) -> Point | None:
        for number, part in list(enumerate(viewport.parts(entry)))[::step]:
            source = f"{part.text}{part.rows}{part.sample[:1]}" if isinstance(part, Piece) else self._needle
            if (past and (number - past[0].part) * step < 0) or self._needle not in source.translate(
                _MARKUP
            ).lower():
                continue
            for (row, offset), _ in _matches(rows_of(part, viewport.width), self.query)[::step]:
                point = (Place(entry, number, row), offset)
                if past is None or (point > past if step > 0 else point < past):
                    return point
            await asyncio.sleep(0)
        return None


@lru_cache(maxsize=128)
def _matches(
    rows: tuple[Row, ...], query: str
) -> list[tuple[tuple[int, int], list[tuple[int, tuple[int, int]]]]]:
    """Each match's row and offset, and its span on each row, since it may be wrapped over several."""
    bounds, text = [], ""
    for row in rows:
        bounds.append((len(text), len(text) + len(row.text)))
        text += row.text + row.end
    matches = []
    for found in re.finditer(re.escape(query), text, re.I):
        touched = (
            (n, start, stop)
            for n, (start, stop) in enumerate(bounds)
            if start < found.end() and found.start() < stop
        )
        if pieces := [
            (n, (max(found.start(), start) - start, min(found.end(), stop) - start))
            for n, start, stop in touched
        ]:
            matches.append(((pieces[0][0], pieces[0][1][0]), pieces))
    return matches
