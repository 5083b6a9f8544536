"""The cursor that moves over the transcript, so that nothing there needs a mouse."""

from typing import NamedTuple

from tether_tui.render.parts import Label, Part, Picture
from tether_tui.render.pieces import Piece
from tether_tui.render.viewport import Place, Viewport

_WHOLE_MESSAGE = -1  # sorts before the message's parts


class Stop(NamedTuple):
    """Where the cursor can be: on a whole message, or on a code block, a fold or a picture within it."""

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

    def following(self, viewport: Viewport) -> Stop | None:
        for entry in range(self.entry, viewport.last):
            start = self.part + 1 if entry == self.entry else _WHOLE_MESSAGE
            if stop := _first_stop(viewport, entry, range(start, len(viewport.parts(entry)))):
                return stop
        return None

    def preceding(self, viewport: Viewport) -> Stop | None:
        for entry in range(self.entry, viewport.first - 1, -1):
            count = len(viewport.parts(entry))
            end = min(self.part, count) if entry == self.entry else count
            if stop := _first_stop(viewport, entry, range(_WHOLE_MESSAGE, end)[::-1]):
                return stop
        return None


def _first_stop(viewport: Viewport, entry: int, numbers: range) -> Stop | None:
    if not viewport.message(entry) or not (parts := viewport.parts(entry)):
        return None
    stops = (Stop(entry, n) for n in numbers if n == _WHOLE_MESSAGE or _is_a_stop(parts[n]))
    return next(stops, None)


def _is_a_stop(part: Part) -> bool:
    if isinstance(part, Label):
        return part.fold is not None or isinstance(part, Picture)
    return isinstance(part, Piece) and part.starts_code
