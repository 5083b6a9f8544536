"""The base of every widget: it asks for rows, and repaints only those that have changed."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar, cast

from textual.geometry import Region, Size
from textual.strip import Strip
from textual.widget import Widget

from tether_tui.core.conversation import ConversationState
from tether_tui.render.colours import Colours
from tether_tui.render.rows import BLANK, Row, Span, clipped, padded, value_of, width_of_spans

if TYPE_CHECKING:
    from tether_tui.ui.app import TetherApp


class Pane(Widget):
    ALLOW_SELECT = False
    fits_content: ClassVar[bool] = True  # it is as tall as its rows, and hidden when it has none

    def __init__(self) -> None:
        super().__init__()
        self.is_stale = True
        self.drawn: Sequence[Row] = ()
        self._strips: dict[Row, Strip] = {}  # of recent rows, in this colours and at this width
        self._colours: Colours | None = None
        self._lines: list[Strip] = []
        self._size_drawn = Size()
        self._changed: set[int] = set()

    @property
    def tether(self) -> "TetherApp":
        return cast("TetherApp", self.app)

    @property
    def state(self) -> ConversationState:
        return self.tether.session.state

    def slice(self, state: ConversationState) -> object:
        """The part of the store that this draws."""
        return None

    def rows(self, width: int, height: int) -> Sequence[Row]:
        """If it fits its content, `height` is the screen's."""
        raise NotImplementedError

    def invalidate(self) -> None:
        self.is_stale = True
        self.tether.frames.request()

    def draw(self) -> None:
        self.is_stale = False
        size = self.app.size if self.fits_content else self.size
        rows = self.rows(size.width, size.height)
        is_first = self._colours is None
        if self.fits_content and (is_first or len(rows) != len(self.drawn)):
            self.styles.height = len(rows)
            self.display = bool(rows)
        if self._colours is not self.tether.colours or size.width != self._size_drawn.width:
            self._strips = {}
        self._colours = self.tether.colours
        self._size_drawn = size
        self.drawn = rows
        self._update_lines(rows if self.fits_content else padded(rows, size.height), self._colours)

    def _update_lines(self, rows: Sequence[Row], colours: Colours) -> None:
        """Equal rows share one strip, so an unchanged line is known by its identity."""
        strips, before, width = self._strips, self._lines, self._size_drawn.width
        self._lines = [
            strips.get(row) or strips.setdefault(row, Strip(colours.segments(row, width), width))
            for row in rows
        ]
        if len(strips) > 4 * len(rows):
            self._strips = dict(zip(rows, self._lines, strict=True))
        for y, line in enumerate(self._lines):
            if y >= len(before) or line is not before[y]:
                self._changed.add(y)

    def take_changes(self, *, is_direct: bool) -> str:
        """The escape sequences that repaint the changed rows, unless Textual is left to do it."""
        changed = sorted(self._changed)
        self._changed.clear()
        if not changed or not self.display:
            return ""
        if not is_direct or (region := self.region).size != (self._size_drawn.width, len(self._lines)):
            self.refresh()
            return ""
        console, lines = self.app.console, self._lines
        return "".join(
            f"\x1b[{region.y + y + 1};{region.x + 1}H{lines[y].render(console)}"
            for y in changed
            if y < len(lines)
        )

    def render_lines(self, crop: Region) -> list[Strip]:
        if not self.fits_content and self._size_drawn != self.size:
            self.draw()  # here, and not on a Resize event, so that no frame shows the old size
            self.tether.frames.request()
        lines = self._lines[crop.y : crop.bottom]
        if missing := crop.height - len(lines):
            lines += [Strip(self.tether.colours.segments(BLANK, crop.right))] * missing
        if crop.x == 0 and crop.width == self._size_drawn.width:
            return lines
        return [line.crop_extend(crop.x, crop.right, None) for line in lines]

    def clicked(self, x: int, y: int, verb: str) -> str | None:
        """The value of the `verb=` role under the pointer."""
        return value_of(verb, self.drawn[y].roles_at(x)) if 0 <= y < len(self.drawn) else None


def rule(title: Sequence[Span], width: int, aside: str = "") -> Row:
    """A line across the screen, with a title at its left and a few words at its right."""
    left = (("─", "faint"), (" ", ""), *clipped(title, width - 4), (" ", "")) if title else ()
    room = width - width_of_spans(left)
    right = ((f" {aside} ", "muted"), ("─", "faint")) if aside and len(aside) + 4 <= room else ()
    return Row((*left, ("─" * (room - width_of_spans(right)), "faint"), *right))


def indented(rows: Sequence[Row], margin: Span = (" ", "")) -> list[Row]:
    return [Row((margin, *row.spans), fill=row.fill) for row in rows]
