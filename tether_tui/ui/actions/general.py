"""The palette, the help, themes, and leaving."""

from collections.abc import Iterator
from functools import partial
from typing import get_args

from tether_tui.core.slash import with_aliases
from tether_tui.render.rows import BLANK, Row, wrap
from tether_tui.state.summary import summary_of
from tether_tui.ui.actions.table import ACTIONS, Action, Group, action, perform
from tether_tui.ui.chat import ChatScreen
from tether_tui.ui.keymap import Scope
from tether_tui.ui.widgets.choices import Choice
lazy from tether_tui.ui.screens.page import Page
lazy from tether_tui.ui.screens.picker import Picker

_KEY_COLUMN = 30


def _actions_in(group: Group) -> list[Action]:
    return [one for one in ACTIONS.values() if one.group == group]


@action("General", "The command palette", "ctrl+p")
async def palette(chat: ChatScreen) -> None:
    choices = [
        Choice(one.name, one.command or one.name, one.description, aside=chat.keymap.key_of(one.name))
        for group in get_args(Group)
        for one in _actions_in(group)
        if one.command or group == "Inspector"
    ]
    if chosen := await chat.ask(Picker("Commands", choices)):
        perform(chat, chosen.value)


@action("General", "Every key and command", "f1", name="help", command=True)
async def show_help(chat: ChatScreen) -> None:
    await chat.ask(Page("Help", partial(_help_rows, chat)))


def _help_rows(chat: ChatScreen, width: int) -> Iterator[Row]:
    keymap, column = chat.keymap, min(_KEY_COLUMN, width // 2)
    browse_keys = " or ".join(keymap.keys_of("browse")) or "/browse"
    for number, group in enumerate(get_args(Group)):
        if number:
            yield BLANK
        yield Row(((group, "heading"), (f"  after {browse_keys}" if group == "Browsing" else "", "muted")))
        for one in _actions_in(group):
            how = ", ".join(filter(None, [*keymap.keys_of(one.name)[:2], one.usage]))[: column - 1]
            yield from _labelled(how, with_aliases(one.command, one.description), column, width)


def _labelled(label: str, text: str, column: int, width: int) -> Iterator[Row]:
    for line, row in enumerate(wrap([(text, "")], width - column)):
        yield Row(((("" if line else label).ljust(column), "code"), *row.spans))


@action("General", "Show the model, its settings, the context in use and the cost", command=True)
async def status(chat: ChatScreen) -> None:
    facts = summary_of(chat.state)

    def rows(width: int) -> Iterator[Row]:
        column = min(max(map(len, facts)) + 2, width // 2)
        for label, fact in facts.items():
            yield from _labelled(label, fact, column, width)

    await chat.ask(Page("Status", rows))


@action("General", "Choose a colour theme", argument="name")
async def theme(chat: ChatScreen, name: str) -> None:
    def use(name: str) -> None:
        chat.app.theme = name

    themes, before = chat.preferences.themes, chat.app.theme
    if (name := name.lower()) not in themes:
        choices = [Choice(key, key, one.description) for key, one in themes.items()]
        picker = Picker("Themes", choices, current=before, text=name, on_highlight=use)
        if (chosen := await chat.ask(picker)) is None:
            use(before)
            return
        name = chosen.value
    use(name)
    chat.preferences.memory.remember("theme", name)


@action("General", "Suspend, until `fg`", "ctrl+z", scope=Scope.ANYWHERE)
def suspend(chat: ChatScreen) -> None:
    chat.app.action_suspend_process()


@action("General", "Quit", "ctrl+q", scope=Scope.ANYWHERE, name="quit", command=True)
def leave(chat: ChatScreen) -> None:
    chat.leave()
