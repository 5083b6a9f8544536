"""Completes `/commands` and `@files` as they are typed."""

import asyncio
import re
import time
from itertools import islice
from pathlib import Path

from tether_tui.sources.attachments import mention
from tether_tui.ui.actions import ACTIONS
from tether_tui.ui.editor import Editor
from tether_tui.ui.fuzzy import ranked
from tether_tui.ui.sheets.choices import Choice, ChoiceList

_COMMAND = re.compile(r"/[a-z-]*")
_MENTION = re.compile(r'(?<!\S)@(?:"[^"\n]*|[^\s"]*)\Z')
_MOST_FILES = 300_000
_FRESH_SECONDS = 10
_OFFERED = 50


class Completion:
    def __init__(self, editor: Editor, folder: Path) -> None:
        self.choices: ChoiceList[str] = ChoiceList([])
        self.word = ""
        self._editor = editor
        self._folder = folder
        self._files: asyncio.Future[list[str]] | None = None
        self._listed_at = 0.0
        self._searching = asyncio.Lock()

    def follow(self) -> bool:
        """Notes the word before the cursor. Returns True if `find_files` should be run for it."""
        before = self._editor.text[max(0, self._editor.cursor - 500) : self._editor.cursor]
        found = _COMMAND.fullmatch(self._editor.text[:100]) or _MENTION.search(before)
        word = found[0] if found else ""
        if word == self.word:
            return False
        is_new = word[:1] != self.word[:1]
        self.word = word
        self.dismiss()
        if word.startswith("/"):
            self.choices = ChoiceList(_commands_like(word[1:]))
        elif is_new and time.monotonic() - self._listed_at > _FRESH_SECONDS:
            self._files = None
        return word.startswith("@")

    def dismiss(self) -> None:
        self.choices = ChoiceList([])

    async def find_files(self) -> None:
        word = self.word
        async with self._searching:
            if word != self.word:
                return
            query = word[1:].lstrip('"')
            if query.startswith(("/", "~", "../", "./")):
                names = await asyncio.to_thread(self._beside, query)
            else:
                self._files = self._files or asyncio.ensure_future(asyncio.to_thread(self._list_files))
                files = await asyncio.shield(self._files)
                names = [files[index] for index in (await asyncio.to_thread(ranked, query, files))[:_OFFERED]]
        if word != self.word:
            return
        is_complete = query in names and not query.endswith("/")
        offered = [] if is_complete else [_file_choice(name) for name in names if name != query]
        self.choices = ChoiceList(offered)

    def accept(self) -> None:
        if chosen := self.choices.current:
            is_folder = chosen.label.endswith("/")
            text = chosen.value.removesuffix('"') if is_folder else f"{chosen.value} "
            stop = len(self.word) if self.word.startswith("/") else self._editor.cursor
            self._editor.replace(stop - len(self.word), stop, text)

    def _list_files(self) -> list[str]:
        from tether_tui.sources.walk import walk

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
        except (OSError, RuntimeError, ValueError):
            return []


def _commands_like(query: str) -> list[Choice[str]]:
    """Those that start with it come first."""
    commands = [action for action in ACTIONS.values() if action.usage]
    found = [commands[index] for index in ranked(query, [command.name for command in commands])]
    found.sort(key=lambda command: not command.name.startswith(query))
    return [Choice(f"/{command.name}", command.usage, command.description) for command in found]


def _file_choice(name: str) -> Choice[str]:
    return Choice(mention(name), name, "folder" if name.endswith("/") else "")


def _can_be_typed(name: str) -> bool:
    return name.isprintable() and '"' not in name
