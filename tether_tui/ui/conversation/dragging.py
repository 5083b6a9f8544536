"""What the pointer does to a viewport: it selects text, drags the scrollbar, and clicks."""

from collections.abc import Hashable

from textual import events
from textual.geometry import Offset
from textual.message import Message
from textual.reactive import reactive
from textual.timer import Timer

from tether_tui.render.selection import Selection
from tether_tui.render.viewport import Place, Point, Viewport
from tether_tui.ui.widgets.rows import RowsWidget

_DRAG_SECONDS = 0.04  # between steps, while a selection scrolls


class DraggableRows(RowsWidget):
    """Its rows have a margin of one cell at their left, and the scrollbar at their right."""

    marked: reactive[Selection | None] = reactive(None)  # what the pointer has been dragged over

    class SelectionChanged(Message):
        """Some text is now selected where none was, or the other way round."""

    def __init__(self) -> None:
        super().__init__()
        self.viewport = Viewport()
        self._pressed: Point | None = None  # None if the press was on the scrollbar
        self._pointer = Offset()
        self._dragging: Timer | None = None

    def watch_marked(self, before: Selection | None, marked: Selection | None) -> None:
        if (before is None) != (marked is None):
            self.post_message(self.SelectionChanged())

    def clicked(self, target: Hashable | None, place: Place) -> None:
        """The button has gone down and up at one point of the text."""

    def on_mouse_down(self, event: events.MouseDown) -> None:
        if event.button == 1 and self.viewport.lines:
            self.capture_mouse()
            self._pointer = event.offset
            self.marked = None
            self._pressed = None if event.x >= self.size.width - 1 else self._point()
            self._dragging = self._dragging or self.set_interval(_DRAG_SECONDS, self._drag_past_the_edge)
            self._drag()

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if self._dragging:
            self._pointer = event.offset
            self._drag()

    def on_mouse_up(self, event: events.MouseUp) -> None:
        if self._dragging:
            self._dragging.stop()
            self._dragging = None
            self.release_mouse()
            # The text may have moved under the pointer since the button went down.
            if self._pressed and not self.marked and self._pressed == self._point():
                self.clicked(self.target_under(event), self._pressed.place)

    def _point(self) -> Point | None:
        (x, y), lines = self._pointer, self.viewport.lines
        if not lines:
            return None
        if y >= len(lines):
            place, row = lines[-1]
            return Point(place, len(row.text))
        place, row = lines[max(y, 0)]
        return Point(place, row.offset_at(x - 1))

    def _drag(self) -> None:
        if self._pressed is None:
            self.viewport.pin(self.viewport.place_at(self._pointer.y / max(1, self.size.height - 1)))
        elif (point := self._point()) and (self.marked or point != self._pressed):
            self.marked = Selection(self._pressed, point)
        self.refresh()

    def _drag_past_the_edge(self) -> None:
        y, bottom = self._pointer.y, self.size.height - 1
        if self.marked and not 0 < y < bottom:
            self.viewport.scroll(y - 1 if y <= 0 else y - bottom + 1)
            self.viewport.lay_out(self.size.height)
            self._drag()
