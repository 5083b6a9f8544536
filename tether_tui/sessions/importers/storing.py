"""Imports all that a path holds, in transactions so short that other windows go on saving."""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from sqlite3 import Connection

from msgspec.structs import replace

from tether_tui.core.errors import UsageError
from tether_tui.core.messages import Message
from tether_tui.core.text import counted, encodable, one_line
from tether_tui.sessions import archive, deletion, search, upkeep
from tether_tui.sessions.archive import Restorable
from tether_tui.sessions.damage import at_most
from tether_tui.sessions.database import Database
from tether_tui.sessions.entries import Entry, ToolResultEntry
from tether_tui.sessions.importers import renewal
from tether_tui.sessions.importers.assembly import HIDDEN
from tether_tui.sessions.importers.finding import Collection
from tether_tui.sessions.importers.formats import FORMATS, Findings, FormatReader

# A batch's weight is its characters of text, plus this much for each entry. One takes about 0.2 s to write.
_BATCH_WEIGHT = 3_000_000
_ENTRY_WEIGHT = 300
_HEAD_START_SECONDS = 0.002

_Batch = list[tuple[Restorable, Counter[str]]]


@dataclass
class ImportSummary:
    findings: Findings
    messages: int = 0
    seen: set[str] = field(default_factory=set)  # conversations
    changed: set[str] = field(default_factory=set)
    empty: int = 0
    not_replaced: int = 0  # messages
    left_out: Counter[str] = field(default_factory=Counter)

    def add(self, name: str, messages: int, left_out: Counter[str]) -> None:
        self.messages += messages
        if messages and name not in self.changed:
            self.changed.add(name)
            self.left_out += left_out

    def lines(self) -> Iterator[str]:
        if self.messages:
            conversations = counted(len(self.changed), "conversation")
            yield f"Imported {counted(self.messages, 'message')} in {conversations}."
        elif not self.seen:
            yield "There was nothing to import."
        if unchanged := len(self.seen - self.changed):
            yield f"Nothing was new in {counted(unchanged, 'conversation')}."
        if self.not_replaced:
            messages = counted(self.not_replaced, "message")
            yield f"Kept the earlier import of {messages} that the source has changed."
        if self.empty:
            yield f"{counted(self.empty, 'conversation')} had no messages."
        left_out = self.left_out
        if missing := [counted(count, kind) for kind, count in left_out.most_common() if kind != HIDDEN]:
            yield f"Placeholders stand for what could not be imported: {', '.join(missing)}."
        if left_out[HIDDEN]:
            yield f"Left out {counted(left_out[HIDDEN], HIDDEN)} between the other program and its model."
        if unknown := sorted(self.findings.unknown, key=lambda name: ".json" not in name):
            yield f"Skipped {counted(len(unknown), 'file')} in no format that Tether knows:"
            yield from (f"  {one_line(name, 1000)}" for name in at_most(unknown))
            yield FORMATS


async def import_paths(
    database: Database, paths: Sequence[Path], on_progress: Callable[[float], None]
) -> ImportSummary:
    """`on_progress` is given the share of the bytes that has been read."""
    if await database.read(deletion.is_under_way):  # it could erase a conversation that is being brought back
        await database.scrub(patience=None)
    with ExitStack() as cleanup:
        collection = Collection(paths, cleanup)
        reader, total = FormatReader(collection), sum(file.size for file in collection.files)
        summary = ImportSummary(reader.findings)
        await database.read(_tune_for_bulk)
        batches = _batches(reader.conversations())
        batch = next(batches, None)
        while batch is not None:
            batch = await _store_and_read_on(database, batch, batches, summary)
            on_progress(summary.findings.bytes_read / max(total, 1))
    if not summary.findings.recognised:
        if problems := summary.findings.problems:
            raise UsageError("\n".join(at_most(problems)))
        names = encodable(", ".join(map(str, paths)))
        raise UsageError(f"Nothing in {names} is in a format that Tether knows.", FORMATS)
    return summary


def _tune_for_bulk(db: Connection) -> None:
    """The cache holds all the pages that a batch changes, and several batches share each checkpoint."""
    db.execute("PRAGMA cache_size = -24000")
    db.execute("PRAGMA wal_autocheckpoint = 8000").fetchall()


async def _store_and_read_on(
    database: Database, batch: _Batch, batches: Iterator[_Batch], summary: ImportSummary
) -> _Batch | None:
    """Indexing and committing need no Python, so the next batch is read meanwhile, and returned."""
    loop, is_indexing = asyncio.get_running_loop(), asyncio.Event()

    def store(db: Connection) -> None:
        _renew(db, batch, summary)
        with search.indexing(db, lambda: loop.call_soon_threadsafe(is_indexing.set)):
            _restore(db, batch, summary)

    writing = asyncio.create_task(database.write(store))
    writing.add_done_callback(lambda _: is_indexing.set())
    await is_indexing.wait()
    # Reading small files frees the GIL so often and so briefly that the other thread would never get it.
    await asyncio.sleep(_HEAD_START_SECONDS)
    following = next(batches, None)
    await writing
    await asyncio.sleep(upkeep.PAUSE_SECONDS)
    return following


def _batches(conversations: Iterator[tuple[Restorable, Counter[str]]]) -> Iterator[_Batch]:
    """A conversation that does not fit is cut before a message, and goes on in the next batch."""
    batch: _Batch = []
    weight = 0
    for conversation, left_out in conversations:
        listing, entries, start = conversation.listing, conversation.entries, 0
        head = None  # until the real head is stored, the newest message stands in for it
        for position, (entry, _) in enumerate(entries):
            if isinstance(entry, Message):
                if weight > _BATCH_WEIGHT:
                    if head:
                        # Dated so, a stand-in never displaces the head of a conversation that is there.
                        so_far = replace(listing, head=head, updated=listing.created)
                        batch.append((Restorable(so_far, entries[start:position]), left_out))
                        start = position
                    yield batch
                    batch, weight = [], 0
                head = head if head == listing.head else entry.id
            weight += _weight(entry)
        batch.append((Restorable(listing, entries[start:]), left_out))
    if batch:
        yield batch


def _weight(entry: Entry) -> int:
    """Only a message's text is indexed. Other bytes are stored ten times as quickly."""
    if isinstance(entry, Message):
        other = len(entry.thinking) + sum(len(file.data) for file in entry.attachments)
        return _ENTRY_WEIGHT + len(entry.text) + other // 10
    if isinstance(entry, ToolResultEntry):
        other = len(entry.result.content) + sum(len(file.data) for file in entry.result.attachments)
        return _ENTRY_WEIGHT + other // 10
    return _ENTRY_WEIGHT // 10


def _renew(db: Connection, batch: _Batch, summary: ImportSummary) -> None:
    for conversation, left_out in batch:
        if (name := conversation.listing.id) in summary.findings.renewable:
            renewed, not_replaced = renewal.renew(db, conversation)
            summary.add(name, renewed, left_out)
            summary.not_replaced += not_replaced


def _restore(db: Connection, batch: _Batch, summary: ImportSummary) -> None:
    for conversation, left_out in batch:
        name = conversation.listing.id
        if conversation.listing.head is None:
            summary.empty += 1
            continue
        summary.seen.add(name)
        summary.add(name, archive.restore(db, conversation), left_out)
