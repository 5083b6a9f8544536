"""The tools that read a file and list a folder."""

import re
import threading
from collections.abc import Iterable, Iterator
from itertools import islice, takewhile
from typing import ClassVar, NamedTuple

from pydantic import Field

from tether_tui.core import limits
from tether_tui.core.text import counted
from tether_tui.sources.disk import read_regular_file
from tether_tui.sources.readers import text_of
from tether_tui.sources.walk import walk
from tether_tui.tools.builtin import Builtin, ToolContext, on_a_thread
from tether_tui.tools.tool import Output, Plan, ToolError
from tether_tui.tools.workspace import Location, Workspace

_LINE = re.compile(r"[^\n]*\n|[^\n]+")


class Fitted(NamedTuple):
    text: str
    lines: int
    is_cut: bool


def as_many_as_fit(lines: Iterable[str], advice: str) -> Fitted:
    """The lines must be redacted already, since the cut could split a secret."""
    kept: list[str] = []
    room = limits.TOOL_OUTPUT_CHARACTERS
    for line in lines:
        if len(line) > room:
            kept = kept or [f"{line[:room]}\n[This line has {len(line) - room:,} more characters.]\n"]
            note = f"[Cut after {counted(len(kept), 'line')}. {advice}]"
            return Fitted("".join(kept) + note, len(kept), True)
        kept.append(line)
        room -= len(line)
    return Fitted("".join(kept), len(kept), False)


def names_under(
    workspace: Workspace, location: Location, abandoned: threading.Event, depth: int | None = None
) -> Iterator[str]:
    workspace.confirm(location)
    if not location.path.exists():
        raise ToolError(f"There is no {location.name}.")
    if not location.path.is_dir():
        return iter([location.name])
    return takewhile(lambda _: not abandoned.is_set(), walk(workspace.root, location.path, depth))


class ReadFile(Builtin):
    """Read a text file in the working directory, or the text of a PDF, Office document or notebook."""

    name: ClassVar = "read_file"
    is_read_only: ClassVar = True
    path: str
    offset: int = Field(1, ge=1, description="The first line to read")
    limit: int = Field(2000, ge=1, description="How many lines to read")

    def plan(self, context: ToolContext) -> Plan:
        location = context.workspace.locate(self.path)

        def read(abandoned: threading.Event) -> Output:
            context.workspace.confirm(location)
            data = read_regular_file(location.path, location.name, limits.TOOL_FILE_BYTES)
            return self._excerpt(
                context.secrets.redact(text_of(data, location.name, abandoned)), location.name
            )

        title = f"Read {location.name} and send it to the model"
        return Plan(title, on_a_thread(read), is_sensitive=location.is_sensitive)

    def _excerpt(self, text: str, name: str) -> Output:
        total = text.count("\n") + (text[-1:] not in "\n")
        if self.offset > max(total, 1):
            raise ToolError(f"{name} has only {counted(total, 'line')}.")
        end = min(self.offset - 1 + self.limit, total)
        lines = (match[0] for match in islice(_LINE.finditer(text), self.offset - 1, end))
        excerpt, count, is_cut = as_many_as_fit(lines, "Use `offset` to read on.")
        if end < total and not is_cut:
            excerpt += f"[Cut after line {end:,} of {total:,}. Use `offset` to read on.]"
        part = f"lines {self.offset:,}–{self.offset - 1 + count:,} of {total:,}"
        return Output(excerpt, summary=counted(total, "line") if count == total else part)


class ListFiles(Builtin):
    """List the files in a folder of the working directory, leaving out what Git ignores."""

    name: ClassVar = "list_files"
    is_read_only: ClassVar = True
    path: str = "."
    depth: int = Field(2, ge=1, description="How many levels of folders to list")

    def plan(self, context: ToolContext) -> Plan:
        workspace = context.workspace
        location = workspace.locate(self.path)

        def list_files(abandoned: threading.Event) -> Output:
            names = names_under(workspace, location, abandoned, self.depth)
            lines = (
                f"{name}\n" for name in names if location.is_sensitive or not workspace.is_sensitive(name)
            )
            listing, count, is_cut = as_many_as_fit(lines, "List a smaller folder.")
            return Output(
                listing or "No files.", summary=("over " if is_cut else "") + counted(count, "item")
            )

        title = f"List the files in {location.in_words} for the model"
        return Plan(title, on_a_thread(list_files), is_sensitive=location.is_sensitive)
