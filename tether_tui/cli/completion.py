"""The names that shell completion offers.

It runs at each Tab, so it asks no provider, writes nothing, and stays silent about any fault.
"""

import os
import sqlite3
from collections.abc import Callable, Mapping
from contextlib import closing
from pathlib import Path

import click
from click.shell_completion import CompletionItem

from tether_tui.config.memory import Memory
from tether_tui.config.paths import Paths
from tether_tui.config.settings import load_settings
from tether_tui.config.themes import theme_files
from tether_tui.core.errors import TetherError
from tether_tui.core.text import one_line
from tether_tui.llm.catalog import Catalog
lazy from tether_tui.config.templates import describe_templates
lazy from tether_tui.sessions.opening import connect_read_only

Completer = Callable[[click.Context, click.Parameter, str], list[CompletionItem]]

_RECENT_CONVERSATIONS = 50


def completer(names: Callable[[Paths, str], Mapping[str, str]]) -> Completer:
    """`names` gives each candidate with its description. It may use what is typed to look less far."""

    def complete(context: click.Context, _: click.Parameter, typed: str) -> list[CompletionItem]:
        home = context.find_root().params.get("home")
        try:
            found = names(Paths.under(Path(home).expanduser() if home else None), typed)
        except TetherError, OSError, sqlite3.Error:
            return []
        return [
            CompletionItem(name, help=one_line(about, 60) or None)
            for name, about in found.items()
            if name.startswith(typed) and name.isprintable()
        ]

    return complete


def model_names(paths: Paths) -> list[str]:
    """The recent ones first, then the config's, then all that a provider has ever listed."""
    settings = load_settings(paths.settings)
    recent = (Memory(paths).recall("recent-models") or "").splitlines()
    configured = [settings.model, *(profile.model for profile in settings.profiles.values())]
    listed = Catalog.open(paths, settings, os.environ, saves=False).ever_listed()
    return list(filter(None, [*recent, *configured, *listed]))


@completer
def models(paths: Paths, _: str) -> dict[str, str]:
    return dict.fromkeys(model_names(paths), "")


@completer
def model_lists(paths: Paths, typed: str) -> dict[str, str]:
    earlier = typed[: typed.rfind(",") + 1]
    return {earlier + name: "" for name in [*model_names(paths), *load_settings(paths.settings).profiles]}


@completer
def profiles(paths: Paths, _: str) -> dict[str, str]:
    return {
        name: one.model or one.system or "" for name, one in load_settings(paths.settings).profiles.items()
    }


@completer
def templates(paths: Paths, _: str) -> dict[str, str]:
    return describe_templates(paths.prompts)


@completer
def themes(paths: Paths, _: str) -> dict[str, str]:
    return dict.fromkeys(theme_files(paths.themes), "")


@completer
def conversations(paths: Paths, typed: str) -> dict[str, str]:
    if not paths.database.exists():
        return {}
    query = (
        "SELECT id, title FROM conversations WHERE head NOT NULL AND instr(id, ?) = 1 ORDER BY updated DESC"
    )
    with closing(connect_read_only(paths.database)) as database:
        return dict(map(tuple, database.execute(query, [typed]).fetchmany(_RECENT_CONVERSATIONS)))


def files(_context: click.Context, _parameter: click.Parameter, typed: str) -> list[CompletionItem]:
    return [CompletionItem(typed, type="file")]
