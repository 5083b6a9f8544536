"""The tools that change files."""

import json
import stat
from collections.abc import Callable
from typing import ClassVar

from pydantic import Field

from tether_tui.core import limits
from tether_tui.core.messages import FileChange
from tether_tui.core.text import counted, encodable
from tether_tui.sources.decoding import decode_text
from tether_tui.sources.formats import Format, format_of
from tether_tui.sources.readers import format_as_source
from tether_tui.tools import files
from tether_tui.tools.builtin import Builtin, ToolContext
from tether_tui.tools.changes import for_log
from tether_tui.tools.diff import diff, matching_lines, uses_crlf
from tether_tui.tools.secrets import Secrets
from tether_tui.tools.tool import FileEdit, Output, Plan, StaleError, ToolError

_HIDDEN = "A secret in this file was hidden from you. Use edit_file on the text around it."
_NOTEBOOK = "A notebook is JSON, and read_file shows only its text. search_files shows its lines as they are."


class WriteFile(Builtin):
    """Create a file in the working directory, or replace all of one. It keeps its encoding and line ends."""

    name: ClassVar = "write_file"
    path: str
    content: str

    def plan(self, context: ToolContext) -> Plan:
        return _plan_change(context, self.path, self._written)

    def _written(self, text: str | None) -> str:
        if text is None:
            return self.content
        content = self.content.removeprefix("\ufeff")
        return content if "\r" in content else _with_line_ends_of(text, content)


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
        if "\r" in old + new or "\n" not in old + new:
            return self._replaced(text, old, new, secrets)
        if ending := _only_line_end(text):  # read_file shows every line end as LF
            return self._replaced(text, old.replace("\n", ending), new.replace("\n", ending), secrets)
        return _with_line_ends_of(text, self._replaced(text.replace("\r\n", "\n"), old, new, secrets))

    def _replaced(self, text: str, old: str, new: str, secrets: Secrets) -> str:
        count = text.count(old)
        if count == 0 and old in secrets.redact(text):
            raise ToolError(_HIDDEN)
        if count == 0 and format_of(b"", self.path) is Format.NOTEBOOK:
            raise ToolError(f"old_text is not in {self.path}. {_NOTEBOOK}")
        if count == 0 or (count > 1 and not self.replace_all):
            times = counted(count, "time")
            raise ToolError(f"old_text occurs {times} in {self.path}. It must occur exactly once.")
        if len(text) + count * (len(new) - len(old)) > limits.TOOL_FILE_BYTES:
            raise ToolError(limits.too_large("The edited file", limits.TOOL_FILE_BYTES))
        return text.replace(old, new)


def _plan_change(context: ToolContext, path: str, rewrite: Callable[[str | None], str]) -> Plan:
    if path.endswith("/"):
        raise ToolError(f"{path} names a folder. Writing a file makes the folders that it needs.")
    location = context.workspace.locate(path)
    before = files.contents(location.path, location.name)
    if before is not None and not location.path.stat().st_mode & stat.S_IWUSR:
        raise ToolError(f"{location.name} is read-only.")  # replacing it would get round that
    format = format_as_source(before or b"", location.name)
    if format not in (Format.TEXT, Format.NOTEBOOK):
        raise ToolError(f"{location.name} is a document or an image, and writing text would destroy it.")
    decoded = decode_text(before or b"", location.name)
    text = rewrite(None if before is None else decoded.text)
    if format is Format.NOTEBOOK and _is_json(decoded.text) and not _is_json(text):
        raise ToolError(f"This would leave {location.name} unreadable. {_NOTEBOOK}")
    if context.secrets.would_overwrite(decoded.text, text):
        raise ToolError(_HIDDEN)
    edit = FileEdit(location.path, before, decoded.encode(text), files.missing_folder(location.path))
    change = FileChange(encodable(location.name), *diff(decoded.text, text, context.abandoned))

    def write() -> Output:
        context.workspace.confirm(location)
        if files.contents(location.path, location.name) != before:
            raise StaleError
        if edit.after == before:
            return Output(f"{location.name} already held this.", summary="no change")
        try:
            files.put(location.path, edit.after)
        except OSError as error:
            files.tidy_up(location.path, edit.new_folder)
            raise ToolError(f"Cannot write {location.name}: {error.strerror}.") from None
        shown = for_log(change, is_sensitive=location.is_sensitive)
        verb = "Created" if before is None else "Changed"
        return Output(f"{verb} {location.name}.", changes=(shown,))

    return Plan(
        title=f"{'Create' if before is None else 'Change'} {location.name}",
        run=lambda _: files.finish_if_begun(write),
        preview=change.diff or "No change.",
        form="diff",
        path=change.path,
        is_sensitive=location.is_sensitive,
        edit=None if edit.after == before else edit,
    )


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except ValueError, RecursionError:
        return False
    return True


def _only_line_end(text: str) -> str | None:
    """None if the text has more than one kind."""
    if uses_crlf(text):
        return "\r\n"
    if "\r\n" in text:
        return None
    return "\r" if "\r" in text and "\n" not in text else "\n"


def _with_line_ends_of(before: str, after: str) -> str:
    """A model sees and writes LF. Lines that stay keep their ends, and new ones get the file's usual end."""
    if ending := _only_line_end(before):
        return after.replace("\n", ending)
    old, (*new, rest) = before.split("\n")[:-1], after.split("\n")
    usual = "\r" if 2 * before.count("\r\n") > len(old) else ""
    kept = {j: old[i] for i, j in matching_lines([line.removesuffix("\r") for line in old], new)}
    return "\n".join([*(kept.get(j, line + usual) for j, line in enumerate(new)), rest])
