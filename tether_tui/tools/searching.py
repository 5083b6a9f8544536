"""The tool that searches files. It names whatever it could not search."""

import codecs
import os
import threading
from collections import defaultdict
from collections.abc import Iterator
from enum import Enum
from fnmatch import fnmatch
from typing import ClassVar

import regex
from pydantic import Field

from tether_tui.core import limits
from tether_tui.core.text import one_line, quantity, with_plain_newlines
from tether_tui.sources.decoding import decode_text
from tether_tui.sources.disk import read_regular_file
from tether_tui.sources.errors import SourceError
from tether_tui.sources.walk import brace_expansions
from tether_tui.tools.builtin import Builtin, ToolContext, on_a_thread
from tether_tui.tools.reading import as_many_as_fit, names_under
from tether_tui.tools.tool import Output, Plan, ToolError
from tether_tui.tools.workspace import Location

_SECONDS_PER_MATCH = 5
_SHOWN_CHARACTERS = 300  # of a matching line
_NAMES_PER_REASON = 5
_WIDE_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)


class _Skip(Enum):
    TOO_LARGE = f"larger than {quantity(limits.TOOL_FILE_BYTES, 'B')}"
    NOT_TEXT = "not plain text"
    UNREADABLE = "unreadable"
    LINK = "a link"
    SENSITIVE = "may hold secrets"


class SearchFiles(Builtin):
    """Find the lines that match a regular expression, in the files of the working directory."""

    name: ClassVar = "search_files"
    is_read_only: ClassVar = True
    pattern: str
    path: str = Field(".", description="A folder or a file")
    glob: str = Field("*", description="Search only files named like this, such as *.py")

    def plan(self, context: ToolContext) -> Plan:
        location = context.workspace.locate(self.path)
        try:
            pattern = regex.compile(self.pattern, regex.MULTILINE)
        except regex.error as error:
            raise ToolError(f"The pattern is not a valid regular expression: {error}.") from None
        search = _FileSearch(context, location, pattern, self.glob)
        title = f"Search {location.in_words} and send the matching lines to the model"
        return Plan(title, on_a_thread(search.run), self.pattern, is_sensitive=location.is_sensitive)


class _FileSearch:
    def __init__(
        self, context: ToolContext, location: Location, pattern: regex.Pattern[str], glob: str
    ) -> None:
        self._workspace = context.workspace
        self._secrets = context.secrets
        self._location = location
        self._pattern = pattern
        # `**/` may also stand for no folder at all.
        self._globs = {*brace_expansions(glob), *brace_expansions(glob.replace("**/", ""))}
        self._searched = 0
        self._skipped: dict[_Skip, list[str]] = defaultdict(list)

    def run(self, abandoned: threading.Event) -> Output:
        hits, count, is_cut = as_many_as_fit(self._hits(abandoned), "Narrow the search.")
        notes = [f"[Not searched ({why.value}): {_some_of(names)}]" for why, names in self._skipped.items()]
        if not hits:
            hits = "No matches." if self._searched else "No file was searched."
            if self._location.path.is_dir():
                notes.append("[What Git ignores is searched only if `path` names it.]")
        summary = f"{'over ' if is_cut else ''}{count or 'no'} {'match' if count == 1 else 'matches'}"
        if skipped := sum(map(len, self._skipped.values())):
            summary += f", {skipped:,} skipped"
        return Output("\n".join([hits.removesuffix("\n"), *notes]) if notes else hits, summary=summary)

    def _hits(self, abandoned: threading.Event) -> Iterator[str]:
        for name in names_under(self._workspace, self._location, abandoned):
            if name.endswith("/"):
                if not os.access(self._workspace.root / name, os.R_OK | os.X_OK):
                    self._skipped[_Skip.UNREADABLE].append(name)
            elif self._is_wanted(name):
                text = self._read(name)
                if isinstance(text, _Skip):
                    self._skipped[text].append(name)
                    continue
                self._searched += 1
                if self._find(text, 0, name):  # redacting costs more than searching
                    yield from self._matching_lines(self._secrets.redact(text), name)

    def _is_wanted(self, name: str) -> bool:
        names = (name, name.removeprefix(f"{self._location.name}/"), name.rpartition("/")[2])
        return any(fnmatch(one, glob) for glob in self._globs for one in names)

    def _read(self, name: str) -> str | _Skip:
        path = self._workspace.root / name
        if self._workspace.is_sensitive(name) and name != self._location.name:
            return _Skip.SENSITIVE
        if path.is_symlink():
            return _Skip.LINK
        try:
            if path.stat().st_size > limits.TOOL_FILE_BYTES:
                return _Skip.TOO_LARGE
            data = read_regular_file(path, name, limits.TOOL_FILE_BYTES)
        except SourceError, OSError:
            return _Skip.UNREADABLE
        if b"\0" in data and not data.startswith(_WIDE_MARKS):
            return _Skip.NOT_TEXT
        try:
            return with_plain_newlines(decode_text(data, name).text)
        except SourceError:
            return _Skip.NOT_TEXT

    def _matching_lines(self, text: str, name: str) -> Iterator[str]:
        position, number = 0, 1
        while position < len(text) and (match := self._find(text, position, name)):
            if (start := text.rfind("\n", 0, match.start()) + 1) == len(text):
                return
            number += text.count("\n", position, start)
            position = text.find("\n", match.start()) + 1 or len(text)
            yield f"{name}:{number}: {_around(text[start:position].rstrip(), match.start() - start)}\n"
            number += 1

    def _find(self, text: str, position: int, name: str) -> regex.Match[str] | None:
        try:
            # Unlike `re`, this library can time out, and lets other threads run while it matches.
            return self._pattern.search(text, position, concurrent=True, timeout=_SECONDS_PER_MATCH)
        except TimeoutError:
            raise ToolError(f"The pattern takes too long on {name}. Use a simpler one.") from None


def _around(line: str, column: int) -> str:
    """Of a long line, the part where the match is."""
    start = max(0, min(column - _SHOWN_CHARACTERS // 3, len(line) - _SHOWN_CHARACTERS))
    end = start + _SHOWN_CHARACTERS
    return f"{'…' if start else ''}{line[start:end]}{'…' if end < len(line) else ''}"


def _some_of(names: list[str]) -> str:
    more = len(names) - _NAMES_PER_REASON
    shown = ", ".join(one_line(name, 60) for name in names[:_NAMES_PER_REASON])
    return f"{shown} and {more:,} more" if more > 0 else shown
