"""A database used directly, without a runtime."""

import asyncio
from contextlib import closing

from tether_tui.sessions import catalogue, log, opening, tree
from tether_tui.sessions.database import Database
from tether_tui.sessions.entries import AssistantChunk, AssistantMessage, UserMessage
from tether_tui.sessions.importers.storing import import_paths


def with_database(home, work):
    async def run():
        database = Database(home / "tether.db")
        try:
            return await work(database)
        finally:
            await database.close()

    return asyncio.run(run())


def read(home, query, *arguments):
    return with_database(home, lambda database: database.read(query, *arguments))


def append(home, conversation, *entries):
    with_database(home, lambda database: database.write(log.append, conversation, entries, database.writers))


def import_into(home, *paths):
    return with_database(home, lambda database: import_paths(database, paths, lambda share: None))


def exchange(number, answer, attachments=(), question="a question"):
    """The entries of a question and its answer, which follow those of the exchange before."""
    parent = f"a{number - 1}" if number else None
    return (
        UserMessage(f"u{number}", "user", question, parent, attachments=attachments),
        AssistantChunk(f"a{number}", "text", answer),
        AssistantMessage(
            f"a{number}", "assistant", answer, f"u{number}", finish="stop", source_event_seqs=()
        ),
    )


def branch(home, conversation=None):
    """A conversation's listing, and the messages of its current branch."""
    with closing(opening.connect(home / "tether.db")) as db:
        listing = catalogue.find(db, conversation)
        return listing, tree.path(db, listing.id, listing.head)


def size_on_disk(home):
    return sum(file.stat().st_size for file in home.glob("tether.db*"))
