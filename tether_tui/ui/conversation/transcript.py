"""The conversation, as one widget."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from msgspec import Struct
from textual.message import Message
from textual.reactive import reactive, var

from tether_tui.core.conversation import ConversationState
from tether_tui.core.protocol import ConversationSummary
from tether_tui.render import assets
from tether_tui.render.finder import Finder
from tether_tui.render.parts import Label
from tether_tui.render.pieces import plain_pieces
from tether_tui.render.rows import Row, Span, spread, width_of_spans, with_target
from tether_tui.render.targets import CopyCode, OpenImage, OpenLink, StepBranch, ToggleFold
from tether_tui.render.viewport import Place
from tether_tui.ui.conversation.dragging import DraggableRows
from tether_tui.ui.conversation.footer import footer
from tether_tui.ui.conversation.welcome import RunAction, welcome
from tether_tui.ui.keymap import Keymap
from tether_tui.ui.messages import ActionRequested, CopyRequested, LinkClicked
lazy from tether_tui.render.cursor import Stop

_WHEEL_ROWS = 3
_NEAR_THE_TOP = 10  # messages


class _Follow(Struct, frozen=True):
    """The target of a click on the words that say there is more below."""


class Transcript(DraggableRows, can_focus=True):
    """Lays out only the rows that are on screen. It has the focus while its cursor is in use."""

    DEFAULT_CSS = "Transcript { width: 1fr; height: 1fr; }"
    FOCUS_ON_CLICK = False

    state: var[ConversationState] = var(ConversationState(), always_update=True)
    recent: var[tuple[ConversationSummary, ...]] = var((), init=False)  # for the empty screen
    is_column: var[bool] = var(False)  # it is one of several, side by side
    cursor: reactive[Stop | None] = reactive(None, init=False)
    finder: reactive[Finder | None] = reactive(None)

    class NearedTop(Message):
        """The oldest message that is loaded has come near, and there are older ones."""

    @dataclass
    class ImageClicked(Message):
        image: OpenImage

    @dataclass
    class PictureWanted(Message):
        """An image has come into view. Answer with `prepare`, which is given the way to read images."""

        transcript: Transcript
        asset: assets.Thumbnail

    class BrowsingEnded(Message):
        """The cursor has left the transcript."""

    def __init__(self, keymap: Keymap) -> None:
        super().__init__()
        self._keymap = keymap
        self._generation = 0
        self._height = 0
        self._asked_before: str | None = None  # the message that older ones were last asked for from

    def watch_state(self, state: ConversationState) -> None:
        self._update_viewport()
        if self._generation != self.viewport.generation:
            self._generation = self.viewport.generation
            self._asked_before = None
            self.marked = self.cursor = None
        self.refresh()

    def grow(self, state: ConversationState) -> None:
        """A cheaper way to set `state`, when only the words of its reply have changed."""
        self.set_reactive(Transcript.state, state)
        self.viewport.update(state)
        self.refresh_in_this_frame()

    def watch_recent(self) -> None:
        self.watch_state(self.state)

    def _update_viewport(self) -> None:
        state = self.state
        parts = footer(state, self._keymap, is_column=self.is_column)
        if not state.messages and not state.is_busy:
            if self.is_column:
                parts[:0] = plain_pieces("Its answer will be here.", roles="muted", gap="")
            else:
                parts[:0] = welcome(state, self.recent, self._keymap, self.viewport.width, self._height)
        self.viewport.footer = parts
        self.viewport.update(state)

    def watch_cursor(self, cursor: Stop | None) -> None:
        if cursor:
            self.screen.set_focus(self, scroll_visible=False)
            self.viewport.reveal(cursor.place, margin=2)
        else:
            self.post_message(self.BrowsingEnded())

    def follow(self) -> None:
        self.viewport.follow()
        self.refresh()

    def set_folds(self, folds: Mapping[str, bool]) -> None:
        self.viewport.folds = folds
        if self.cursor and not self.cursor.exists(self.viewport):  # its block has been folded away
            self.cursor = Stop(self.cursor.entry)
        self.refresh()

    def rows(self, width: int, height: int) -> Sequence[Row]:
        if width < 8 or not height:
            return []
        viewport = self.viewport
        viewport.allow_parsing()
        if (viewport.width, self._height) != (text_width := width - 3, height):
            if viewport.width != text_width:
                self.set_reactive(Transcript.marked, None)
            viewport.width, self._height = text_width, height
            self._update_viewport()
        lines = viewport.lay_out(height)
        self._ask_for_what_is_missing()
        thumb = self._thumb(height)
        cursor, has_marks = self.cursor, self.finder or self.marked  # reactives are slow to read in a loop
        rows = [
            _framed(
                self._highlighted(place, row) if has_marks else row,
                text_width,
                cursor is not None and cursor.covers(place, viewport),
                y in thumb,
            )
            for y, (place, row) in enumerate(lines)
        ]
        if not viewport.is_following:
            more = f" ↓ more below · {self._keymap.hints(bottom='to follow')} "
            rows[-1] = spread([], [*with_target([(more, "accent block")], _Follow()), ("  ", "")], width)
        return rows

    def scroll_rows(self, rows: int) -> None:
        viewport, reply = self.viewport, self.state.streaming
        viewport.scroll(rows)
        self._asked_before = None
        is_in_last_message = viewport.top and viewport.top.entry == viewport.last - 1
        if rows < 0 and is_in_last_message and reply and reply.thinking and not reply.text:
            # The pane must not fold under its reader when the answer starts.
            viewport.folds = {f"{reply.id}:thinking": True, **viewport.folds}
        self.refresh()

    def move_cursor_back(self) -> None:
        """If there is none, it starts from the foot of the screen."""
        viewport = self.viewport
        below = viewport.last
        if viewport.bottom and not viewport.is_following:
            below = min(viewport.bottom.entry + 1, below)
        self.cursor = (self.cursor or Stop(below)).preceding(viewport) or self.cursor

    def toggle_at(self, entry: int, number: int) -> None:
        """What is above the fold stays where it is."""
        viewport, label = self.viewport, self.viewport.parts(entry)[number]
        if isinstance(label, Label) and label.fold and viewport.top:
            viewport.pin(viewport.top)
            self.set_folds({**viewport.folds, label.fold: not label.is_open})

    def _highlighted(self, place: Place, row: Row) -> Row:
        if self.finder:
            row = self.finder.mark(place, row, self.viewport)
        return self.marked.mark(place, row) if self.marked else row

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
            self.call_later(self.refresh)
        oldest = viewport.message(viewport.first) if self.state.has_older else None
        is_near_the_top = not viewport.top or viewport.top.entry - viewport.first < _NEAR_THE_TOP
        if oldest and is_near_the_top and oldest.id != self._asked_before:
            self._asked_before = oldest.id  # or a failure, which draws a frame, would ask again for ever
            self.post_message(self.NearedTop())
        for asset in viewport.missing_assets():
            if isinstance(asset, assets.Thumbnail):
                self.post_message(self.PictureWanted(self, asset))
            else:
                self.run_worker(self.prepare(asset), "asset")

    async def prepare(self, asset: assets.Asset, images: assets.ImageSource | None = None) -> None:
        await assets.prepare(asset, images)
        self.refresh()

    def on_mouse_scroll_up(self) -> None:
        self.scroll_rows(-_WHEEL_ROWS)

    def on_mouse_scroll_down(self) -> None:
        self.scroll_rows(_WHEEL_ROWS)

    def clicked(self, target: Hashable | None, place: Place) -> None:
        match target:
            case _Follow():
                self.follow()
            case ToggleFold(name):  # the row that was clicked may be below the fold's own
                parts = self.viewport.parts(place.entry)
                folds = (n for n in range(place.part, -1, -1) if getattr(parts[n], "fold", None) == name)
                self.toggle_at(place.entry, next(folds, place.part))
            case CopyCode():
                self.post_message(CopyRequested(self.viewport.code_at(place.entry, place.part)))
            case OpenLink(url):
                self.post_message(LinkClicked(url))
            case OpenImage():
                self.post_message(self.ImageClicked(target))
            case RunAction(name, argument):
                self.post_message(ActionRequested(name, argument))
            case StepBranch(step):
                self.cursor = Stop(place.entry)
                self.post_message(ActionRequested("next_branch" if step > 0 else "previous_branch"))


@lru_cache(maxsize=1024)
def _framed(row: Row, text_width: int, is_under_cursor: bool, is_thumb: bool) -> Row:
    """With the cursor's margin at its left, and the scrollbar at its right."""
    margin: Span = ("▎", "accent") if is_under_cursor else (" ", "")
    rest = (" " * (text_width - width_of_spans(row.spans)), row.fill)
    return Row((margin, *row.spans, rest, (" ▐" if is_thumb else "  ", "faint")))
