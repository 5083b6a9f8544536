"""Tells each file's format from its content, and reads the conversations in it."""

import io
import sqlite3
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, groupby, islice
from typing import Any, cast

import msgspec

from tether_tui.core import limits
from tether_tui.core.text import quantity
from tether_tui.sessions import archive
from tether_tui.sessions.archive import Restorable
from tether_tui.sessions.importers import (
    chatgpt,
    claude_ai,
    claude_code,
    codex,
    llm_logs,
    open_webui,
    pi,
    plain,
)
from tether_tui.sessions.importers.assembly import assemble
from tether_tui.sessions.importers.chat import ForeignChat
from tether_tui.sessions.importers.finding import Collection, FoundFile
from tether_tui.sessions.importers.records import Records, Unreadable

FORMATS = (
    "Tether reads its own JSON export, the exports of ChatGPT, Claude.ai and Open WebUI, llm's logs.db, "
    "the session files of Claude Code, codex and pi, and a JSON list of {role, content}."
)

_SQLITE = b"SQLite format 3\0"
_RECORDS_TO_TELL = 50
_BAD_RECORD = (msgspec.ValidationError, ValueError, TypeError, LookupError, AttributeError, RecursionError)
_BAD_FILE = (OSError, sqlite3.Error, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError)

JsonObject = dict[str, Any]


@dataclass
class Findings:
    """What reading has come across besides conversations."""

    problems: list[str] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)
    renewable: set[str] = field(
        default_factory=set
    )  # the ids of the conversations that `renewal` may rewrite
    recognised: int = 0  # files
    bytes_read: int = 0


class FormatReader:
    def __init__(self, collection: Collection) -> None:
        self.findings = Findings(list(collection.problems))
        self._collection = collection
        # In these formats, each record is a conversation.
        self._exports: list[
            tuple[Callable[[JsonObject], bool], Callable[[Any], ForeignChat | Restorable]]
        ] = [
            (lambda record: {"events", "head"} <= record.keys(), archive.read),
            (chatgpt.recognises, lambda record: chatgpt.read(record, collection.upload)),
            (claude_ai.recognises, claude_ai.read),
            (open_webui.recognises, open_webui.read),
            (plain.recognises_request, plain.read_request),
        ]
        # In these, it takes the whole file to make one.
        self._sessions = (claude_code, codex, pi, plain)

    def conversations(self) -> Iterator[tuple[Restorable, Counter[str]]]:
        """Each with a count, by kind, of what could not be carried."""
        for file in self._collection.files:
            start = self.findings.bytes_read
            try:
                for found in () if self._collection.is_upload(file) else self._read(file, start):
                    left_out: Counter[str] = Counter()
                    if isinstance(found, ForeignChat):
                        is_dated = found.created or found.updated or any(node.time for node in found.nodes)
                        found.created = found.created if is_dated else file.modified
                        source, found = found.source, assemble(found, left_out)
                        if source in ("chatgpt", "open-webui"):
                            self.findings.renewable.add(found.listing.id)
                    else:
                        self.findings.renewable.discard(found.listing.id)
                    yield found, left_out
            except UnicodeDecodeError:
                self.findings.problems.append(f"{file.name} is not UTF-8 text. Save it as UTF-8.")
            except (*_BAD_FILE, *_BAD_RECORD) as error:
                self.findings.problems.append(
                    f"Cannot read {file.name}: {getattr(error, 'strerror', error)}."
                )
            self.findings.bytes_read = start + file.size

    def _read(self, file: FoundFile, start: int) -> Iterator[ForeignChat | Restorable]:
        with file.open() as stream:
            head = cast(io.BufferedReader, stream).peek(len(_SQLITE))[:200]
            if head.startswith(_SQLITE) and file.path and llm_logs.recognises(file.path):
                self.findings.recognised += 1
                yield from llm_logs.read(file.path)
            elif not head.lstrip(b"\xef\xbb\xbf\xfe\xff\0 \t\r\n").startswith((b"[", b"{")):
                self.findings.unknown.append(file.name)
            elif file.size > limits.IMPORT_BYTES:
                limit = quantity(limits.IMPORT_BYTES, "B")
                self.findings.problems.append(f"{file.name} holds more than the limit of {limit}.")
            else:
                for found in self._read_json(file, records := Records(stream, head)):
                    self.findings.bytes_read = start + records.bytes_read
                    yield found

    def _read_json(self, file: FoundFile, source: Records) -> Iterator[ForeignChat | Restorable]:
        rest = iter(source)
        first = []
        for record in islice(rest, _RECORDS_TO_TELL):
            first.append(record)
            if source.wrapper.get("format") == "tether" and source.wrapper.get("version") != archive.VERSION:
                self.findings.problems.append(
                    f"{file.name} was exported by a newer Tether. Upgrade to import it."
                )
                return
            if isinstance(record, dict) and (read := self._reader_for(record)):
                self.findings.recognised += 1
                # Where each line of a file is a list of messages, each is a conversation.
                for _, records in groupby(self._sound(file, chain(first, rest)), lambda _: source.arrays):
                    yield from read(file, records)
                return
        if not first:
            self.findings.recognised += 1  # an export of nothing
        elif isinstance(first[0], Unreadable) and (
            self._collection.was_named(file) or _is_named_as_export(file)
        ):
            list(self._sound(file, first[:1]))
        else:
            self.findings.unknown.append(file.name)

    def _reader_for(
        self, record: JsonObject
    ) -> Callable[[FoundFile, Iterable[Any]], Iterator[ForeignChat | Restorable]] | None:
        for recognises, read in self._exports:
            if recognises(record):
                return lambda file, records: self._each(file, records, read)
        for session in self._sessions:
            if session.recognises(record):
                return lambda _, records: session.read(one for one in records if one is not None)
        return None

    def _each(
        self, file: FoundFile, records: Iterable[Any], read: Callable[[Any], ForeignChat | Restorable]
    ) -> Iterator[ForeignChat | Restorable]:
        for number, record in enumerate(records, 1):
            try:
                if record is not None:
                    yield read(record)
            except _BAD_RECORD as error:
                self.findings.problems.append(f"{file.name}, conversation {number}: {error}")

    def _sound(self, file: FoundFile, records: Iterable[Any]) -> Iterator[Any]:
        for record in records:
            if isinstance(record, Unreadable):
                self.findings.problems.append(f"{file.name}, line {record.line}: not JSON. {record.reason}.")
            else:
                yield record


def _is_named_as_export(file: FoundFile) -> bool:
    """In a folder, another program's JSON may hold comments, and that is no fault of an export."""
    return file.name.endswith(".jsonl") or "conversations" in file.name.rpartition("/")[2]
