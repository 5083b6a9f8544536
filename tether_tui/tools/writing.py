"""The tools that change files."""

import stat
from collections.abc import Callable
from typing import ClassVar

from pydantic import Field

from tether_tui.core import limits
from tether_tui.core.messages import FileChange
from tether_tui.core.text import counted, encodable
from tether_tui.sources.decoding import decode_text
from tether_tui.tools import files
from tether_tui.tools.builtin import Builtin, ToolContext
from tether_tui.tools.changes import for_log
from tether_tui.tools.diff import diff, matching_lines, uses_crlf
from tether_tui.tools.secrets import Secrets
from tether_tui.tools.tool import FileEdit, Output, Plan, StaleError, ToolError

_HIDDEN = "A secret in this file was hidden from you. Use edit_file on the text around it."


class WriteFile(Builtin):
    """Create a file in the working directory, or replace all of one. It keeps its encoding and line ends."""

    name: ClassVar = "write_file"
    path: str
    content: str

    def plan(self, context: ToolContext) -> Plan:
        return _plan_change(context, self.path, self._written)

    def _written(self, text: str | None) -> str:
        return self.content if text is None else _with_line_ends_of(text, self.content.removeprefix("\ufeff"))


class EditFile(Builtin):
    """Replace an exact piece of text in a file of the working directory."""

    name: ClassVar = "edit_file"
    path: str
    old_text: str = Field(min_length=1, description="Must occur exactly once, unless replace_all is set")
    new_text: str
    replace_all: bool = False

    def plan(self, context: ToolContext) -> Plan:
        return _plan_change(context, self.path, lambda text: self._edited(text, context.secrets))

    def _edited(self, text: str | None, secrets: Secrets) -> str:
        if text is None:
            raise ToolError(f"There is no file {self.path}.")
        old, new = self.old_text, self.new_text
        if "\r" not in old + new:  # read_file shows every line end as LF
            ending = _only_line_end(text) or ("\n" if old in text else "\r\n")
            old, new = old.replace("\n", ending), new.replace("\n", ending)
        count = text.count(old)
        if count == 0 and old in secrets.redact(text):
            raise ToolError(_HIDDEN)
        if count == 0 or (count > 1 and not self.replace_all):
            times = counted(count, "time")
            raise ToolError(f"old_text occurs {times} in {self.path}. It must occur exactly once.")
        if len(text) + count * (len(new) - len(old)) > limits.TOOL_FILE_BYTES:
            raise ToolError(limits.too_large("The edited file", limits.TOOL_FILE_BYTES))
        return text.replace(old, new)


def _plan_change(context: ToolContext, path: str, rewrite: Callable[[str | None], str]) -> Plan:
    location = context.workspace.locate(path)
    before = files.contents(location.path, location.name)
    if before is not None and not location.path.stat().st_mode & stat.S_IWUSR:
        raise ToolError(f"{location.name} is read-only.")  # replacing it would get round that
    decoded = decode_text(before or b"", location.name)
    text = rewrite(None if before is None else decoded.text)
    if context.secrets.would_overwrite(decoded.text, text):
        raise ToolError(_HIDDEN)
    edit = FileEdit(location.path, before, decoded.encode(text))
    change = FileChange(encodable(location.name), *diff(decoded.text, text, context.abandoned))

    def write() -> Output:
        context.workspace.confirm(location)
        if files.contents(location.path, location.name) != before:
            raise StaleError
        if edit.after == before:
            return Output(f"{location.name} already held this.", summary="no change")
        files.put(location.path, edit.after)
        shown = for_log(change, is_sensitive=location.is_sensitive)
        verb = "Created" if before is None else "Changed"
        return Output(f"{verb} {location.name}.", changes=(shown,), edits=(edit,))

    return Plan(
        title=f"{'Create' if before is None else 'Change'} {location.name}",
        run=lambda _: files.finish_if_begun(write),
        preview=change.diff or "No change.",
        form="diff",
        path=change.path,
        is_sensitive=location.is_sensitive,
    )


def _only_line_end(text: str) -> str | None:
    """None if the text has more than one kind."""
    if uses_crlf(text):
        return "\r\n"
    if "\r\n" in text:
        return None
    return "\r" if "\r" in text and "\n" not in text else "\n"


def _with_line_ends_of(before: str, after: str) -> str:
    """A model sees and writes LF. Lines that stay keep their ends, and new ones get the file's usual end."""
    if "\r" in after:
        return after
    if ending := _only_line_end(before):
        return after.replace("\n", ending)
    old, (*new, rest) = before.split("\n")[:-1], after.split("\n")
    usual = "\r" if 2 * before.count("\r\n") > len(old) else ""
    kept = {j: old[i] for i, j in matching_lines([line.removesuffix("\r") for line in old], new)}
    return "\n".join([*(kept.get(j, line + usual) for j, line in enumerate(new)), rest])
