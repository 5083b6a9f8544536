"""Text that the reader has dragged the pointer over."""

from typing import NamedTuple

from tether_tui.render.rows import Row
from tether_tui.render.viewport import Place, Point, Viewport


class Selection(NamedTuple):
    anchor: Point
    head: Point

    def mark(self, place: Place, row: Row) -> Row:
        first, last = sorted((self.anchor, self.head))
        if not first.place <= place <= last.place:
            return row
        start = first.offset if place == first.place else 0
        stop = last.offset if place == last.place else len(row.text)
        return row.marked(start, stop, "selected")

    def text(self, viewport: Viewport) -> str:
        first, last = sorted((self.anchor, self.head))
        texts = []
        for place, row in viewport.walk(first.place, 1):
            if place > last.place:
                break
            texts.append(row.text[: last.offset] if place == last.place else row.text + row.end)
        return "".join(texts)[first.offset :]
