"""The tools that change files."""

import difflib
import shutil
import stat
import threading
from collections.abc import Callable
from typing import ClassVar

from pydantic import Field

from tether_tui.core.messages import new_id
from tether_tui.core.text import counted
from tether_tui.tools.builtin import Builtin, ToolContext, on_a_thread
from tether_tui.tools.reading import contents
from tether_tui.tools.tool import Plan, StaleError, ToolError
from tether_tui.tools.workspace import Location, Workspace


class WriteFile(Builtin):
    """Create a file in the working directory, or replace all of one."""

    name: ClassVar = "write_file"
    path: str
    content: str

    def plan(self, context: ToolContext) -> Plan:
        return _change(context.workspace, self.path, lambda _: self.content)


class EditFile(Builtin):
    """Replace an exact piece of text in a file of the working directory."""

    name: ClassVar = "edit_file"
    path: str
    old_text: str = Field(min_length=1, description="Must occur exactly once, unless replace_all is set")
    new_text: str
    replace_all: bool = False

    def plan(self, context: ToolContext) -> Plan:
        return _change(context.workspace, self.path, self._edited)

    def _edited(self, text: str | None) -> str:
        if text is None:
            raise ToolError(f"There is no file {self.path}.")
        old, new = self.old_text, self.new_text
        if "\r" not in old + new and "\r\n" in text and (_uses_crlf(text) or old not in text):
            old, new = old.replace("\n", "\r\n"), new.replace("\n", "\r\n")  # read_file shows LF
        count = text.count(old)
        if count == 0 or (count > 1 and not self.replace_all):
            times = counted(count, "time")
            raise ToolError(f"old_text occurs {times} in {self.path}. It must occur exactly once.")
        return text.replace(old, new)


def _change(workspace: Workspace, path: str, rewrite: Callable[[str | None], str]) -> Plan:
    location = workspace.locate(path)
    before = _current(location)
    if before is not None and not location.path.stat().st_mode & stat.S_IWUSR:
        raise ToolError(f"{location.name} is read-only.")  # replacing it would get round that
    after = rewrite(before)

    def write(_: threading.Event) -> str:
        workspace.confirm(location)
        if _current(location) != before:
            raise StaleError
        _replace(location, after.encode())
        return f"{'Created' if before is None else 'Changed'} {location.name}."

    return Plan(
        title=f"{'Create' if before is None else 'Change'} {location.name}",
        run=on_a_thread(write),
        preview=_diff(before or "", after),
        form="diff",
        is_sensitive=location.is_sensitive,
    )


def _current(location: Location) -> str | None:
    try:
        return contents(location.path, location.name).decode() if location.path.exists() else None
    except UnicodeDecodeError:
        raise ToolError(f"{location.name} is not a UTF-8 text file.") from None


def _replace(location: Location, data: bytes) -> None:
    """In one step, so that a full disk cannot leave half a file."""
    location.path.parent.mkdir(parents=True, exist_ok=True)
    draft = location.path.with_name(f".tether-{new_id()}")
    try:
        draft.touch()
        if location.path.exists():
            shutil.copymode(location.path, draft)
        draft.write_bytes(data)
        draft.replace(location.path)
    finally:
        draft.unlink(missing_ok=True)


def _uses_crlf(text: str) -> bool:
    return text.count("\r\n") == text.count("\n") > 0


def _diff(before: str, after: str) -> str:
    ending = "\r\n" if _uses_crlf(before) and _uses_crlf(after) else "\n"

    def lines(text: str) -> list[str]:
        *whole, rest = text.split(ending)
        return [*whole, f"{rest}\n\\ No newline at end of file"] if rest else whole

    return "\n".join(list(difflib.unified_diff(lines(before), lines(after), lineterm=""))[2:]) or "No change."
