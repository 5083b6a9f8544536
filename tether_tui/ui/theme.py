"""One of Tether's themes, as Textual's own widgets and Tether's rows both need it."""

from dataclasses import dataclass, field
from typing import Any

from textual.app import App
from textual.dom import DOMNode
from textual.theme import BUILTIN_THEMES, Theme

from tether_tui.config import themes
from tether_tui.config.memory import Memory
from tether_tui.render.colours import Colours


@dataclass
class AppTheme(Theme):
    source: themes.Theme = field(kw_only=True)
    colours: Colours = field(kw_only=True)


def app_theme(name: str, theme: themes.Theme, *, has_colour: bool) -> AppTheme:
    def css(colour: str) -> str:
        if not has_colour:
            return "ansi_default"
        return colour if colour.startswith("#") else f"ansi_{colour}"

    # A theme with no colour for what is selected marks it by reversing it.
    is_painted = has_colour and theme.selection != "default"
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
        source=theme,
        colours=Colours(theme, has_colour=has_colour),
    )


def follow_terminal(app: App[Any], background: themes.Rgb | None, memory: Memory) -> None:
    """Remakes the automatic theme, if this is not the background that it was made for."""
    written = f"#{bytes(background).hex()}" if background else ""
    theme = themes.theme_for_terminal(background)
    known = app.get_theme(themes.AUTO_THEME)
    if isinstance(known, AppTheme) and known.source != theme:
        app.register_theme(app_theme(themes.AUTO_THEME, theme, has_colour=known.colours.has_colour))
        if app.theme == themes.AUTO_THEME:
            app.mutate_reactive(App.theme)
        memory.remember("background", written)


def colours_of(node: DOMNode) -> Colours:
    theme = node.app.current_theme
    assert isinstance(theme, AppTheme)
    return theme.colours
