"""The table of actions."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, TypeVar

if TYPE_CHECKING:
    from tether_tui.ui.app import TetherApp as App
else:
    App = object  # only ever an annotation; importing it would be circular

Group = Literal[
    "Chatting", "Conversations", "Models and tools", "Reading", "Browsing", "Writing", "Inspector", "General"
]
Handler = TypeVar("Handler", bound=Callable[..., object])


@dataclass(frozen=True)
class Action:
    name: str
    group: Group
    description: str
    handler: Callable[..., object]
    keys: tuple[str, ...] = ()
    usage: str = ""  # as a slash command; empty if it is not one
    edits: bool = False  # it changes or moves in a text field, so it works in a sheet too

    @property
    def is_for_browsing(self) -> bool:
        return self.group == "Browsing"

    def run(self, app: App, argument: str) -> object:
        return self.handler(app, argument) if " " in self.usage else self.handler(app)


ACTIONS: dict[str, Action] = {}


def action(group: Group, description: str, *keys: str, usage: str = "") -> Callable[[Handler], Handler]:
    """Adds a function to the table. It is given an argument if its `usage` shows one."""

    def register(handler: Handler) -> Handler:
        name = usage[1:].partition(" ")[0] or handler.__name__
        ACTIONS[name] = Action(name, group, description, handler, keys, usage)
        return handler

    return register


__all__ = ["ACTIONS", "Action", "App", "Group", "action"]
