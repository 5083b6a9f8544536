"""Changes files on disk, keeping all else about them, and never leaving half of one."""

import asyncio
import os
import shutil
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from tether_tui.core import limits
from tether_tui.core.messages import new_id
from tether_tui.core.threads import stoppable
from tether_tui.sources.disk import read_regular_file

_FINISHING_SECONDS = 0.5


def contents(path: Path, name: str) -> bytes | None:
    """None if there is no such file."""
    return read_regular_file(path, name, limits.TOOL_FILE_BYTES) if path.exists() else None


def put(path: Path, data: bytes | None) -> None:
    """None removes the file."""
    if data is None:
        path.unlink()
        return
    with suppress(FileExistsError):  # a file in the folder's place fails below, with a clearer reason
        path.parent.mkdir(parents=True)
    if path.exists() and (path.stat().st_nlink > 1 or not os.access(path.parent, os.W_OK)):
        _overwrite(path, data)
        return
    draft = path.with_name(_draft_prefix(path) + new_id())
    try:
        draft.touch()
        if path.exists():
            if _owner(draft) != _owner(path):
                _overwrite(path, data)
                return
            shutil.copystat(path, draft)  # the mode and the extended attributes
        draft.write_bytes(data)
        os.utime(draft)  # writing nothing would leave the copied time
        draft.replace(path)
    finally:
        with suppress(OSError):
            draft.unlink()


def missing_folder(path: Path) -> Path | None:
    """The outermost folder that `put` would have to make."""
    return next((folder for folder in reversed(path.parents) if not os.path.lexists(folder)), None)


def tidy_up(path: Path, new_folder: Path | None) -> None:
    """Removes any draft that a killed `put` left, and the empty folders that were made for `path`."""
    with suppress(OSError):
        if path.parent.resolve() != path.parent:  # a link now leads somewhere else
            return
        for draft in path.parent.glob(f"{_draft_prefix(path)}*"):
            draft.unlink()
        for folder in path.parents:
            if new_folder and folder.is_relative_to(new_folder):
                with suppress(FileNotFoundError):
                    folder.rmdir()


async def finish_if_begun[T](write: Callable[[], T]) -> T:
    """Runs `write` on a thread. A stop waits a moment for it, so that a change is never left unreported."""
    writing = asyncio.create_task(stoppable(lambda _: write()))
    try:
        return await asyncio.shield(writing)
    except asyncio.CancelledError:
        await asyncio.wait([writing], timeout=_FINISHING_SECONDS)
        if writing.cancel():
            raise
        return writing.result()


def _draft_prefix(path: Path) -> str:
    """It tells the drafts of this file from others, and is short however long the file's name is."""
    return f".tether-{zlib.crc32(os.fsencode(path.name)):08x}-"


def _overwrite(path: Path, data: bytes) -> None:
    """Keeps the file's hard links and owner, which a new file in its place would not have.

    The part that needs more room is written first, so that a full disk leaves the file as it was.
    """
    size = path.stat().st_size
    try:
        with path.open("ab") as file:
            file.write(data[size:])
    except OSError:
        os.truncate(path, size)
        raise
    with path.open("r+b") as file:
        file.write(data[:size])
        file.truncate(len(data))


def _owner(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_uid, status.st_gid
