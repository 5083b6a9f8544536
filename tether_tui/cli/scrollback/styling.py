"""Turns the renderer's parts into lines with escape sequences, for a terminal whose background is its own."""

import os
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import groupby
from operator import itemgetter

from msgspec.structs import replace
from rich.color import ColorSystem
from rich.style import Style

from tether_tui.config.themes import Theme
from tether_tui.render.colours import Colours
from tether_tui.render.layout import Part, rows_of
from tether_tui.render.pieces import Piece
from tether_tui.render.rows import Row, Span, clipped, roles_of, shown, width_of_spans

_PLAIN = "\x1b[m"
_RULE_WIDTH = 60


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
        rows = rows_of(part, width)
        if not (isinstance(part, Piece) and part.kind == "code"):
            return [self.line(row.spans) for row in rows]
        lines = [self.line(spans) for spans in _code_lines(part, rows, width, unwrapped=is_final)]
        if is_final and not (isinstance(following, Piece) and following.continues):
            lines.append(self.line(_rule("", width)))
        return lines

    def line(self, spans: Iterable[Span]) -> str:
        styled = ((self._sequence(roles_of(style)), shown(text)) for text, style in spans if text)
        runs = (style + "".join(text for _, text in run) for style, run in groupby(styled, itemgetter(0)))
        return "".join(runs).removeprefix(_PLAIN)

    def _sequence_for(self, roles: str) -> str:
        """It starts with a reset, so it does not depend on what came before."""
        themed = self._colours.segments(Row(((" ", roles),)), 1)[0].style or Style()
        colour = themed.color if themed.color and not themed.color.is_default else None
        is_dim = self._dims_muted and not {"muted", "faint", "comment"}.isdisjoint(roles.split())
        style = themed.without_color + Style(color=colour, dim=is_dim or None)
        sequence = style.render(" ", color_system=self._system).partition(" ")[0]
        return sequence.replace("[", "[0;") or _PLAIN


def _code_lines(piece: Piece, rows: Iterable[Row], width: int, *, unwrapped: bool) -> Iterator[list[Span]]:
    """With no margin, and wrapped only by the terminal, so that its selection copies just the code."""
    line: list[Span] = []
    for row in rows:
        if not row.fill:  # the gap above the block
            yield list(row.spans)
        elif row.gutter >= len(row.spans) and not row.end:
            marker = piece.prefix[-width // 4 :] if piece.prefix != piece.hanging else ""  # of a list item
            yield [(marker, "marker"), *_rule(piece.info, width - len(marker))]
        else:
            line += row.spans[row.gutter :]
            if row.end or not unwrapped:
                yield line
                line = []
    if line:
        yield line


def _rule(title: str, width: int) -> list[Span]:
    width = min(width, _RULE_WIDTH)
    start = clipped([("── ", "faint"), (f"{title} ", "muted")], width) if title else ()
    return [*start, ("─" * (width - width_of_spans(start)), "faint")]
