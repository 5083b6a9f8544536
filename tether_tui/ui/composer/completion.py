"""What a half-typed `/command`, `@file` or `@resource` could become."""

import asyncio
import re
import time
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from tether_tui.core.servers import ServerStatus
from tether_tui.core.text import one_line
from tether_tui.core.threads import stoppable
from tether_tui.sources.mentions import mention
from tether_tui.ui.fuzzy import ranked
from tether_tui.ui.widgets.choices import Choice
lazy from tether_tui.sources.walk import walk

COMMAND = re.compile(r"/[a-z][\w-]*(?::[\w-]*)?|/")
MENTION = re.compile(r'(?<!\S)@(?:"[^"\n]*|[^\s"]*)\Z')

_GLOB_OR_RANGE = re.compile(r"\*|:\d")
_MOST_FILES = 300_000
_FRESH_SECONDS = 10
_OFFERED = 50


def commands_like(word: str, commands: Sequence[Choice[str]]) -> list[Choice[str]]:
    """A choice's value is the text that it completes to. An exact name comes first, then prefixes."""
    found = [commands[index] for index in ranked(word[1:], [command.value[1:] for command in commands])]
    return sorted(
        found, key=lambda command: (command.value != f"{word} ", not command.value.startswith(word))
    )


def prompt_choices(servers: Sequence[ServerStatus]) -> list[Choice[str]]:
    return [
        Choice(
            f"/{prompt.command} ",
            one_line(" ".join([f"/{prompt.command}", *(f"[{name}]" for name in prompt.arguments)])),
            one_line(prompt.description),
        )
        for server in servers
        for prompt in server.prompts
    ]


def resources_like(word: str, servers: Sequence[ServerStatus]) -> list[Choice[str]]:
    """Of the servers whose names start as the word does. A template completes as far as its first blank."""
    query = word[1:].lstrip('"')
    named = (server for server in servers if server.name.lower().startswith(query.lower().partition(":")[0]))
    resources = [one for server in named for one in server.resources if _can_be_typed(one.mention)]
    if query in (one.mention for one in resources):
        return []
    choices = []
    for index in ranked(query, [f"{one.mention} {one.title}" for one in resources])[:_OFFERED]:
        name, title = resources[index].mention, one_line(resources[index].title)
        if not resources[index].is_template:
            choices.append(Choice(f"{mention(name)} ", name, title))
        elif not query.startswith(start := name.partition("{")[0]):
            choices.append(Choice(f"@{start}", name, title))
    return choices


class FileIndex:
    """The working directory's files, listed on a thread when they are first wanted."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._files: asyncio.Future[list[str]] | None = None
        self._listed_at = 0.0

    def forget_if_old(self) -> None:
        if self._files and self._files.done() and time.monotonic() - self._listed_at > _FRESH_SECONDS:
            self._files = None

    async def files_like(self, word: str) -> list[Choice[str]]:
        query = word[1:].lstrip('"')
        if _GLOB_OR_RANGE.search(query):  # Enter must send it, not swap it for some file that looks alike.
            return []
        if query.startswith(("/", "~", "../", "./")):
            names = await stoppable(lambda _: self._beside(query))
        else:
            self._files = self._files or asyncio.ensure_future(stoppable(lambda _: self._list_files()))
            files = await asyncio.shield(self._files)
            names = [files[index] for index in (await stoppable(lambda _: ranked(query, files)))[:_OFFERED]]
        choices = [_file_choice(name) for name in names if name != query]
        if query.endswith("/") and any(name.startswith(query) for name in names):
            return [Choice(f"{mention(query)} ", query, "the whole folder"), *choices]
        return [] if query in names else choices

    def _list_files(self) -> list[str]:
        files = sorted(filter(_can_be_typed, islice(walk(self._folder), _MOST_FILES)), key=len)
        self._listed_at = time.monotonic()
        return files

    def _beside(self, query: str) -> list[str]:
        folder, slash, start = query.rpartition("/")
        try:
            entries = sorted((self._folder / Path(folder + slash).expanduser()).iterdir())
            names = (
                folder + slash + entry.name + ("/" if entry.is_dir() else "")
                for entry in entries
                if entry.name.startswith(start)
            )
            return list(islice(filter(_can_be_typed, names), _OFFERED))
        except OSError, RuntimeError, ValueError:
            return []


def _file_choice(name: str) -> Choice[str]:
    """A folder's name is left open, so that typing can go on inside it."""
    if name.endswith("/"):
        return Choice(mention(name).removesuffix('"'), name, "folder")
    return Choice(f"{mention(name)} ", name)


def _can_be_typed(name: str) -> bool:
    return name.isprintable() and '"' not in name
