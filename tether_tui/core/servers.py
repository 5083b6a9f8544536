"""What a viewer knows of MCP servers."""

import re

from msgspec import Struct

# A server's name and then a URI, which always has a scheme. So `notes.md:10` is not one.
_RESOURCE = re.compile(r"[^:/]+:[a-z][a-z0-9+.-]*:.+", re.IGNORECASE)


class ServerPrompt(Struct, frozen=True):
    command: str  # what follows the slash, such as "notes:summary"
    arguments: tuple[str, ...] = ()
    description: str = ""


class ServerResource(Struct, frozen=True):
    mention: str  # what follows the @, such as "notes:note://today"
    title: str = ""
    is_template: bool = False  # it has {parts} to fill in


class ServerStatus(Struct, frozen=True):
    name: str
    problem: str = ""  # why it is not ready
    prompts: tuple[ServerPrompt, ...] = ()
    resources: tuple[ServerResource, ...] = ()


def command_word(name: str) -> str:
    """A server's or a prompt's name, as it is typed in a command."""
    return re.sub(r"[^\w-]+", "-", name).strip("-").lower()


def may_be_resource(mention: str) -> bool:
    return _RESOURCE.fullmatch(mention) is not None
