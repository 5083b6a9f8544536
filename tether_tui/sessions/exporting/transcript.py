"""A conversation's whole tree, in the order in which a reader meets it."""

from sqlite3 import Connection

from tether_tui.core.messages import Message
from tether_tui.render.continuation import rejoined
from tether_tui.sessions import salvage, tree
from tether_tui.sessions.catalogue import Listing


class Transcript:
    def __init__(self, db: Connection, listing: Listing) -> None:
        self.listing = listing
        self.title = listing.title or "Untitled"
        self._messages = salvage.messages_in(salvage.sound_log(db, listing.id))

    def current_branch(self) -> tuple[Message, ...]:
        return rejoined(
            tree.path_among(self._messages, salvage.head_among(self._messages, self.listing.head))
        )
