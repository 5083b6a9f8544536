"""The conversation, as one widget."""

import asyncio
from collections.abc import Sequence

from textual import events
from textual.geometry import Offset
from textual.timer import Timer

from tether_tui.core.conversation import ConversationState
from tether_tui.render import code
from tether_tui.render.cursor import Stop
from tether_tui.render.finder import Finder
from tether_tui.render.layout import Label
from tether_tui.render.pieces import Piece
from tether_tui.render.rows import Row, Span, spread, width_of_spans
from tether_tui.render.selection import Selection
from tether_tui.render.viewport import Place, Point, Viewport
from tether_tui.ui.footer import footer
from tether_tui.ui.widgets.pane import Pane

_WIDEST = 150  # longer lines are hard to read
_WHEEL_ROWS = 3
_DRAG_SECONDS = 0.04  # between steps, while a selection scrolls
_NEAR_THE_TOP = 10  # messages


class Transcript(Pane):
    fits_content = False

    def __init__(self) -> None:
        super().__init__()
        self.viewport = Viewport()
        self.selection: Selection | None = None
        self.cursor: Stop | None = None
        self.finder: Finder | None = None
        self._generation = 0
        self._framed: dict[tuple[Row, bool, bool, int], Row] = {}
        self._loading: set[str] = set()
        self._asked_before: str | None = None  # the message that older ones were last asked for from
        self._pressed: Point | None = None  # None if the press was on the scrollbar
        self._pointer = Offset()
        self._dragging: Timer | None = None

    def slice(self, state: ConversationState) -> object:
        return state

    def sync(self) -> Viewport:
        """The viewport, brought up to date with the store."""
        self.viewport.update(self.state, footer(self.state, self.tether.preferences.keymap))
        if self._generation != self.viewport.generation:
            self._generation = self.viewport.generation
            self._asked_before = None
            self.selection = self.cursor = None
        if self.cursor and not self.cursor.exists(self.viewport):  # its block has been folded away
            self.cursor = Stop(self.cursor.entry)
        return self.viewport

    def rows(self, width: int, height: int) -> Sequence[Row]:
        if width < 8 or not height:
            return []
        viewport = self.sync()
        if viewport.width != (text_width := min(width - 3, _WIDEST)):
            viewport.width = text_width
            self.selection = None
        lines = viewport.lay_out(height)
        self._ask_for_what_is_missing()
        thumb = self._thumb(height)
        known, self._framed = self._framed, {}
        rows = []
        for y, (place, row) in enumerate(lines):
            is_under_cursor = self.cursor is not None and self.cursor.covers(place, viewport)
            key = (self._marked(place, row), is_under_cursor, y in thumb, width)
            rows.append(self._framed.setdefault(key, known.get(key) or self._frame(*key)))
        if not viewport.is_following:
            more = f" ↓ more below · {self.tether.preferences.keymap.hints(bottom='to follow')} "
            rows[-1] = spread([], [(more, "accent block follow=end"), ("  ", "")], width)
        return rows

    def scroll_rows(self, rows: int) -> None:
        viewport, reply = self.sync(), self.state.streaming
        viewport.scroll(rows)
        self._asked_before = None
        is_in_last_message = viewport.top and viewport.top.entry == viewport.last - 1
        if rows < 0 and is_in_last_message and reply and reply.thinking and not reply.text:
            # The pane must not fold under its reader when the answer starts.
            viewport.folds = {f"{reply.id}:thinking": True, **viewport.folds}
        self.invalidate()

    def move_cursor(self, stop: Stop | None) -> None:
        self.cursor = stop
        if stop:
            self.viewport.reveal(stop.place, margin=2)

    def move_cursor_back(self) -> None:
        """If there is none, it starts from the foot of the screen."""
        viewport = self.sync()
        below = viewport.last
        if viewport.bottom and not viewport.is_following:
            below = min(viewport.bottom.entry + 1, below)
        self.move_cursor((self.cursor or Stop(below)).preceding(viewport) or self.cursor)

    def toggle_at(self, entry: int, number: int) -> None:
        """What is above the fold stays where it is."""
        viewport, label = self.viewport, self.viewport.parts(entry)[number]
        if isinstance(label, Label) and label.fold and viewport.top:
            viewport.pin(viewport.top)
            viewport.folds = {**viewport.folds, label.fold: not label.is_open}
            self.invalidate()

    def code_at(self, entry: int, number: int) -> str:
        block = self.viewport.block(entry, number)
        return "".join(part.text for part in block if isinstance(part, Piece)).removesuffix("\n")

    def _marked(self, place: Place, row: Row) -> Row:
        if self.finder:
            row = self.finder.mark(place, row, self.viewport)
        return self.selection.mark(place, row) if self.selection else row

    def _frame(self, row: Row, is_under_cursor: bool, is_thumb: bool, width: int) -> Row:
        margin: Span = ("▎", "accent") if is_under_cursor else (" ", "")
        rest = (" " * (self.viewport.width - width_of_spans(row.spans)), row.fill)
        scrollbar = ("▐" if is_thumb else " ").rjust(width - self.viewport.width - 1)
        return Row((margin, *row.spans, rest, (scrollbar, "faint")))

    def _thumb(self, height: int) -> range:
        viewport = self.viewport
        top, bottom = viewport.top, viewport.bottom
        shows_everything = viewport.is_following and top == Place(viewport.first)
        if not top or not bottom or len(viewport.lines) < height or shows_everything:
            return range(0)
        above = viewport.fraction(top)
        size = max(1, round((viewport.fraction(bottom) - above) * height))
        start = height - size if viewport.is_following else min(int(above * height), height - size)
        return range(start, start + size)

    def _ask_for_what_is_missing(self) -> None:
        viewport = self.viewport
        if viewport.is_catching_up:
            self.invalidate()
        oldest = viewport.message(viewport.first) if self.state.has_older else None
        is_near_the_top = not viewport.top or viewport.top.entry - viewport.first < _NEAR_THE_TOP
        if oldest and is_near_the_top and oldest.id != self._asked_before:
            self._asked_before = oldest.id  # or a failure, which draws a frame, would ask again for ever
            self.tether.start(self.tether.session.load_older())
        for language in viewport.languages - self._loading - code.lexers.keys():
            self._loading.add(language)
            self.tether.start(self._load_lexer(language))

    async def _load_lexer(self, language: str) -> None:
        await asyncio.to_thread(code.load_lexer, language)
        self.invalidate()

    def on_mouse_scroll_up(self) -> None:
        self.scroll_rows(-_WHEEL_ROWS)

    def on_mouse_scroll_down(self) -> None:
        self.scroll_rows(_WHEEL_ROWS)

    def on_mouse_down(self, event: events.MouseDown) -> None:
        if event.button == 1 and self.viewport.lines:
            self.capture_mouse()
            self._pointer = event.offset
            self.selection = None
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
            if self._pressed and not self.selection and self._pressed == self._point():
                self._click(event.x, event.y, self._pressed.place)
            self.tether.invalidate()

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
        elif (point := self._point()) and (self.selection or point != self._pressed):
            self.selection = Selection(self._pressed, point)
        self.invalidate()

    def _drag_past_the_edge(self) -> None:
        y, bottom = self._pointer.y, self.size.height - 1
        if self.selection and not 0 < y < bottom:
            self.viewport.scroll(y - 1 if y <= 0 else y - bottom + 1)
            self.viewport.lay_out(self.size.height)
            self._drag()

    def _click(self, x: int, y: int, place: Place) -> None:
        tether = self.tether
        if self.clicked(x, y, "follow"):
            self.viewport.follow()
        elif self.clicked(x, y, "fold"):
            self.toggle_at(place.entry, place.part)
        elif self.clicked(x, y, "copy"):
            tether.start(tether.copy(self.code_at(place.entry, place.part)))
        elif url := self.clicked(x, y, "open"):
            tether.start(tether.open_link(url))
        elif step := self.clicked(x, y, "branch"):
            self.cursor = Stop(place.entry)
            tether.perform("next_branch" if step == "1" else "previous_branch")
