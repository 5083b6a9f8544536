"""The palette, the help, themes, and leaving."""

from collections.abc import Iterator
from functools import partial
from typing import get_args

from tether_tui.render.rows import Row, wrap
from tether_tui.ui.actions.table import ACTIONS, App, Group, action
from tether_tui.ui.sheets.choices import Choice
from tether_tui.ui.sheets.picker import Picker
from tether_tui.ui.sheets.sheet import Page

_KEY_COLUMN = 30


@action("General", "The command palette", "ctrl+p")
async def palette(app: App) -> None:
    offered = [
        one
        for group in get_args(Group)
        for one in ACTIONS.values()
        if one.group == group and (one.usage or group == "Inspector")
    ]
    keys_of = app.preferences.keymap.keys_of
    choices = [Choice(one.name, one.name, one.description, "".join(keys_of(one.name)[:1])) for one in offered]
    if chosen := await app.ask(Picker("Commands", choices)):
        app.perform(chosen.value)


@action("General", "Every key and command", "f1", usage="/help")
async def show_help(app: App) -> None:
    await app.ask(Page("Help", partial(_help_rows, app)))


def _help_rows(app: App, width: int) -> Iterator[Row]:
    keymap, column = app.preferences.keymap, min(_KEY_COLUMN, width // 2)
    for number, group in enumerate(get_args(Group)):
        way_in = (
            f"  after {' or '.join(keymap.keys_of('browse')) or '/browse'}" if group == "Browsing" else ""
        )
        yield from [*[Row()] * bool(number), Row(((group, "heading"), (way_in, "muted")))]
        for one in (one for one in ACTIONS.values() if one.group == group):
            how = ", ".join(filter(None, [*keymap.keys_of(one.name)[:2], one.usage]))[: column - 1]
            for line, row in enumerate(wrap([(one.description, "")], width - column)):
                yield Row(((("" if line else how).ljust(column), "code"), *row.spans))


@action("General", "Choose a colour theme", usage="/theme [name]")
async def theme(app: App, name: str) -> None:
    themes, before = app.preferences.themes, app.theme_name
    if (name := name.lower()) not in themes:
        choices = [Choice(key, key, one.description) for key, one in themes.items()]
        chosen = await app.ask(
            Picker("Themes", choices, current=before, text=name, on_highlight=app.use_theme)
        )
        if chosen is None:
            return app.use_theme(before)
        name = chosen.value
    app.use_theme(name)
    return app.preferences.memory.remember("theme", name)


@action("General", "Suspend, until `fg`", "ctrl+z")
def suspend(app: App) -> None:
    app.action_suspend_process()


@action("General", "Quit", "ctrl+q", usage="/quit")
def leave(app: App) -> None:
    app.leave()
