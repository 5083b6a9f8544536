"""What a transcript is made of: pieces of text, and the rows that Tether writes between them."""

from msgspec import Struct

from tether_tui.render.diffs import DiffPart
from tether_tui.render.pieces import Piece
from tether_tui.render.rows import Span
from tether_tui.render.targets import OpenImage


class Label(Struct, frozen=True, cache_hash=True):
    """One row that Tether writes itself."""

    spans: tuple[Span, ...]
    has_gap: bool = True
    fold: str | None = None  # the name of what it opens and closes
    is_open: bool = False
    tail: tuple[Span, ...] = ()  # where the row is too long, the spans give way to this


class Diagram(Label, frozen=True, kw_only=True):
    """A Mermaid block. Opening its fold shows the source in place of the drawing."""

    source: Piece


class Picture(Label, frozen=True, kw_only=True):
    """An attached image, under its name."""

    image: OpenImage


Part = Piece | Label | DiffPart
