"""Bytes to frames, with no I/O: server-sent events as the HTML standard has them, and NDJSON."""

import codecs

import msgspec
from msgspec import Struct

from tether_tui.core import limits
from tether_tui.core.errors import TetherError
from tether_tui.core.text import quantity


class Frame(Struct, frozen=True):
    data: str
    event: str = "message"


def _too_large(limit: int) -> TetherError:
    return TetherError("limit", f"The server sent a frame larger than {quantity(limit, 'B')}.")


class _LineSplitter:
    """Splits at CR, LF and CRLF only, wherever the reads were cut."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.rest = bytearray()
        self._after_cr = False
        self._is_first = True

    def feed(self, data: bytes) -> list[bytes]:
        if not data:
            return []
        if self._after_cr:
            data = data.removeprefix(b"\n")
        self._after_cr = data.endswith(b"\r")
        lines = data.splitlines()
        unfinished = lines.pop() if lines and not data.endswith((b"\n", b"\r")) else b""
        if lines and self.rest:
            lines[0] = bytes(self.rest) + lines[0]
            self.rest.clear()
        if lines and self._is_first:
            lines[0] = lines[0].removeprefix(codecs.BOM_UTF8)
            self._is_first = False
        if unfinished:
            self.rest += unfinished
            if len(self.rest) > self.limit:
                raise _too_large(self.limit)
        return lines


class SseParser:
    def __init__(self, limit: int = limits.FRAME_BYTES) -> None:
        self._lines = _LineSplitter(limit)
        self._event = b""
        self._data: list[bytes] = []
        self._size = 0

    def feed(self, data: bytes) -> list[Frame]:
        frames = []
        for line in self._lines.feed(data):
            if not line:
                if self._data:
                    event = self._event.decode(errors="replace") or "message"
                    frames.append(Frame(b"\n".join(self._data).decode(errors="replace"), event))
                self._event, self._data, self._size = b"", [], 0
                continue
            field, _, value = line.partition(b":")
            if field == b"data":
                self._data.append(value.removeprefix(b" "))
                self._size += len(line)
                if self._size > self._lines.limit:
                    raise _too_large(self._lines.limit)
            elif field == b"event":
                self._event = value.removeprefix(b" ")
        return frames

    def close(self) -> list[Frame]:
        """A frame that has no blank line after it is dropped."""
        return []


class NdjsonParser:
    def __init__(self) -> None:
        self._lines = _LineSplitter(limits.FRAME_BYTES)

    def feed(self, data: bytes) -> list[Frame]:
        return [Frame(line.decode(errors="replace")) for line in self._lines.feed(data) if line.strip()]

    def close(self) -> list[Frame]:
        """The last line needs no newline, but one that was cut short is dropped."""
        try:
            msgspec.json.decode(self._lines.rest, type=msgspec.Raw)
        except msgspec.DecodeError, RecursionError:
            return []
        return self.feed(b"\n")
