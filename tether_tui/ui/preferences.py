"""How the user wants the app to look and answer."""

import re
from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct

from tether_tui.config.files import suggestion
from tether_tui.config.memory import Memory
from tether_tui.config.settings import Settings
from tether_tui.config.themes import AUTO_THEME, Theme, load_theme, rgb, theme_files, theme_for_terminal
from tether_tui.core.errors import UsageError

_RGB = re.compile(r"#[0-9a-f]{6}")


class Preferences(Struct, frozen=True):
    keys: Mapping[str, str | tuple[str, ...]]  # those that the config rebinds
    themes: dict[str, Theme]
    theme: str
    notify: bool
    memory: Memory
    prompts: Path  # the folder of templates

    @classmethod
    def load(
        cls, settings: Settings, themes_folder: Path, memory: Memory, theme: str | None = None
    ) -> Preferences:
        # Starting from the last background that a terminal reported saves changing the theme at each start.
        background = memory.recall("background") or ""
        themes = {AUTO_THEME: theme_for_terminal(rgb(background) if _RGB.fullmatch(background) else None)}
        themes |= {name: load_theme(path) for name, path in theme_files(themes_folder).items()}
        remembered = memory.recall("theme")
        fallback = remembered if remembered and remembered in themes else AUTO_THEME
        name = (theme or settings.theme or fallback).lower()
        if name not in themes:
            raise UsageError(f"There is no theme called {name}.", suggestion(name, themes))
        return cls(settings.keys, themes, name, settings.notify, memory, themes_folder.with_name("prompts"))
