"""The table of actions."""

import inspect
from collections.abc import Callable, Mapping
from typing import Literal

from msgspec import Struct
from textual.actions import SkipAction

from tether_tui.core.slash import ALIASES
from tether_tui.ui.chat import ChatScreen
from tether_tui.ui.keymap import DefaultKeys, Keymap, Scope
from tether_tui.ui.widgets.choices import Choice

Group = Literal[
    "Chatting", "Conversations", "Comparing", "Models and tools",
    "Reading", "Browsing", "Writing", "Inspector", "General",
]  # fmt: skip


class Action(Struct, frozen=True):
    name: str
    group: Group
    description: str
    handler: Callable[..., object]  # takes the screen, and the argument if it has one; it may be async
    keys: DefaultKeys
    command: str = ""  # what is typed after a slash to run it, if it can be typed
    argument: str | None = None  # what may follow the command, as the help names it

    @property
    def usage(self) -> str:
        argument = "" if self.argument is None else f" [{self.argument}]"
        return f"/{self.command}{argument}" if self.command else ""


ACTIONS: dict[str, Action] = {}  # by the name that the config binds keys to
COMMANDS: dict[str, Action] = {}  # by what is typed after the slash


def action[Handler: Callable[..., object]](
    group: Group,
    description: str,
    *keys: str,
    spare: tuple[str, ...] = (),
    scope: Scope = Scope.CHAT,
    name: str = "",
    command: bool | str = False,
    argument: str | None = None,
) -> Callable[[Handler], Handler]:
    """Adds a function to the table, under its own name unless given another.

    `command` or `argument` makes it a slash command too, of that name unless `command` gives another.
    A key that no release has had goes in `spare`, so that a config which binds it still loads.
    """

    def register(handler: Handler) -> Handler:
        key = name or handler.__name__
        typed = command if isinstance(command, str) else key if command or argument is not None else ""
        ACTIONS[key] = Action(
            key, group, description, handler, DefaultKeys(scope, keys, spare), typed, argument
        )
        if typed:
            COMMANDS[typed] = ACTIONS[key]
        return handler

    return register


def perform(chat: ChatScreen, name: str, argument: str = "") -> None:
    """A failure is shown, and never ends the app."""
    found = ACTIONS[name]
    try:
        result = found.handler(chat) if found.argument is None else found.handler(chat, argument)
    except SkipAction:  # Textual then offers the key to the next binding
        raise
    except Exception as error:
        chat.report(error)
    else:
        if inspect.iscoroutine(result):
            chat.start_action(result)


def keymap_with(rebound: Mapping[str, str | tuple[str, ...]]) -> Keymap:
    return Keymap({name: one.keys for name, one in ACTIONS.items()}, rebound)


def command_choices() -> list[Choice[str]]:
    own = [Choice(f"/{typed} ", one.usage, one.description) for typed, one in COMMANDS.items()]
    aliases = ((alias, name) for alias, name in ALIASES.items() if alias not in COMMANDS and alias.isalpha())
    return own + [Choice(f"/{alias} ", f"/{alias}", f"The same as /{name}") for alias, name in aliases]
