"""Finds the conversations in a file: Tether's export, or ChatGPT's, zipped or not."""

import codecs
import re
import time
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from sqlite3 import Connection

import msgspec
from msgspec import Struct

from tether_tui.config.files import read_bytes
from tether_tui.core import limits
from tether_tui.core.errors import UsageError
from tether_tui.core.text import quantity
from tether_tui.sessions import archive, chatgpt

_BATCH_SECONDS = 0.2
_CHATGPT_FILE = re.compile(r"(^|/)conversations(-\d+)?\.json$", re.I)


class Source(Struct, frozen=True):
    """One conversation, not yet read."""

    place: str
    raw: msgspec.Raw
    read: Callable[[msgspec.Raw], archive.Archived]


def sources_in(path: Path) -> list[Source]:
    sources = []
    for name, data in _documents(path):
        sources += _sources(name, data.removeprefix(codecs.BOM_UTF8))
    return sources


def import_batch(db: Connection, sources: list[Source], start: int) -> list[int | str]:
    """For each conversation, how many messages it added, or why it could not be read.

    It stops after a moment, so that other processes get their turn to write.
    """
    results: list[int | str] = []
    deadline = time.monotonic() + _BATCH_SECONDS
    for source in sources[start:]:
        db.execute("SAVEPOINT conversation")
        try:
            results.append(archive.restore(db, source.read(source.raw)))
        except (UsageError, msgspec.DecodeError, ValueError, TypeError, RecursionError) as error:
            db.execute("ROLLBACK TO conversation")
            results.append(f"{source.place}: {error}")
        db.execute("RELEASE conversation")
        if time.monotonic() > deadline:
            break
    return results


def _documents(path: Path) -> Iterator[tuple[str, bytes]]:
    if path.is_dir():
        files = [file for file in sorted(path.iterdir()) if _CHATGPT_FILE.search(file.name)]
        if not files:
            raise UsageError(f"{path} has no conversations.json in it.")
        for file in files:
            yield from _documents(file)
    elif zipfile.is_zipfile(path):
        try:
            yield from _zipped_documents(path)
        except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError) as error:
            raise UsageError(f"Cannot unpack {path}: {error}.") from None
    else:
        if path.is_file():
            _check_size(path, path.stat().st_size)
        yield str(path), read_bytes(path, limits.IMPORT_BYTES)


def _zipped_documents(path: Path) -> Iterator[tuple[str, bytes]]:
    with zipfile.ZipFile(path) as bundle:
        members = [member for member in bundle.infolist() if _CHATGPT_FILE.search(member.filename)]
        if not members:
            raise UsageError(f"{path} has no conversations.json in it.")
        _check_size(path, sum(member.file_size for member in members))
        for member in members:
            with bundle.open(member) as packed:
                yield f"{path}, {member.filename}", packed.read(member.file_size)


def _check_size(path: Path, size: int) -> None:
    if size > limits.IMPORT_BYTES:
        limit = quantity(limits.IMPORT_BYTES, "B")
        raise UsageError(f"{path} holds more than the limit of {limit} of conversations.")


def _sources(name: str, data: bytes) -> list[Source]:
    try:
        document = msgspec.json.decode(data, type=archive.Archive | list[msgspec.Raw])
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        raise UsageError(f"{name} is not a UTF-8 JSON export from Tether or ChatGPT: {error}.") from None
    if isinstance(document, list):
        read, raws = chatgpt.convert, document
    elif document.version > archive.VERSION:
        raise UsageError(f"{name} was exported by a newer Tether.", "Upgrade Tether to import it.")
    else:
        read, raws = archive.read, document.conversations
    return [Source(f"{name}, conversation {number}", raw, read) for number, raw in enumerate(raws, 1)]
