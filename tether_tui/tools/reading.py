"""The tools that look at files."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress
from fnmatch import fnmatch
from itertools import islice, takewhile
from pathlib import Path
from typing import ClassVar

import regex
from pydantic import Field

from tether_tui.core import limits
from tether_tui.core.text import counted
from tether_tui.sources.walk import walk
from tether_tui.tools.builtin import Builtin, ToolContext, on_a_thread
from tether_tui.tools.tool import Plan, ToolError
from tether_tui.tools.workspace import Location, Workspace

_SEARCH_SECONDS_PER_FILE = 5


def contents(path: Path, name: str) -> bytes:
    if not path.is_file():
        raise ToolError(f"{name} is not a file." if path.exists() else f"There is no file {name}.")
    if path.stat().st_size > limits.TOOL_FILE_BYTES:
        raise ToolError(limits.too_large(name, limits.TOOL_FILE_BYTES))
    if b"\0" in (data := path.read_bytes()):
        raise ToolError(f"{name} is not a UTF-8 text file.")
    return data


def _text(path: Path, name: str) -> str:
    return contents(path, name).decode("utf-8-sig", "replace").replace("\r\n", "\n")


def _as_many_as_fit(lines: Iterable[str], advice: str) -> str:
    kept: list[str] = []
    room = limits.TOOL_OUTPUT_CHARACTERS
    for line in lines:
        if len(line) > room:
            kept = kept or [line[:room] + "\n"]
            return f"{''.join(kept)}[Cut after {len(kept):,} lines. {advice}]"
        kept.append(line)
        room -= len(line)
    return "".join(kept)


def _ordinary_paths(
    workspace: Workspace, location: Location, abandoned: threading.Event, depth: int | None
) -> Iterator[str]:
    workspace.confirm(location)
    if not location.path.exists():
        raise ToolError(f"There is no {location.name}.")
    if not location.path.is_dir():
        return iter([location.name])
    names = takewhile(lambda _: not abandoned.is_set(), walk(workspace.root, location.path, depth))
    return (name for name in names if not workspace.is_sensitive(name))


class ReadFile(Builtin):
    """Read a text file in the working directory."""

    name: ClassVar = "read_file"
    is_read_only: ClassVar = True
    path: str
    offset: int = Field(1, ge=1, description="The first line to read")
    limit: int = Field(2000, ge=1, description="How many lines to read")

    def plan(self, context: ToolContext) -> Plan:
        location = context.workspace.locate(self.path)

        def read(_: threading.Event) -> str:
            context.workspace.confirm(location)
            lines = regex.findall(r"[^\n]*\n|[^\n]+", _text(location.path, location.name))
            if self.offset > max(len(lines), 1):
                raise ToolError(f"{location.name} has only {counted(len(lines), 'line')}.")
            end = self.offset - 1 + self.limit
            text = _as_many_as_fit(islice(lines, self.offset - 1, end), "Use `offset` to read on.")
            if end < len(lines) and text.endswith("\n"):  # cut by `limit`, and not already by size
                text += f"[Cut after line {end:,} of {len(lines):,}. Use `offset` to read on.]"
            return text

        title = f"Read {location.name} and send it to the model"
        return Plan(title, on_a_thread(read), is_sensitive=location.is_sensitive)


class ListFiles(Builtin):
    """List the files in a folder of the working directory, leaving out what Git ignores."""

    name: ClassVar = "list_files"
    is_read_only: ClassVar = True
    path: str = "."
    depth: int = Field(2, ge=1, description="How many levels of folders to list")

    def plan(self, context: ToolContext) -> Plan:
        location = context.workspace.locate(self.path)

        def list_files(abandoned: threading.Event) -> str:
            names = _ordinary_paths(context.workspace, location, abandoned, self.depth)
            return _as_many_as_fit((f"{name}\n" for name in names), "List a smaller folder.") or "No files."

        title = f"List the files in {location.name} for the model"
        return Plan(title, on_a_thread(list_files), is_sensitive=location.is_sensitive)


class SearchFiles(Builtin):
    """Find the lines that match a regular expression, in the files of the working directory."""

    name: ClassVar = "search_files"
    is_read_only: ClassVar = True
    pattern: str
    path: str = Field(".", description="A folder or a file")
    glob: str = Field("*", description="Search only files named like this, such as *.py")

    def plan(self, context: ToolContext) -> Plan:
        location, root = context.workspace.locate(self.path), context.workspace.root
        try:
            pattern = regex.compile(self.pattern, regex.MULTILINE)
        except regex.error as error:
            raise ToolError(f"The pattern is not a valid regular expression: {error}.") from None

        def hits(abandoned: threading.Event) -> Iterator[str]:
            for name in _ordinary_paths(context.workspace, location, abandoned, None):
                if self._wants(name) and not (root / name).is_symlink():
                    yield from _hits(pattern, root / name, name)

        def search(abandoned: threading.Event) -> str:
            return _as_many_as_fit(hits(abandoned), "Narrow the search.") or "No matches."

        title = f"Search {location.name} and send the matching lines to the model"
        return Plan(title, on_a_thread(search), self.pattern, is_sensitive=location.is_sensitive)

    def _wants(self, name: str) -> bool:
        return fnmatch(name, self.glob) or fnmatch(Path(name).name, self.glob.removeprefix("**/"))


def _hits(pattern: regex.Pattern[str], path: Path, name: str) -> Iterator[str]:
    text = ""
    with suppress(ToolError, OSError):  # folders, binary files and unreadable ones have no lines to match
        text = _text(path, name)
    position, number = 0, 1
    try:
        while position < len(text):
            # Unlike `re`, this library can time out, and lets other threads run while it matches.
            match = pattern.search(text, position, concurrent=True, timeout=_SEARCH_SECONDS_PER_FILE)
            if match is None or (start := text.rfind("\n", 0, match.start()) + 1) == len(text):
                return
            number += text.count("\n", position, start)
            position = text.find("\n", match.start()) + 1 or len(text)
            yield f"{name}:{number}: {text[start : min(position, start + 300)].rstrip()}\n"
            number += 1
    except TimeoutError:
        raise ToolError(f"The pattern takes too long on {name}. Use a simpler one.") from None
