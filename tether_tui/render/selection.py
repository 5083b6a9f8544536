"""Text that the reader has dragged the pointer over."""

from collections.abc import Iterator
from typing import NamedTuple

from tether_tui.render.rows import Clickable, Row, Span, cut
from tether_tui.render.targets import Formula
from tether_tui.render.viewport import Place, Point, Viewport


class Selection(NamedTuple):
    anchor: Point
    head: Point

    def mark(self, place: Place, row: Row) -> Row:
        first, last = sorted((self.anchor, self.head))
        if not first.place <= place <= last.place:
            return row
        return row.marked(*self._extent(place, row), "selected")

    def text(self, viewport: Viewport) -> str:
        """A formula is copied as its LaTeX, once, however many rows it takes."""
        texts: list[str] = []
        latest: tuple[tuple[int, ...], Formula] | None = (
            None  # a part and a formula, until other text follows
        )
        for place, (text, style) in self._spans(viewport):
            target = style.target if isinstance(style, Clickable) else None
            if not isinstance(target, Formula):
                texts.append(text)
                latest = latest if text.isspace() else None
            elif not (latest and latest[0] == place[:2] and latest[1] is target):
                texts.append(target.source)
                latest = place[:2], target
            elif texts[-1].isspace():  # the break between two of its rows
                texts.pop()
        return "".join(texts)

    def _extent(self, place: Place, row: Row) -> tuple[int, int]:
        first, last = sorted((self.anchor, self.head))
        start = first.offset if place == first.place else 0
        return start, last.offset if place == last.place else len(row.text)

    def _spans(self, viewport: Viewport) -> Iterator[tuple[Place, Span]]:
        first, last = sorted((self.anchor, self.head))
        for place, row in viewport.walk(first.place, 1):
            if place > last.place:
                break
            yield from ((place, span) for span in cut(row.spans[row.gutter :], *self._extent(place, row)))
            if place != last.place and row.end:
                yield place, (row.end, "")
