"""What one cell of the terminal shows. Equal cells are one object, so rows are compared by identity."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache

from rich.cells import split_graphemes
from rich.color import Color, ColorSystem
from rich.segment import Segment
from rich.style import Style

from tether_tui.render.colour_depth import fitted
from tether_tui.render.widths import split_narrow

_SGR_ATTRIBUTES = {
    "bold": "1", "dim": "2", "italic": "3", "underline": "4", "blink": "5", "reverse": "7",
    "conceal": "8", "strike": "9", "underline2": "21", "overline": "53",
}  # fmt: skip
_VISIBLE_ON_A_SPACE = frozenset({"4", "7", "9", "21", "53"})
# Control characters would be obeyed by the terminal, and a lone surrogate cannot be encoded.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f]")
_SURROGATES = re.compile("[\ud800-\udfff]")
# Every terminal gives two cells to Chinese, Japanese and Korean. A pattern of these would slow start-up.
_WIDE_RANGES = [
    (0x3000, 0x3029), (0x3041, 0x3096), (0x30A0, 0x30FF), (0x4E00, 0x9FFF), (0xAC00, 0xD7A3), (0xFF01, 0xFF60)
]  # fmt: skip


@dataclass(frozen=True, slots=True, eq=False)
class Pen:
    """A style as SGR parameters. An empty colour is the terminal's default."""

    attributes: frozenset[str]
    foreground: str
    background: str
    link: str
    cells: _CellsByGlyph = field(init=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "cells", _CellsByGlyph(self))

    @property
    def marks_spaces(self) -> bool:
        """Whether a space written with it looks different from an erased cell."""
        return bool(self.link) or not self.attributes.isdisjoint(_VISIBLE_ON_A_SPACE)


@dataclass(frozen=True, slots=True, eq=False)
class Cell:
    glyph: str  # empty in the right half of a wide glyph
    pen: Pen
    is_blank: bool = False  # it shows only its background, as an erased cell does
    has_doubtful_width: bool = False  # terminals disagree about it, as about most emoji


Stretch = tuple[Cell, ...]  # one widget's part of a row
CellRow = tuple[Stretch, ...]


class _CellsByGlyph(dict[str, Cell]):
    def __init__(self, pen: Pen) -> None:
        self._pen = pen

    def __missing__(self, glyph: str) -> Cell:
        pen = self._pen
        if glyph != " " or pen.marks_spaces:
            cell = Cell(glyph, pen, has_doubtful_width=not _has_certain_width(glyph))
        elif pen.attributes or pen.foreground:
            cell = blank(pen.background)
        else:
            cell = Cell(glyph, pen, is_blank=True)
        self[glyph] = cell
        return cell


_pen = lru_cache(maxsize=1024)(Pen)
DEFAULT_PEN = _pen(frozenset(), "", "", "")
UNKNOWN = Cell("?", DEFAULT_PEN)  # equal to no cell of any frame, so it is always painted over


def blank(background: str = "") -> Cell:
    return _pen(frozenset(), "", background, "").cells[" "]


def cells_of(segments: Iterable[Segment], width: int, colours: ColorSystem) -> Stretch:
    """Exactly `width` cells."""
    cells: list[Cell] = []
    for text, style, _ in segments:
        before, middle, after = split_narrow(text)
        glyphs = [*before, *_glyphs(middle), *after] if middle else text
        cells += map(_pen_for(style, colours).cells.__getitem__, glyphs)
    if len(cells) < width:
        cells += [blank()] * (width - len(cells))
    return crop(tuple(cells), 0, width)


def crop(piece: Stretch, start: int, end: int) -> Stretch:
    """Half of a wide glyph is left blank."""
    if start == 0 and end == len(piece):
        return piece
    cells = list(piece[start:end])
    if not cells[0].glyph:
        cells[0] = blank(cells[0].pen.background)
    if end < len(piece) and not piece[end].glyph:
        cells[-1] = blank(cells[-1].pen.background)
    return tuple(cells)


def _has_certain_width(glyph: str) -> bool:
    is_wide = len(glyph) == 1 and any(first <= ord(glyph) <= last for first, last in _WIDE_RANGES)
    return is_wide or not split_narrow(glyph)[1]


def _glyphs(text: str) -> Iterable[str]:
    """One string for each cell, measured as Textual measures."""
    text = _SURROGATES.sub("\ufffd", _CONTROLS.sub("", text))
    for start, end, width in split_graphemes(text)[0]:
        if width:
            yield text[start:end]
            yield from [""] * (width - 1)


@lru_cache(maxsize=4096)
def _pen_for(style: Style | None, colours: ColorSystem) -> Pen:
    if style is None:
        return DEFAULT_PEN
    return _pen(
        frozenset(code for name, code in _SGR_ATTRIBUTES.items() if getattr(style, name)),
        _sgr_colour(style.color, colours, is_foreground=True),
        _sgr_colour(style.bgcolor, colours, is_foreground=False),
        style.link if style.link and style.link.isprintable() else "",
    )


def _sgr_colour(colour: Color | None, colours: ColorSystem, *, is_foreground: bool) -> str:
    if colour is None or colour.is_default:
        return ""
    return ";".join(fitted(colour, colours).get_ansi_codes(is_foreground))
