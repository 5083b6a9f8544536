"""How the user wants the app to look and answer."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from tether_tui.config.files import suggestion
from tether_tui.config.memory import Memory
from tether_tui.config.settings import Settings
from tether_tui.config.themes import DEFAULT_THEME, Theme, load_theme, theme_files
from tether_tui.core.errors import UsageError


@dataclass(frozen=True)
class Preferences:
    keys: Mapping[str, str | tuple[str, ...]]  # those that the config rebinds
    themes: dict[str, Theme]
    theme: str
    notify: bool
    memory: Memory
    prompts: Path  # the folder of templates

    @classmethod
    def load(
        cls, settings: Settings, themes_folder: Path, memory: Memory, theme: str | None = None
    ) -> "Preferences":
        themes = {name: load_theme(path) for name, path in theme_files(themes_folder).items()}
        remembered = memory.recall("theme")
        fallback = remembered if remembered and remembered in themes else DEFAULT_THEME
        name = (theme or settings.theme or fallback).lower()
        if name not in themes:
            raise UsageError(f"There is no theme called {name}.", suggestion(name, themes))
        return cls(settings.keys, themes, name, settings.notify, memory, themes_folder.with_name("prompts"))
