"""Imports all that a path holds, in transactions so short that other windows go on saving."""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from sqlite3 import Connection

from tether_tui.core.errors import UsageError
from tether_tui.core.messages import Message
from tether_tui.core.text import counted, encodable, one_line
from tether_tui.sessions import archive, deletion, search, upkeep
from tether_tui.sessions.archive import Restorable
from tether_tui.sessions.damage import at_most
from tether_tui.sessions.database import Database
from tether_tui.sessions.importers.assembly import HIDDEN
from tether_tui.sessions.importers.finding import Collection
from tether_tui.sessions.importers.formats import FORMATS, Findings, Reader

# A batch's weight is its characters of text, plus this much for each entry. One takes about 0.2 s to write.
_BATCH_WEIGHT = 3_000_000
_ENTRY_WEIGHT = 300

_Batch = list[tuple[Restorable, Counter[str]]]


@dataclass
class Summary:
    findings: Findings
    messages: int = 0
    conversations: int = 0
    unchanged: int = 0
    empty: int = 0
    left_out: Counter[str] = field(default_factory=Counter)

    def lines(self) -> Iterator[str]:
        conversations = counted(self.conversations, "conversation")
        yield f"Imported {counted(self.messages, 'message')} in {conversations}."
        if self.unchanged:
            yield f"{counted(self.unchanged, 'conversation')} had nothing new."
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
) -> Summary:
    """`on_progress` is given the share of the bytes that has been read."""
    if await database.read(deletion.is_under_way):  # it could erase a conversation that is being brought back
        await database.scrub(patience=None)
    with ExitStack() as cleanup:
        collection = Collection(paths, cleanup)
        reader, total = Reader(collection), sum(file.size for file in collection.files)
        summary = Summary(reader.findings)
        batches = _batches(reader.conversations())
        batch = next(batches, None)
        while batch:
            batch = await _store_and_read_on(database, batch, batches, summary)
            on_progress(summary.findings.bytes_read / max(total, 1))
    if not summary.findings.recognised:
        if problems := summary.findings.problems:
            raise UsageError("\n".join(at_most(problems)))
        names = encodable(", ".join(map(str, paths)))
        raise UsageError(f"Nothing in {names} is in a format that Tether knows.", FORMATS)
    return summary


async def _store_and_read_on(
    database: Database, batch: _Batch, batches: Iterator[_Batch], summary: Summary
) -> _Batch | None:
    """Indexing and committing need no Python, so the next batch is read meanwhile, and returned."""
    loop, is_indexing = asyncio.get_running_loop(), asyncio.Event()

    def store(db: Connection) -> None:
        with search.indexing(db):
            _restore(db, batch, summary)
            loop.call_soon_threadsafe(is_indexing.set)

    writing = asyncio.create_task(database.write(store))
    writing.add_done_callback(lambda _: is_indexing.set())
    await is_indexing.wait()
    following = next(batches, None)
    await writing
    await asyncio.sleep(upkeep.PAUSE_SECONDS)
    return following


def _batches(conversations: Iterator[tuple[Restorable, Counter[str]]]) -> Iterator[_Batch]:
    batch: _Batch = []
    weight = 0
    for conversation, left_out in conversations:
        batch.append((conversation, left_out))
        for entry, _ in conversation.entries:
            weight += _ENTRY_WEIGHT + (len(entry.text) if isinstance(entry, Message) else 0)
        if weight > _BATCH_WEIGHT:
            yield batch
            batch, weight = [], 0
    if batch:
        yield batch


def _restore(db: Connection, batch: _Batch, summary: Summary) -> None:
    for conversation, left_out in batch:
        if conversation.listing.head is None:
            summary.empty += 1
        elif added := archive.restore(db, conversation):
            summary.messages += added
            summary.conversations += 1
            summary.left_out += left_out
        else:
            summary.unchanged += 1
