"""The palette, the help, themes, and leaving."""

from collections.abc import Iterator
from functools import partial
from typing import get_args

from tether_tui.render.rows import BLANK, Row, wrap
from tether_tui.ui.actions.table import ACTIONS, Action, App, Group, action
from tether_tui.ui.sheets.choices import Choice
from tether_tui.ui.sheets.picker import Picker
from tether_tui.ui.sheets.sheet import Page

_KEY_COLUMN = 30


def _actions_in(group: Group) -> list[Action]:
    return [one for one in ACTIONS.values() if one.group == group]


@action("General", "The command palette", "ctrl+p")
async def palette(app: App) -> None:
    choices = [
        Choice(one.name, one.name, one.description, aside=app.preferences.keymap.key_of(one.name))
        for group in get_args(Group)
        for one in _actions_in(group)
        if one.usage or group == "Inspector"
    ]
    if chosen := await app.ask(Picker("Commands", choices)):
        app.perform(chosen.value)


@action("General", "Every key and command", "f1", usage="/help")
async def show_help(app: App) -> None:
    await app.ask(Page("Help", partial(_help_rows, app)))


def _help_rows(app: App, width: int) -> Iterator[Row]:
    keymap, column = app.preferences.keymap, min(_KEY_COLUMN, width // 2)
    browse_keys = " or ".join(keymap.keys_of("browse")) or "/browse"
    for number, group in enumerate(get_args(Group)):
        if number:
            yield BLANK
        yield Row(((group, "heading"), (f"  after {browse_keys}" if group == "Browsing" else "", "muted")))
        for one in _actions_in(group):
            how = ", ".join(filter(None, [*keymap.keys_of(one.name)[:2], one.usage]))[: column - 1]
            for line, row in enumerate(wrap([(one.description, "")], width - column)):
                yield Row(((("" if line else how).ljust(column), "code"), *row.spans))


@action("General", "Choose a colour theme", usage="/theme [name]")
async def theme(app: App, name: str) -> None:
    themes, before = app.preferences.themes, app.theme_name
    if (name := name.lower()) not in themes:
        choices = [Choice(key, key, one.description) for key, one in themes.items()]
        picker = Picker("Themes", choices, current=before, text=name, on_highlight=app.use_theme)
        if (chosen := await app.ask(picker)) is None:
            app.use_theme(before)
            return
        name = chosen.value
    app.use_theme(name)
    app.preferences.memory.remember("theme", name)


@action("General", "Suspend, until `fg`", "ctrl+z")
def suspend(app: App) -> None:
    app.action_suspend_process()


@action("General", "Quit", "ctrl+q", usage="/quit")
def leave(app: App) -> None:
    app.leave()
