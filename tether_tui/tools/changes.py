"""Says how a file changed, and takes changes back."""

import threading
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from tether_tui.core.errors import TetherError
from tether_tui.core.messages import FileChange
from tether_tui.core.text import encodable
from tether_tui.sources.decoding import decode_text
from tether_tui.sources.errors import SourceError
from tether_tui.tools import files
from tether_tui.tools.diff import diff
from tether_tui.tools.tool import FileEdit
from tether_tui.tools.workspace import Workspace


class Reversal(Struct):
    made: list[FileEdit] = []  # the edits that took the others back
    refused: dict[Path, str] = {}  # the files that were left as they are, and why


def net_changes(
    edits: Iterable[FileEdit], folder: Path, abandoned: threading.Event
) -> tuple[FileChange, ...]:
    return tuple(_change_of(edit, folder, abandoned) for edit in _merged(edits) if edit.before != edit.after)


def changes_for_log(
    edits: Iterable[FileEdit], workspace: Workspace, abandoned: threading.Event
) -> tuple[FileChange, ...]:
    changes = net_changes(edits, workspace.root, abandoned)
    return tuple(for_log(change, is_sensitive=workspace.is_sensitive(change.path)) for change in changes)


def for_log(change: FileChange, *, is_sensitive: bool) -> FileChange:
    """The log is exported, and the diff of a sensitive file could hold secrets of any shape."""
    return replace(change, diff="") if is_sensitive else change


def _change_of(edit: FileEdit, folder: Path, abandoned: threading.Event) -> FileChange:
    name = name_of(edit.path, folder)
    return FileChange(name, *diff(_text(edit.before, name), _text(edit.after, name), abandoned))


def name_of(path: Path, folder: Path) -> str:
    return encodable((path.relative_to(folder) if path.is_relative_to(folder) else path).as_posix())


def _merged(edits: Iterable[FileEdit]) -> list[FileEdit]:
    """Joins the edits of each file, oldest first, except where something else changed it in between."""
    by_path: dict[Path, list[FileEdit]] = {}
    for edit in edits:
        runs = by_path.setdefault(edit.path, [])
        is_next = runs and runs[-1].after == edit.before
        runs.append(replace(runs.pop(), after=edit.after) if is_next else edit)
    return [edit for runs in by_path.values() for edit in runs]


def take_back(edits: Iterable[FileEdit]) -> Reversal:
    """Restores each file that holds exactly what these edits made of it, and leaves the others alone."""
    reversal, runs = Reversal(), _merged(edits)
    for path in dict.fromkeys(edit.path for edit in runs):
        edit, *later = (one for one in runs if one.path == path)
        try:
            current = files.contents(path, path.name)
            if current == edit.before:
                continue
            if later or current != edit.after or path.resolve() != path:
                reversal.refused[path] = "it has changed since"
            else:
                files.put(path, edit.before)
                reversal.made.append(FileEdit(path, edit.after, edit.before))
        except OSError as error:
            reversal.refused[path] = str(error.strerror).lower()
        except TetherError:  # it is no longer a regular file of a size that a tool could have made
            reversal.refused[path] = "it has changed since"
    restored = {edit.path for edit in reversal.made}
    for edit in reversed(runs):  # a later edit may have made a folder inside an earlier one's
        files.tidy_up(edit.path, edit.new_folder if edit.path in restored else None)
    return reversal


def was_made(edit: FileEdit, _abandoned: threading.Event) -> bool:
    """Whether an edit that was cut short has reached its file. What else it left on the disk is removed."""
    files.tidy_up(edit.path, edit.new_folder)
    with suppress(OSError, TetherError):
        return files.contents(edit.path, edit.path.name) != edit.before
    return True


def _text(data: bytes | None, name: str) -> str:
    with suppress(SourceError):
        return decode_text(data or b"", name).text
    return (data or b"").decode(errors="replace")
