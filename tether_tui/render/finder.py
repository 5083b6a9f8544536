"""Finds text as it is drawn, opening the folds that hide it."""

import asyncio
import re
from bisect import bisect_right
from functools import lru_cache
from typing import NamedTuple

from tether_tui.core.messages import Message
from tether_tui.render.layout import rows_of
from tether_tui.render.parts import Part
from tether_tui.render.pieces import Piece
from tether_tui.render.rows import Row
from tether_tui.render.viewport import Place, Point, Viewport
lazy from tether_tui.render.message import opened_where, searchable_text

_MARKUP = str.maketrans("", "", "*`\\")
_BATCH = 500  # messages or parts searched before other tasks get a turn


class _MatchPart(NamedTuple):
    """As much of a match as is on one row."""

    row: int
    start: int
    stop: int


class Finder:
    """Layout is slow, so it looks at the source first, and lays out only what may hold a match."""

    def __init__(self, query: str) -> None:
        self.query = query
        self.current: Point | None = None
        self._needle = _bare(query)

    def mark(self, place: Place, row: Row, viewport: Viewport) -> Row:
        rows = rows_of(viewport.parts(place.entry)[place.part], viewport.width)
        for match in _matches(rows, self.query):
            for stretch in match:
                if stretch.row == place.row:
                    is_current = self.current == _start_of(match, place.entry, place.part)
                    row = row.marked(stretch.start, stretch.stop, "current" if is_current else "match")
        return row

    async def count(self, viewport: Viewport) -> int:
        total = 0
        for entry in range(viewport.first, viewport.last):
            total += self._count_in(viewport.message(entry))
            if entry % _BATCH == 0:
                await asyncio.sleep(0)
        return total

    async def advance(self, viewport: Viewport, step: int, start: int) -> Point | None:
        """Moves to the next match that way, going round at the ends. The first search is from `start`."""
        origin = self.current.place.entry if self.current else start
        entries = viewport.last - viewport.first + 1
        for distance in range(entries + 1):
            entry = viewport.first + (origin - viewport.first + distance * step) % entries
            if (message := viewport.message(entry)) and self._count_in(message):
                viewport.folds = opened_where(viewport.turn(entry), viewport.folds, self._is_in)
                past = self.current if distance == 0 else None
                if point := await self._first_in(viewport, entry, step, past):
                    self.current = point
                    return point
            if (distance + 1) % _BATCH == 0:
                await asyncio.sleep(0)
        return None

    def _count_in(self, message: Message | None) -> int:
        text = searchable_text(message).lower() if message else ""
        count = text.count(self.query.lower())
        if not count and " " in self._needle:  # a phrase may run across markup
            return text.translate(_MARKUP).count(self._needle)
        return count

    def _is_in(self, text: str) -> bool:
        return self._needle in _bare(text)

    async def _first_in(self, viewport: Viewport, entry: int, step: int, past: Point | None) -> Point | None:
        parts = await viewport.all_parts(entry)
        for number in range(len(parts))[::step]:
            if number % _BATCH == 0:
                await asyncio.sleep(0)
            part = parts[number]
            is_behind = past and (number - past.place.part) * step < 0
            if is_behind or not self._may_be_in(part):
                continue
            for match in _matches(rows_of(part, viewport.width), self.query)[::step]:
                point = _start_of(match, entry, number)
                if past is None or (point > past if step > 0 else point < past):
                    return point
            await asyncio.sleep(0)
        return None

    def _may_be_in(self, part: Part) -> bool:
        return not isinstance(part, Piece) or self._is_in(" ".join(part.texts))


def _bare(text: str) -> str:
    return text.translate(_MARKUP).lower()


def _start_of(match: list[_MatchPart], entry: int, part: int) -> Point:
    first = match[0]
    return Point(Place(entry, part, first.row), first.start)


@lru_cache(maxsize=128)
def _matches(rows: tuple[Row, ...], query: str) -> list[list[_MatchPart]]:
    """A match may be wrapped over several rows."""
    text = ""
    bounds = []
    for row in rows:
        bounds.append((len(text), len(text) + len(row.text)))
        text += row.text + row.end
    matches = []
    for found in re.finditer(re.escape(query), text, re.I):
        first = max(0, bisect_right(bounds, (found.start(), len(text))) - 1)
        spanned = bounds[first : bisect_right(bounds, (found.end(), 0))]
        match = [
            _MatchPart(number, max(found.start(), start) - start, min(found.end(), stop) - start)
            for number, (start, stop) in enumerate(spanned, first)
            if start < found.end() and found.start() < stop
        ]
        if match:
            matches.append(match)
    return matches
