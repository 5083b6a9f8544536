"""Joins the HTTP chunks that arrived together, with no I/O.

A provider sends a chunk for every token, and handling them one by one in h11 and httpx is the largest cost
of a burst. Whatever is unusual is passed on as it came, for h11 to judge.
"""

import re

_HEAD = re.compile(rb"HTTP/1\.1 200 [^\r\n]*(?:\r\n[^\r\n]+)*(?=\r\n\r\n)")
_IS_CHUNKED = re.compile(rb"\r\ntransfer-encoding: *chunked(\r\n|$)", re.I)
# The line break that ends one chunk, or the head, and then the size of the next.
_BOUNDARY = re.compile(rb"\r\n0*([1-9a-fA-F][0-9a-fA-F]{0,7})\r\n")
_UNFINISHED_BOUNDARY = re.compile(rb"(\r(\n([0-9a-fA-F]{1,8}\r?)?)?)?")


class ChunkJoiner:
    """For one response."""

    def __init__(self) -> None:
        self._has_started = False
        self._is_joining = False
        self._held = b""  # the start of a boundary
        self._left = 0  # bytes still to come of the present chunk

    def feed(self, data: bytes) -> bytes:
        if self._has_started:
            return self._joined(self._held + data) if self._is_joining else data
        self._has_started = True
        if not ((head := _HEAD.match(data)) and _IS_CHUNKED.search(head[0])):
            return data
        self._is_joining = True
        return head[0] + b"\r\n\r\n" + self._joined(data[head.end() + 2 :])

    def _joined(self, data: bytes) -> bytes:
        pieces, end = [data[: self._left]], self._left
        while boundary := _BOUNDARY.match(data, end):
            start = boundary.end()
            end = start + int(boundary[1], 16)
            pieces.append(data[start:end])
        self._left, self._held = max(0, end - len(data)), data[end:]
        content = b"".join(pieces)
        chunk = b"%x\r\n%s\r\n" % (len(content), content) if content else b""
        if _UNFINISHED_BOUNDARY.fullmatch(self._held):
            return chunk
        self._is_joining = False
        return chunk + self._held.removeprefix(b"\r\n")
