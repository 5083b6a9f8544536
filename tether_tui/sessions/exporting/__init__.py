"""Exporting conversations: as JSON that imports back, or as Markdown or a web page to read."""

from collections.abc import Iterator, Sequence
from sqlite3 import Connection

from tether_tui.config.exports import ExportFormat
from tether_tui.sessions import archive, catalogue
from tether_tui.sessions.catalogue import Listing
from tether_tui.sessions.exporting import markdown
from tether_tui.sessions.exporting.transcript import ExportedTranscript
lazy from tether_tui.sessions.exporting import page


def document(db: Connection, ids: Sequence[str], form: ExportFormat) -> str:
    return "".join(pieces(db, [catalogue.listing_of(db, one) for one in ids], form))


def pieces(db: Connection, listings: Sequence[Listing], form: ExportFormat) -> Iterator[str]:
    """The document, a conversation at a time, so that exporting them all needs little memory."""
    if form == "json":
        return archive.pieces(db, listings)
    transcripts = (ExportedTranscript(db, listing) for listing in listings)
    if form == "markdown":
        return markdown.pieces(transcripts)
    return page.pieces(listings, transcripts)
