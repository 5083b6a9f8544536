"""Gives the renderer's roles their colours, and turns rows into styled segments."""

from functools import lru_cache

from rich.segment import Segment
from rich.style import Style

from tether_tui.config.themes import Theme, rgb
from tether_tui.render.rows import Row, roles_of
from tether_tui.render.widths import shown

_COLOURS = (
    "muted", "faint", "accent", "success", "warning", "error",
    "keyword", "string", "number", "function", "type",
)  # fmt: skip
_SHADES = " ░▒▓█"
_TINT = 0.12


class Colours:
    def __init__(self, theme: Theme, *, has_colour: bool = True) -> None:
        def ink(colour: str, **attributes: bool) -> Style:
            return Style(color=colour if has_colour else None, **attributes)  # type: ignore[arg-type]

        # Without backgrounds of its own, a theme marks things by other means.
        is_painted = has_colour and theme.background != "default"
        surface = theme.surface if has_colour and theme.surface != "default" else None
        selection = theme.selection if has_colour and theme.selection != "default" else None
        self.has_colour = has_colour
        self.background = theme.background if is_painted else "ansi_default"
        self._base = ink(theme.text) + Style(bgcolor=theme.background if is_painted else "default")
        self._roles = {name: ink(getattr(theme, name)) for name in _COLOURS} | {
            "strong": Style(bold=True),
            "emphasis": Style(italic=True),
            "strike": Style(strike=True),
            "underline": Style(underline=True),
            "heading": ink(theme.accent, bold=True),
            "prompt": Style(bold=surface is None),  # where it has no band behind it
            "key": Style(bgcolor=selection, bold=True) if selection else Style(reverse=True),
            "marker": ink(theme.muted),
            "quote": ink(theme.muted, italic=True),
            "comment": ink(theme.muted, italic=True),
            "link": ink(theme.function, underline=True),
            "code": ink(theme.number) if has_colour else Style(bold=True),
            "maths": ink(theme.type),
            "block": Style(bgcolor=surface),
            "band": Style(bgcolor=_tinted(surface, theme.accent)),
            "added": Style(bgcolor=_tinted(surface, theme.success)),
            "removed": Style(bgcolor=_tinted(surface, theme.error)),
            "cursor": Style(reverse=True),
            "selected": Style(bgcolor=selection) if selection else Style(reverse=True),
            "match": ink(theme.warning, underline=True, bold=True),
            "current": ink(theme.warning, reverse=True),
        }
        self._style = lru_cache(maxsize=2048)(self._combine)

    def segments(self, row: Row, width: int) -> list[Segment]:
        """The one place where text becomes terminal output, and so where it is made safe."""
        segments = [self._segment(text, roles_of(style)) for text, style in row.spans if text]
        return Segment.adjust_line_length(segments, width, self._style(row.fill))

    def _segment(self, text: str, roles: str) -> Segment:
        if not self.has_colour and roles.startswith("#"):  # a picture's pixels become shades
            text = _SHADES[sum(rgb(roles[:7])) * len(_SHADES) // 766] * len(text)
        return Segment(shown(text), self._style(roles))

    def _combine(self, roles: str) -> Style:
        if self.has_colour and roles.startswith("#"):  # a picture's two pixels, as `#upper/#lower`
            upper, _, lower = roles.split()[0].partition("/")
            return self._base + Style(color=upper, bgcolor=lower or None)
        if roles.startswith("color("):  # the cells that stand for an image which the terminal draws
            return self._base + Style(color=roles.split()[0])
        styles = (self._roles[role] for role in roles.split() if role in self._roles)
        return Style.combine([self._base, *styles])


def _tinted(ground: str | None, ink: str) -> str | None:
    """The ground with a trace of the ink. The terminal's named colours cannot be mixed."""
    if not (ground and ground.startswith("#") and ink.startswith("#")):
        return ground
    mixed = (round(old + (new - old) * _TINT) for old, new in zip(rgb(ground), rgb(ink), strict=True))
    return f"#{bytes(mixed).hex()}"
