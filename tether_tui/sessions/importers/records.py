"""The records of a JSON or JSON Lines file, one at a time, so that a file of any size needs little memory."""

import io
import json
import re
from collections.abc import Iterator
from typing import IO, Any

from msgspec import Struct

from tether_tui.core.text import encodable

_READ_CHARACTERS = 4_000_000
_HEAD_CHARACTERS = 4096
_NOT_SPACE = re.compile(r"\S")
_NEXT_OBJECT = re.compile(r"\n(?=\{)")
_WRAPPER = re.compile(r'(\{[^\[{]*"conversations"\s*:\s*)\[')
_HALF_A_PAIR = re.compile(r"\\u[dD](?:[89abAB]..(?!\\u[dD][c-fC-F])|(?<!\\u[dD][89abAB]..\\u[dD])[c-fC-F])")
_DECODER = json.JSONDecoder(parse_constant=lambda _: None)


class Unreadable(Struct, frozen=True):
    """Stands where the file is not JSON."""

    line: int
    reason: str


class Records:
    """The items of an array, or of an object's `conversations`; or else each value in the file."""

    def __init__(self, stream: IO[bytes], first_bytes: bytes) -> None:
        self.wrapper: dict[str, Any] = {}  # the members that come before `conversations`
        self.arrays = 0  # how many have been opened so far
        self.bytes_read = 0  # stays 0 for a pipe
        self._stream = io.TextIOWrapper(stream, json.detect_encoding(first_bytes))
        self._text = ""
        self._at = 0
        self._lines_passed = 0

    def __iter__(self) -> Iterator[Any]:
        """Raises UnicodeDecodeError if the file is not Unicode text."""
        while first := self._peek():
            if len(self._text) - self._at < _HEAD_CHARACTERS:
                self._read_more()
            try:
                if wrapper := _WRAPPER.match(self._text, self._at, self._at + _HEAD_CHARACTERS):
                    self.wrapper = json.loads(wrapper[1] + "0}")
                    self._at = wrapper.end() - 1
                    yield from self._items()
                    return
                if first == "[":
                    yield from self._items()
                else:
                    yield from _unwrapped(self._value())
            except json.JSONDecodeError as error:
                yield Unreadable(self._lines_passed + error.lineno, error.msg.removesuffix(" at"))
                if first != "{" or self.wrapper or not self._skip_to_next_line():
                    return

    def _items(self) -> Iterator[Any]:
        self.arrays += 1
        self._at += 1
        while self._peek() != "]":
            yield self._value()
            if self._peek() == ",":
                self._at += 1
        self._at += 1

    def _value(self) -> Any:
        while True:
            try:
                value, end = _DECODER.raw_decode(self._text, self._at)
            except RecursionError:
                raise json.JSONDecodeError("Nested too deeply", self._text, self._at) from None
            except json.JSONDecodeError as error:
                may_go_on = error.msg.startswith("Unterminated") or error.pos > len(self._text) - 16
                if may_go_on and self._read_more():
                    continue
                raise
            start, self._at = self._at, end
            if _HALF_A_PAIR.search(self._text, start, end):  # JavaScript cuts text in the middle of an emoji
                return json.loads(encodable(json.dumps(value, ensure_ascii=False)))
            return value

    def _peek(self) -> str:
        """Moves to the next character that is not white space. Empty at the end of the file."""
        while not (found := _NOT_SPACE.search(self._text, self._at)):
            self._at = len(self._text)
            if not self._read_more():
                return ""
        self._at = found.start()
        return found[0]

    def _skip_to_next_line(self) -> bool:
        while not (found := _NEXT_OBJECT.search(self._text, self._at)):
            self._at = max(self._at, len(self._text) - 1)
            if not self._read_more():
                return False
        self._at = found.end()
        return True

    def _read_more(self) -> bool:
        """Doubles what is held of a long record, so that it is parsed only a few times."""
        if more := self._stream.read(max(_READ_CHARACTERS, len(self._text) - self._at)):
            self._lines_passed += self._text.count("\n", 0, self._at)
            self._text, self._at = self._text[self._at :] + more, 0
            self.bytes_read = self._stream.buffer.tell() if self._stream.seekable() else 0
        return bool(more)


def _unwrapped(value: object) -> list[Any]:
    match value:
        case {"conversations": list(conversations)}:
            return conversations
    return [value]
