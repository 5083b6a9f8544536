"""Turns the renderer's parts into lines with escape sequences, for a terminal whose background is its own."""

import os
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import groupby
from operator import itemgetter

from msgspec.structs import replace
from rich.color import ColorSystem
from rich.style import Style

from tether_tui.config.themes import Theme
from tether_tui.render import assets
from tether_tui.render.code import highlighted
from tether_tui.render.colour_depth import fitted
from tether_tui.render.colours import Colours
from tether_tui.render.layout import asset_of, rows_of
from tether_tui.render.parts import Part
from tether_tui.render.pieces import Piece
from tether_tui.render.rows import Row, Span, clipped, roles_of, targets_in, width_of_spans, wrap
from tether_tui.render.targets import CopyCode
from tether_tui.render.widths import shown

_PLAIN = "\x1b[m"
_RULE_WIDTH = 60
_UNLIMITED = 1_000_000


class Styler:
    def __init__(self, theme: Theme) -> None:
        theme = replace(theme, background="default", surface="default", text="default")
        self._dims_muted = theme.muted == "default"
        if self._dims_muted:  # dim text suits any palette, whereas some draw bright black as the background
            theme = replace(theme, faint="default")
        self._colours = Colours(theme, has_colour=not os.environ.get("NO_COLOR"))
        is_true_colour = os.environ.get("COLORTERM") in ("truecolor", "24bit")
        self._system = ColorSystem.TRUECOLOR if is_true_colour else ColorSystem.EIGHT_BIT
        self._sequence = lru_cache(maxsize=512)(self._sequence_for)

    def lines(self, part: Part, width: int, *, is_final: bool, following: Part | None = None) -> list[str]:
        if not (isinstance(part, Piece) and part.kind == "code") or part.is_diagram:
            return [self.line(_without_button(row)) for row in rows_of(part, width)]
        # With no margin, and wrapped only by the terminal, so that its selection copies just the code.
        lines = [*_above_code(part, width), *_code(part, _UNLIMITED if is_final else width)]
        if is_final and not (isinstance(following, Piece) and following.continues):
            lines.append(_rule("", width))
        return list(map(self.line, lines))

    def line(self, spans: Iterable[Span]) -> str:
        styled = ((self._sequence(roles_of(style)), shown(text)) for text, style in spans if text)
        runs = (style + "".join(text for _, text in run) for style, run in groupby(styled, itemgetter(0)))
        return "".join(runs).removeprefix(_PLAIN)

    def _sequence_for(self, roles: str) -> str:
        """It starts with a reset, so it does not depend on what came before."""
        themed = self._colours.segments(Row(((" ", roles),)), 1)[0].style or Style()
        colour = fitted(themed.color, self._system) if themed.color and not themed.color.is_default else None
        is_dim = self._dims_muted and not {"muted", "faint", "comment"}.isdisjoint(roles.split())
        style = themed.without_color + Style(color=colour, dim=is_dim or None)
        sequence = style.render(" ", color_system=self._system).partition(" ")[0]
        return sequence.replace("[", "[0;") or _PLAIN


def _without_button(row: Row) -> Sequence[Span]:
    """Nothing in the scrollback can be clicked."""
    if CopyCode() not in targets_in(row.spans):
        return row.spans
    return [span for span in row.spans if not targets_in([span])]


def _above_code(piece: Piece, width: int) -> Iterator[Sequence[Span]]:
    if piece.gap is not None:
        yield clipped([(piece.gap.rstrip(), piece.margin_roles)], width)
    if piece.starts_code:
        marker = piece.prefix[-width // 4 :] if piece.prefix != piece.hanging else ""  # of a list item
        yield [(marker, piece.margin_roles), *_rule(piece.info, width - len(marker))]


def _code(piece: Piece, width: int) -> list[Sequence[Span]]:
    asset = asset_of(piece)
    rows = wrap(highlighted(piece.text, assets.ready.get(asset) if asset else None), width, at_words=False)
    return [row.spans for row in rows[: len(rows) - piece.text.endswith("\n")]]


def _rule(title: str, width: int) -> list[Span]:
    width = min(width, _RULE_WIDTH)
    start = clipped([("── ", "faint"), (f"{title} ", "muted")], width) if title else ()
    return [*start, ("─" * (width - width_of_spans(start)), "faint")]
