"""The conversation, as one widget."""

import asyncio
from collections.abc import Sequence

from textual import events
from textual.timer import Timer

from tether_tui.core.conversation import ConversationState
from tether_tui.render import code
from tether_tui.render.layout import Label
from tether_tui.render.rows import Row, Span, spread, width_of_spans
from tether_tui.ui.footer import footer
from tether_tui.ui.marks import Finder, Point, Selection, Stop, block_at, source_of
from tether_tui.ui.viewport import Line, Place, Viewport
from tether_tui.ui.widgets.pane import Pane

_WIDEST = 150  # longer lines are hard to read
_WHEEL_ROWS = 3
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
        self._framed: dict[tuple[Row, bool, bool], Row] = {}
        self._loading: set[str] = set()
        self._pressed: Point | None = None
        self._pointer = (0, 0)
        self._dragging: Timer | None = None

    def slice(self, state: ConversationState) -> object:
        return state

    def sync(self) -> Viewport:
        self.viewport.update(self.state, footer(self.state, self.tether.preferences.keymap))
        if self._generation != self.viewport.generation:
            self._generation, self.selection, self.cursor = self.viewport.generation, None, None
        return self.viewport

    def rows(self, width: int, height: int) -> Sequence[Row]:
        if width < 8 or not height:
            return []
        viewport = self.sync()
        if viewport.width != (text_width := min(width - 3, _WIDEST)):
            viewport.width, self.selection = text_width, None
        lines = viewport.lay_out(height)
        self._ask_for_what_is_missing(lines)
        thumb, known = self._thumb(lines, height), self._framed
        self._framed, rows = {}, []
        for y, (place, row) in enumerate(lines):
            is_under_cursor = self.cursor is not None and self.cursor.covers(place, viewport)
            key = (self._marked(place, row), is_under_cursor, y in thumb)
            rows.append(self._framed.setdefault(key, known.get(key) or self._frame(*key, width)))
        if not viewport.is_following:
            more = f" ↓ more below · {self.tether.preferences.keymap.hints(bottom='to follow')} "
            rows[-1] = spread([], [(more, "accent block follow=end"), ("  ", "")], width)
        return rows

    def scroll_rows(self, rows: int) -> None:
        viewport = self.sync()
        viewport.scroll(rows)
        reply = self.state.streaming
        if (
            rows < 0
            and reply
            and reply.thinking
            and not reply.text
            and viewport.lines
            and viewport.lines[0][0].entry == viewport.last - 1
        ):
            viewport.folds = {
                f"{reply.id}:thinking": True,
                **viewport.folds,
            }  # it must not fold under its reader
        self.invalidate()

    def toggle_at(self, entry: int, number: int) -> None:
        """What is above the fold stays where it is."""
        viewport, label = self.viewport, self.viewport.parts(entry)[number]
        if isinstance(label, Label) and label.fold and viewport.lines:
            viewport.pin(viewport.lines[0][0])
            viewport.folds = {**viewport.folds, label.fold: not label.is_open}
            self.invalidate()

    def code_at(self, entry: int, number: int) -> str:
        return source_of(block_at(self.viewport.parts(entry), number))

    def _marked(self, place: Place, row: Row) -> Row:
        if self.finder:
            row = self.finder.mark(place, row, self.viewport)
        return self.selection.mark(place, row) if self.selection else row

    def _frame(self, row: Row, is_under_cursor: bool, is_thumb: bool, width: int) -> Row:
        margin: Span = ("▎", "accent") if is_under_cursor else (" ", "")
        rest = (" " * (self.viewport.width - width_of_spans(row.spans)), row.fill)
        return Row(
            (
                margin,
                *row.spans,
                rest,
                (" " * (width - self.viewport.width - 2) + ("▐" if is_thumb else " "), "faint"),
            )
        )

    def _thumb(self, lines: list[Line], height: int) -> range:
        viewport = self.viewport
        if len(lines) < height or (viewport.is_following and lines[0][0] == Place(viewport.first)):
            return range(0)
        top, bottom = viewport.fraction(lines[0][0]), viewport.fraction(lines[-1][0])
        size = max(1, round((bottom - top) * height))
        start = height - size if viewport.is_following else min(int(top * height), height - size)
        return range(start, start + size)

    def _ask_for_what_is_missing(self, lines: list[Line]) -> None:
        viewport = self.viewport
        if viewport.is_catching_up:
            self.invalidate()
        if self.state.has_older and (not lines or lines[0][0].entry - viewport.first < _NEAR_THE_TOP):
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
            self._pointer, self.selection = (event.x, event.y), None
            self._pressed = None if event.x >= self.size.width - 1 else self._point()
            self._dragging = self._dragging or self.set_interval(0.04, self._drag_past_the_edge)
            self._drag()

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if self._dragging:
            self._pointer = (event.x, event.y)
            self._drag()

    def on_mouse_up(self, event: events.MouseUp) -> None:
        if self._dragging:
            self._dragging.stop()
            self._dragging = None
            self.release_mouse()
            if self._pressed and not self.selection:
                self._click(event.x, event.y, self._pressed[0])
            self.tether.invalidate()

    def _point(self) -> Point:
        x, y = self._pointer
        place, row = self.viewport.lines[min(max(y, 0), len(self.viewport.lines) - 1)]
        return place, row.offset_at(x - 1) if y < len(self.viewport.lines) else len(row.text)

    def _drag(self) -> None:
        if self._pressed is None:
            self.viewport.pin(self.viewport.place_at(self._pointer[1] / max(1, self.size.height - 1)))
        elif self.viewport.lines and (self.selection or self._point() != self._pressed):
            self.selection = Selection(self._pressed, self._point())
        self.invalidate()

    def _drag_past_the_edge(self) -> None:
        y, bottom = self._pointer[1], self.size.height - 1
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
