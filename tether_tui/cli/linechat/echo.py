"""Shows a line that is being edited on a terminal that knows no escape sequences."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import takewhile
from operator import eq

from prompt_toolkit import PromptSession
from prompt_toolkit.buffer import Buffer
from prompt_toolkit.utils import get_cwidth

from tether_tui.cli.writer import Writer
from tether_tui.core.text import printable
from tether_tui.sources.mentions import unmarked

_NEXT_LINE = "\n... "


class BackspaceEcho:
    """prompt_toolkit's own prompt for such terminals shows neither a paste nor a deletion."""

    def __init__(self, output: Writer) -> None:
        self._output = output
        self._terminal = output if output.is_terminal else Writer(sys.stdin)
        self._shown = ""
        self._cursor = 0

    @contextmanager
    def following(self, session: PromptSession[str], label: str) -> Iterator[None]:
        def update(_: object) -> None:
            self._update(session.default_buffer)

        self._shown, self._cursor = "", 0
        self._output.write(label)
        session.app.after_render += update
        try:
            yield
        finally:
            session.app.after_render -= update
            self._terminal.write(self._shown[self._cursor :] + "\n")

    def _update(self, buffer: Buffer) -> None:
        text, cursor = _as_shown(buffer.text), len(_as_shown(buffer.document.text_before_cursor))
        if (text, cursor) == (self._shown, self._cursor):
            return
        cursor = max(cursor, text.rfind("\n") + 1)  # a backspace cannot reach an earlier line
        same = len(list(takewhile(bool, map(eq, self._shown[: self._cursor], text))))
        if "\n" in self._shown[same:]:
            self._terminal.write("\n")
            self._shown, self._cursor, same = "", 0, 0
        back = _backspaces(self._shown[same : self._cursor])
        first_line, newline, rest = text[same:].partition("\n")
        blanks = " " * (get_cwidth(self._shown[same:]) - get_cwidth(first_line))
        written = first_line + blanks + _backspaces(blanks) + newline + rest
        self._terminal.write_raw(back + written + _backspaces(text[cursor:]))
        self._shown, self._cursor = text, cursor


def _as_shown(text: str) -> str:
    return printable(unmarked(text)).replace("\t", " ").replace("\n", _NEXT_LINE)


def _backspaces(text: str) -> str:
    return "\b" * get_cwidth(text)
