"""Terminal input as events, with no I/O. It frames each sequence before Textual's parser sees it."""

import re
from collections.abc import Iterable, Mapping

from textual import events
from textual.message import Message

from tether_tui.ui.terminal import reports
from tether_tui.ui.terminal.keys import KeyParser

_PASTE_START, _PASTE_END = "\x1b[200~", "\x1b[201~"
_TOKEN = re.compile(
    r"(?s)[^\x1b]+|\x1b\[\[[A-E]|\x1b\[(?!\[)[0-?]*[ -/]*[@-~]|\x1bO.|\x1b[^\x1b\[O]|\x1b(?=\x1b)"
)
_UNFINISHED = re.compile(r"\x1b(O|\[\[|\[[0-?]*[ -/]*)?\Z")
# Text from an input method under the kitty protocol: no key of its own, or several characters at once.
_COMMITTED_TEXT = re.compile(r"\x1b\[(?:0;[\d:]*;([\d:]+)|[\d:]*;[\d:]*;(\d+:[\d:]+))u")
# Lines that arrive faster than anyone types, from a terminal that does not mark its pastes.
_UNMARKED_PASTE = re.compile(
    r"[^\x00-\x08\x0b\x0c\x0e-\x1f\x7f\r]*\r[\r\n\t]*[^\x00-\x1f\x7f][^\x00-\x08\x0b\x0c\x0e-\x1f\x7f]*"
)
_SEQUENCE_SECONDS = 0.5
_PASTE_SECONDS = 5  # and for the rest of an answer from the terminal


def escape_seconds(environ: Mapping[str, str]) -> float:
    """How long after an Esc byte the rest of an arrow key may still be on its way."""
    if (written := environ.get("ESCDELAY", "")).isdecimal():
        return int(written) / 1000
    return 0.1 if any(name in environ for name in ("SSH_CONNECTION", "SSH_TTY", "SSH_CLIENT")) else 0.005


class Keyboard:
    def __init__(self, escape_seconds: float) -> None:
        self._parse = KeyParser().parse
        self._escape_seconds = escape_seconds
        self._held = ""
        self._paste: list[str] | None = None

    @property
    def patience(self) -> float | None:
        """How long to wait for more before calling `give_up`. None if nothing is unfinished."""
        if self._paste is not None or self._held.startswith(("\x1b]1", "\x1bP>")):
            return _PASTE_SECONDS
        if self._held == "\x1b":
            return self._escape_seconds
        return _SEQUENCE_SECONDS if self._held else None

    def give_up(self) -> list[Message]:
        if self._paste is not None:
            return self.feed(_PASTE_END)
        held, self._held = self._held, ""
        return list(self._events(held)) if held in ("\x1b", "\x1b]", "\x1bP") else []

    def feed(self, data: str) -> list[Message]:
        text, self._held = self._held + data, ""
        at = 0
        found: list[Message] = []
        while at < len(text):
            if self._paste is not None:
                end = text.find(_PASTE_END, at)
                if end < 0:  # the last few characters may be the start of the end mark
                    keep = max(at, len(text) - len(_PASTE_END) + 1)
                    self._paste.append(text[at:keep])
                    self._held = text[keep:]
                    break
                found.append(events.Paste("".join([*self._paste, text[at:end]])))
                self._paste = None
                at = end + len(_PASTE_END)
            elif answer := reports.ANSWER.match(text, at):
                found += reports.events_for(answer)
                at = answer.end()
            elif reports.UNFINISHED_ANSWER.match(text, at) or _UNFINISHED.match(text, at):
                self._held = text[at:]
                break
            elif token := _TOKEN.match(text, at):
                found += self._events(token[0])
                at = token.end()
            else:
                at += 1
        return found

    def _events(self, token: str) -> Iterable[Message]:
        if token == _PASTE_START:
            self._paste = []
            return []
        if token == "\x1b":
            return [events.Key("escape", None)]
        if committed := _COMMITTED_TEXT.fullmatch(token):
            return [events.Paste(_from_code_points(committed[1] or committed[2]))]
        if token[0] != "\x1b":
            return [events.Paste(token)] if _UNMARKED_PASTE.fullmatch(token) else self._parse(token)
        return self._parse(_with_alt(token[1]) if len(token) == 2 else token)


def _with_alt(character: str) -> str:
    """Esc and then a character, as the kitty protocol would have sent it."""
    return f"\x1b[{ord(character.lower()[0])};{4 if character.isupper() else 3}u"


def _from_code_points(written: str) -> str:
    """Surrogates, and numbers past the end of Unicode, are dropped."""
    codes = (int(code[:8] or 0) for code in written.split(":"))
    return "".join(chr(code) for code in codes if 0 < code < 0xD800 or 0xDFFF < code < 0x110000)
