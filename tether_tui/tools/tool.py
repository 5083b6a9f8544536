"""What a tool is. It first says what it would do, and only does it once that has been allowed."""

from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Literal

from msgspec import Struct

from tether_tui.core.messages import Attachment, Citation, FileChange
from tether_tui.core.request import ToolSpec

# Takes the end of the output so far.
Progress = Callable[[str], None]
# A program and its arguments, with the shell's quoting removed.
Words = tuple[str, ...]


class ToolError(Exception):
    """Goes back to the model as an error result."""


class StaleError(Exception):
    """What was approved is no longer what would happen."""


class FileEdit(Struct, frozen=True):
    """A file's contents before and after a call. None means that there was no such file."""

    path: Path
    before: bytes | None
    after: bytes | None
    new_folder: Path | None = None  # the outermost of those that were made for it


class Output(Struct, frozen=True):
    text: str
    is_error: bool = False
    data: str | None = None  # JSON
    summary: str = ""  # a few words for the transcript, such as "12 matches"
    citations: tuple[Citation, ...] = ()
    changes: tuple[FileChange, ...] = ()  # shown in the transcript
    attachments: tuple[Attachment, ...] = ()  # images


class Plan(Struct, frozen=True):
    """What a call would do. If running it leads to something that needs a yes of its own, it gives a plan."""

    title: str
    run: Callable[[Progress], Awaitable[Output | Plan]]
    preview: str = ""
    form: Literal["command", "diff", "text"] = "text"
    path: str = ""  # of the file that a diff is of
    scope: str = ""  # narrows a grant to calls with this same value, such as a command or a site
    covers: str = ""  # that grant in words; by default, the tool's name
    commands: tuple[Words, ...] = ()  # each one in a command line, if prefixes may allow the line
    is_sensitive: bool = False  # no standing permission covers it
    needs_exact_rule: bool = False  # only a permission that names exactly this scope covers it
    edit: FileEdit | None = None  # what it will make of a file, which is kept for /undo


class Tool(Struct, frozen=True):
    spec: ToolSpec
    prepare: Callable[[str], Awaitable[Plan]]  # takes the arguments as JSON
    is_read_only: bool = False
    server: str = ""  # the MCP server that it belongs to
