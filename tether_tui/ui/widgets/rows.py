"""Widgets that draw the renderer's rows through Textual's Line API."""

from collections.abc import Hashable, Sequence
from functools import lru_cache
from typing import Any, Self

from textual import events
from textual.geometry import Region, Size
from textual.reactive import reactive
from textual.strip import Strip
from textual.widget import Widget

from tether_tui.render.colours import Colours
from tether_tui.render.rows import Row, Span, clipped, padded, width_of_spans, wrap
from tether_tui.ui.terminal.refreshes import mark_stale, redraw
from tether_tui.ui.theme import colours_of


class RowsWidget(Widget):
    """A subclass gives `rows`, which is asked again after each `refresh`, and so when a reactive changes."""

    ALLOW_SELECT = False
    DEFAULT_CSS = "RowsWidget { height: auto; }"

    def __init__(self, *, id: str | None = None) -> None:
        self._rows: Sequence[Row] = ()
        self._rows_size: Size | None = None  # what `_rows` were made for; None when they are stale
        super().__init__(id=id)

    def rows(self, width: int, height: int) -> Sequence[Row]:
        """If the widget's height is `auto`, `height` is the screen's, and it is as tall as its rows."""
        return ()

    def refresh(self, *regions: Region, layout: bool = False, **options: Any) -> Self:
        before, size, self._rows_size = len(self._rows), self._rows_size, None
        if self.styles.is_auto_height and self.is_mounted:
            layout = layout or size is None or len(self._rows_at(size)) != before
        if self.is_mounted and not (layout or options):
            redraw(self)
            return self
        return super().refresh(*regions, layout=layout, **options)

    def refresh_in_this_frame(self) -> None:
        """For a widget of a fixed size, when a frame is about to be painted anyway."""
        self._rows_size = None
        mark_stale(self)

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(self._rows_at(Size(width, viewport.height)))

    def render_lines(self, crop: Region) -> list[Strip]:
        width, height = self.outer_size  # it has no border or padding, and `size` is slow
        rows = self._rows_at(Size(width, self.screen.size.height if self.styles.is_auto_height else height))
        colours = colours_of(self)
        lines = [_strip(row, colours, width) for row in padded(rows, height)[crop.y : crop.bottom]]
        return lines if crop.width == width else [line.crop(crop.x, crop.right) for line in lines]

    def target_under(self, event: events.MouseEvent) -> Hashable | None:
        return self._rows[event.y].target_at(event.x) if 0 <= event.y < len(self._rows) else None

    def _rows_at(self, size: Size) -> Sequence[Row]:
        if size != self._rows_size:
            self._rows, self._rows_size = self.rows(*size), size
        return self._rows


@lru_cache(maxsize=512)
def _strip(row: Row, colours: Colours, width: int) -> Strip:
    """Equal rows share one strip, so the scene knows an unchanged line by its identity."""
    return Strip(colours.segments(row, width), width)


class Paragraph(RowsWidget):
    """A few wrapped lines. With no spans it takes no room."""

    spans: reactive[tuple[Span, ...]] = reactive(())

    def __init__(self, *spans: Span, id: str | None = None) -> None:
        super().__init__(id=id)
        self.set_reactive(Paragraph.spans, spans)

    def rows(self, width: int, height: int) -> Sequence[Row]:
        return indented(wrap(self.spans, max(1, width - 2)))[: max(1, height // 3)] if self.spans else ()


class Divider(RowsWidget):
    DEFAULT_CSS = "Divider { height: 1; }"

    title: reactive[tuple[Span, ...]] = reactive(())
    aside: reactive[str] = reactive("")

    def __init__(self, *title: Span, aside: str = "", id: str | None = None) -> None:
        super().__init__(id=id)
        self.set_reactive(Divider.title, title)
        self.set_reactive(Divider.aside, aside)

    def rows(self, width: int, height: int) -> Sequence[Row]:
        return [rule(self.title, width, self.aside)]


def rule(title: Sequence[Span], width: int, aside: str = "") -> Row:
    """A line across the screen, with a title at its left and a few words at its right."""
    left = (("─", "faint"), (" ", ""), *clipped(title, width - 4), (" ", "")) if title else ()
    room = width - width_of_spans(left)
    right = ((f" {aside} ", "muted"), ("─", "faint")) if aside and len(aside) + 4 <= room else ()
    return Row((*left, ("─" * (room - width_of_spans(right)), "faint"), *right))


def indented(rows: Sequence[Row], margin: Span = (" ", "")) -> list[Row]:
    return [Row((margin, *row.spans), fill=row.fill) for row in rows]
