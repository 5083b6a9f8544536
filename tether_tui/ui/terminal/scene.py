"""Composes the visible screens into rows of cells, rendering only the widgets that have changed.

Textual's compositor still decides where widgets go. Its rendering is not used, because it renders the whole
of a screen again, through Rich, for every change that shows around a modal.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import compress, count, groupby
from operator import is_, is_not
from typing import Any

from rich.color import ColorSystem
from textual.color import Color
from textual.geometry import Region, Size
from textual.renderables.background_screen import BackgroundScreen
from textual.screen import Screen
from textual.strip import Strip
from textual.widget import Widget

from tether_tui.ui.terminal.cells import CellRow, Stretch, blank, cells_of, crop

_EMPTY = Strip([])


class _Layer:
    """The part of a widget that is inside its container and the terminal."""

    def __init__(self, widget: Widget, region: Region, visible: Region, tints: Sequence[Color]) -> None:
        self.widget = widget
        self.visible = visible
        self.pieces: list[Stretch] = [()] * visible.height
        self._crop = visible.translate(-region.offset)
        self._tints = tints  # of the translucent screens above it
        self._strips: list[Strip | None] = [None] * visible.height  # what each of `pieces` was made from

    def render(self, colours: ColorSystem) -> list[int]:
        """Returns the rows of the terminal that have changed."""
        before, height = self._strips, self.visible.height
        strips = [*self.widget.render_lines(self._crop), *[_EMPTY] * height][:height]
        changed = list(compress(count(), map(is_not, before, strips)))
        known = {id(before[y]): self.pieces[y] for y in changed}  # most have only scrolled
        for y in changed:
            self.pieces[y] = known.get(id(strips[y])) or self._cells(strips[y], colours)
        self._strips = [*strips]
        return [self.visible.y + y for y in changed]

    def _cells(self, strip: Strip, colours: ColorSystem) -> Stretch:
        segments = iter(strip)
        for tint in self._tints:
            segments = iter(BackgroundScreen.process_segments(segments, tint))
        return cells_of(segments, self.visible.width, colours)


_Cover = tuple[_Layer | None, int, int]  # what is in front, from one column to another


class Scene:
    def __init__(self, colours: ColorSystem) -> None:
        self._colours = colours
        self._layouts: list[Mapping[Widget, tuple[Region, Region]]] = []
        self._backgrounds: list[Color] = []
        self._size = Size()
        self._layers: list[list[_Layer]] = []  # of each screen, leaving out those that are wholly covered
        self._spans: list[list[_Cover]] = []  # of each row
        self._rows: list[CellRow] = []

    def compose(self, screens: Sequence[Screen[Any]], size: Size) -> Sequence[CellRow]:
        """`screens` are in order from the front."""
        is_new = self._arrange(screens, size)
        changed = set(range(size.height) if is_new else ())
        for screen, layers in zip(screens, self._layers, strict=True):
            dirty = _take_dirty_regions(screen)
            for layer in layers:
                if is_new or any(map(layer.visible.overlaps, dirty)):
                    changed.update(layer.render(self._colours))
        for y in changed:
            self._rows[y] = tuple([_piece(y, *span) for span in self._spans[y]])
        return self._rows

    def _arrange(self, screens: Sequence[Screen[Any]], size: Size) -> bool:
        """Works out which widget is in front at each cell, if that may have changed."""
        layouts = [screen._compositor.visible_widgets for screen in screens]
        backgrounds = [screen.styles.background for screen in screens]
        is_same_layout = len(layouts) == len(self._layouts) and all(map(is_, layouts, self._layouts))
        if is_same_layout and (backgrounds, size) == (self._backgrounds, self._size):
            return False
        self._layouts, self._backgrounds, self._size = [*layouts], backgrounds, size
        layers = [list(_layers_of(screens, depth, size)) for depth in range(len(screens))]
        front_to_back = [layer for of_screen in layers for layer in of_screen]
        self._spans = []
        for crossing, rows in groupby(range(size.height), lambda y: _crossing(front_to_back, y)):
            self._spans += [_spans(crossing, size.width)] * len(list(rows))
        in_view = {layer for spans in self._spans for layer, _, _ in spans}
        self._layers = [[layer for layer in of_screen if layer in in_view] for of_screen in layers]
        self._rows = [()] * size.height
        return True


def _layers_of(screens: Sequence[Screen[Any]], depth: int, size: Size) -> Iterator[_Layer]:
    screen = screens[depth]
    tints = [tint for above in reversed(screens[:depth]) if (tint := above.styles.background).a]
    for widget, (region, clip) in screen._compositor.visible_widgets.items():
        shows_screen_behind = widget is screen and screen is not screens[-1]
        if not shows_screen_behind and (visible := region.intersection(clip).intersection(size.region)):
            yield _Layer(widget, region, visible, tints)


def _crossing(layers: Sequence[_Layer], y: int) -> list[_Layer]:
    return [layer for layer in layers if 0 <= y - layer.visible.y < layer.visible.height]


def _spans(front_to_back: Sequence[_Layer], width: int) -> list[_Cover]:
    owners: list[_Layer | None] = [None] * width
    for layer in reversed(front_to_back):
        owners[layer.visible.x : layer.visible.right] = [layer] * layer.visible.width
    spans: list[_Cover] = []
    start = 0
    for owner, columns in groupby(owners):
        spans.append((owner, start, start := start + len(list(columns))))
    return spans


def _piece(y: int, layer: _Layer | None, start: int, end: int) -> Stretch:
    if layer is None:
        return (blank(),) * (end - start)
    left, top, _, _ = layer.visible
    return crop(layer.pieces[y - top], start - left, end - left)


def _take_dirty_regions(screen: Screen[Any]) -> list[Region]:
    compositor = screen._compositor
    dirty = list(compositor._dirty_regions)
    compositor._dirty_regions.clear()
    for widget, (region, clip) in compositor.visible_widgets.items():
        if widget._repaint_regions:
            widget._repaint_regions.clear()
            dirty.append(region.intersection(clip))
    return dirty
