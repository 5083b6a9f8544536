"""Keeps each edit for /undo before the file is touched, and settles afterwards whether it was made."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from sqlite3 import Connection

from tether_tui.agent.turn import Turn
from tether_tui.core.errors import TetherError
from tether_tui.core.events import Notice
from tether_tui.core.text import encodable
from tether_tui.core.threads import stoppable
from tether_tui.sessions import edits
from tether_tui.sessions.database import Database
from tether_tui.tools.tool import FileEdit
lazy from tether_tui.tools.changes import was_made

_DISK_SECONDS = 1  # a folder on a dead mount must not keep conversations from opening


@asynccontextmanager
async def undoable(turn: Turn, edit: FileEdit | None) -> AsyncIterator[None]:
    """The block makes the edit, or raises. A write that is stopped may yet finish, so it counts."""
    if edit is None:
        yield
        return
    number: int | None = None
    was_made = False

    def begin(db: Connection) -> None:
        nonlocal number  # a stop may end the wait for it, and `settle` must still know
        number = edits.begin(db, turn.conversation, _stored(turn, edit))

    def settle(db: Connection) -> None:
        if number is not None:
            edits.settle(db, turn.conversation, number, was_made=was_made)

    try:
        try:
            await turn.database.write(begin)
        except (TetherError, UnicodeError) as error:
            number = None
            turn.sink.put(Notice(encodable(f"The edit of {edit.path.name} cannot be undone. {error}")))
        was_made = True
        yield
    except Exception:
        was_made = False
        raise
    finally:
        turn.journal.set(settle, settle)


async def settle_interrupted(database: Database) -> None:
    """Looks at the files that a process was writing when it died. What fails is left for the next time."""
    with suppress(TetherError, TimeoutError):
        for conversation, number, stored in await database.read(edits.interrupted):
            looking = stoppable(partial(was_made, file_edit(stored)))
            is_kept = await asyncio.wait_for(looking, _DISK_SECONDS)
            await database.write(edits.settle, conversation, number, was_made=is_kept)


def file_edit(stored: edits.StoredEdit) -> FileEdit:
    new_folder = Path(stored.new_folder) if stored.new_folder else None
    return FileEdit(Path(stored.path), stored.before, stored.after, new_folder)


def _stored(turn: Turn, edit: FileEdit) -> edits.StoredEdit:
    # The transcript starts a new turn at a message that steers, so /undo stops there too.
    prompt = next((one.id for one in reversed(turn.path) if one.role == "user"), "")
    path, new_folder = str(edit.path), str(edit.new_folder or "")
    return edits.StoredEdit(
        f"{turn.id} {prompt}", turn.path[-1].id, path, edit.before, edit.after, new_folder
    )
