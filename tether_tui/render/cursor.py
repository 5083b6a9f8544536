"""The cursor that moves over the transcript, so that nothing there needs a mouse."""

from collections.abc import Iterator
from typing import NamedTuple

from tether_tui.render.layout import Label, Part
from tether_tui.render.viewport import Place, Viewport

_WHOLE_MESSAGE = -1  # sorts before the message's parts


class Stop(NamedTuple):
    """Where the cursor can be: on a whole message, or on a code block or a fold within it."""

    entry: int
    part: int = _WHOLE_MESSAGE

    @property
    def is_whole_message(self) -> bool:
        return self.part == _WHOLE_MESSAGE

    @property
    def place(self) -> Place:
        return Place(self.entry, max(self.part, 0))

    def exists(self, viewport: Viewport) -> bool:
        if self.is_whole_message:
            return True
        parts = viewport.parts(self.entry)
        return self.part < len(parts) and _is_a_stop(parts[self.part])

    def covers(self, place: Place, viewport: Viewport) -> bool:
        if place.entry != self.entry or place.part < self.part:
            return False
        if self.is_whole_message:
            return True
        block = viewport.block(self.entry, self.part, stop=place.part + 1)
        return place.part < self.part + len(block)

    def following(self, viewport: Viewport) -> "Stop | None":
        for entry in range(self.entry, viewport.last):
            if later := [stop for stop in _stops(viewport, entry) if stop > self]:
                return later[0]
        return None

    def preceding(self, viewport: Viewport) -> "Stop | None":
        for entry in range(self.entry, viewport.first - 1, -1):
            if earlier := [stop for stop in _stops(viewport, entry) if stop < self]:
                return earlier[-1]
        return None


def _stops(viewport: Viewport, entry: int) -> Iterator[Stop]:
    if viewport.message(entry) and (parts := viewport.parts(entry)):
        yield Stop(entry)
        yield from (Stop(entry, number) for number, part in enumerate(parts) if _is_a_stop(part))


def _is_a_stop(part: Part) -> bool:
    return part.fold is not None if isinstance(part, Label) else part.starts_code
