"""A conversation's title, folder and options. Only what the user changes here is written."""

from collections.abc import Callable
from functools import partial
from sqlite3 import Connection

from msgspec.structs import asdict, replace

from tether_tui.core.request import Options
from tether_tui.sessions import conversations
from tether_tui.sessions.conversations import Record
from tether_tui.sessions.journal import Journal, PendingWrite


class Details:
    def __init__(self, record: Record, options: Options, folder: str, *, keeps_flags: bool) -> None:
        """`options` has this launch's flags in it. With `keeps_flags`, the next message stores them."""
        self.title = record.title
        self.folder = record.folder or folder
        self.options = options
        self._id = record.id
        self._stored = _chosen_in(record)
        self._flags = differences(record.options, options) if keeps_flags else {}

    def rename(self, title: str, journal: Journal) -> None:
        self.title = title
        journal.set("title", partial(conversations.rename, conversation=self._id, title=title))

    def move_to_folder(self, folder: str, journal: Journal) -> None:
        self.folder = folder
        journal.set("folder", partial(conversations.move_to_folder, conversation=self._id, folder=folder))

    def configure(self, changes: dict[str, object], journal: Journal) -> None:
        self._adopt(changes)
        for name, value in changes.items():
            change = partial(conversations.choose, conversation=self._id, options={name: value})
            journal.set(("option", name), change)

    def first_use(self, title: str) -> PendingWrite:
        """What sending a message stores: the flags, and whatever the conversation has none of yet."""
        flags, folder, options = dict(self._flags), self.folder, self.options

        def change(db: Connection) -> None:
            conversations.choose(db, self._id, flags)
            conversations.fill_in(db, self._id, title, folder, options)

        return change

    def note_first_use(self, title: str) -> None:
        self.title = self.title or title
        self._stored = differences(Options(), self.options) | self._stored | self._flags
        self._flags = {}

    def follow(self, record: Record, is_usable: Callable[[str], bool]) -> None:
        """Takes up what another window has changed, except a model that this one cannot use."""
        self.title, self.folder = record.title or self.title, record.folder or self.folder
        changes = {k: v for k, v in _chosen_in(record).items() if (k, v) not in self._stored.items()}
        if record.options.model and not is_usable(record.options.model):
            changes.pop("model", None)
        self._adopt(changes)

    def _adopt(self, changes: dict[str, object]) -> None:
        self.options = replace(self.options, **changes)
        self._stored |= changes
        self._flags = {name: value for name, value in self._flags.items() if name not in changes}


def differences(before: Options, after: Options) -> dict[str, object]:
    return {name: value for name, value in asdict(after).items() if value != getattr(before, name)}


def without_cleared(options: Options, record: Record, flagged: Options) -> Options:
    """An option that the user has cleared stays so, whatever the config says. Only a flag sets it again."""
    defaults = asdict(Options())
    cleared = record.chosen - {"model", *differences(Options(), record.options.overlaid(flagged))}
    return replace(options, **{name: defaults[name] for name in cleared})


def _chosen_in(record: Record) -> dict[str, object]:
    return {name: getattr(record.options, name) for name in record.chosen}
