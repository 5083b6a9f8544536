"""What Tether and its converting process say to each other."""

from collections.abc import Callable
from typing import IO, Any

import msgspec
from msgspec import Struct

from tether_tui.sources.formats import Format

ProgressNote = Callable[[str], None]

_LENGTH_BYTES = 4


class Job(Struct, frozen=True):
    format: Format
    name: str
    data: bytes  # in UTF-8, for the formats that are text
    url: str | None = None  # what the links of a page are relative to


class Converted(Struct, frozen=True, tag=True):
    text: str = ""
    detail: str = ""
    title: str = ""
    pages: int = 0
    media_type: str = ""  # of an image
    image: bytes = b""  # set only if the image had to be changed


class Progressed(Struct, frozen=True, tag=True):
    step: str


class Refused(Struct, frozen=True, tag=True):
    message: str
    hint: str = ""


ConverterMessage = Converted | Progressed | Refused


def send(pipe: IO[bytes], message: Job | ConverterMessage) -> None:
    body = msgspec.msgpack.encode(message)
    pipe.write(len(body).to_bytes(_LENGTH_BYTES))
    pipe.write(body)
    pipe.flush()


def receive(pipe: IO[bytes], expected: Any) -> Any:
    """Raises EOFError if the other process has gone."""
    length = int.from_bytes(pipe.read(_LENGTH_BYTES))
    body = pipe.read(length)
    if not length or len(body) < length:
        raise EOFError
    return msgspec.msgpack.decode(body, type=expected)
