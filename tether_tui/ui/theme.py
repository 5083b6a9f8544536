"""One of Tether's themes, as Textual's own widgets and Tether's rows both need it."""

from dataclasses import dataclass, field

from textual.dom import DOMNode
from textual.theme import BUILTIN_THEMES, Theme

from tether_tui.config import themes
from tether_tui.render.colours import Colours


@dataclass
class AppTheme(Theme):
    colours: Colours = field(kw_only=True)


def app_theme(name: str, theme: themes.Theme, *, has_colour: bool) -> AppTheme:
    def css(colour: str) -> str:
        if not has_colour:
            return "ansi_default"
        return colour if colour.startswith("#") else f"ansi_{colour}"

    # A theme with no background of its own marks what is selected by reversing it.
    is_painted = has_colour and theme.background != "default"
    variables = {
        "muted": css(theme.muted),
        "selection": css(theme.selection if is_painted else "default"),
        "selection-style": "none" if is_painted else "reverse",
        "input-cursor-foreground": css(theme.text),
        "input-cursor-background": css(theme.background),
        "input-cursor-text-style": "reverse",
    }
    return AppTheme(
        name,
        primary=css(theme.accent),
        accent=css(theme.accent),
        foreground=css(theme.text),
        background=css(theme.background),
        surface=css(theme.background),
        ansi=True,
        variables=BUILTIN_THEMES["ansi-dark"].variables | variables,
        colours=Colours(theme, has_colour=has_colour),
    )


def colours_of(node: DOMNode) -> Colours:
    theme = node.app.current_theme
    assert isinstance(theme, AppTheme)
    return theme.colours
