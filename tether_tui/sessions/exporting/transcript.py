"""A conversation's whole tree, in the order in which a reader meets it."""

from collections import defaultdict
from collections.abc import Iterator
from sqlite3 import Connection

from msgspec import Struct

from tether_tui.core import jsontext
from tether_tui.core.messages import Message
from tether_tui.render.continuation import rejoined
from tether_tui.sessions import salvage
from tether_tui.sessions.catalogue import Listing
from tether_tui.sessions.entries import ComparisonStart

SPEAKERS = {"user": "You", "assistant": "Assistant", "summary": "Summary of earlier messages"}


class Fork(Struct, frozen=True):
    """Where other branches leave the line that is being read. Each is given by its first message."""

    branches: list[str]
    taken: str | None  # None where the line ends


class ExportedColumn(Struct, frozen=True):
    label: str
    start: str | None  # its first message; None if it gave no answer
    goes_on: bool = False  # it is the line that is being read


class ExportedComparison(Struct, frozen=True):
    """If a column goes on, the line continues with it. If none does, the line ends here."""

    columns: list[ExportedColumn]


Step = Message | Fork | ExportedComparison


def has_content(message: Message) -> bool:
    parts = (message.text, message.attachments, message.thinking, message.calls, message.finish)
    return message.role != "continuation" and any(parts)


class ExportedTranscript:
    def __init__(self, db: Connection, listing: Listing) -> None:
        events = salvage.sound_log(db, listing.id)
        self.listing = listing
        self.title = listing.title or "Untitled"
        self._messages = salvage.messages_in(events)
        self._children: dict[str | None, list[str]] = defaultdict(list)
        for message in self._messages.values():
            self._children[message.parent].append(message.id)
        entries = (event.entry() for event in events if event.type == ComparisonStart.type)
        comparisons = [entry for entry in entries if isinstance(entry, ComparisonStart)]
        self._comparisons = {run: comparison for comparison in comparisons for run in comparison.runs}
        self._runs_on_show = set(jsontext.parse(listing.runs))
        self._head = salvage.head_among(self._messages, listing.head)
        # From each message, the way on leads to the head if it can, and otherwise to the newest message.
        self._next: dict[str | None, str] = {}
        for end in (self._head, *reversed(self._messages)):
            while end and (parent := self._messages[end].parent) not in self._next:
                self._next[parent], end = end, parent

    def line(self, start: str | None = None) -> Iterator[Step]:
        """The messages from `start`, or the top, to the end of the branch, and what lies beside them."""
        steps: list[Step] = []
        following = start or self._next.get(None)
        while following:
            beside = [] if following == start else self._beside(following)
            steps += beside
            if following != start and following in self._runs_on_show and following in self._comparisons:
                break
            steps.append(self._messages[following])
            if following == self._head and not self._runs_on_show:
                steps.append(Fork(self._children[following], None))
                break
            following = self._next.get(following)
        messages = iter(rejoined([step for step in steps if isinstance(step, Message)]))
        return (next(messages) if isinstance(step, Message) else step for step in steps)

    def _beside(self, message: str) -> list[Step]:
        siblings = self._children[self._messages[message].parent]
        if (comparison := self._comparisons.get(message)) is None:
            return [Fork(siblings, message)] if len(siblings) > 1 else []
        kept = None if message in self._runs_on_show else message
        columns = [
            ExportedColumn(one.label, one.id if one.id in siblings else None, goes_on=one.id == kept)
            for one in comparison.contenders
        ]
        others = [one for one in siblings if one == message or one not in comparison.runs]
        return (
            [Fork(others, message), ExportedComparison(columns)]
            if len(others) > 1
            else [ExportedComparison(columns)]
        )

    def label_of(self, start: str) -> str:
        """The name that a comparison gave to this branch, if one did."""
        comparison = self._comparisons.get(start)
        return next((one.label for one in comparison.contenders if one.id == start), "") if comparison else ""

    def __getitem__(self, message: str) -> Message:
        return self._messages[message]
