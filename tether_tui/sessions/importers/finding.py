"""The files under a path: a file, a ZIP archive, or a folder that may hold both."""

import os
import re
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePath
from typing import IO

from tether_tui.core import limits
from tether_tui.core.text import encodable

_UPLOAD_ID = re.compile(r"file[-_][0-9A-Za-z]{20,}")


@dataclass(frozen=True)
class FoundFile:
    name: str
    size: int
    modified: float
    open: Callable[[], IO[bytes]]
    path: Path | None = None  # None inside an archive


class Collection:
    """Nothing in it is ever opened for writing."""

    def __init__(self, paths: Sequence[Path], cleanup: ExitStack) -> None:
        self.problems: list[str] = []
        self._cleanup = cleanup
        found = [one for path in paths for one in (self._walk(path) if path.is_dir() else [path])]
        self.files = [file for path in found for file in self._files_at(path)]
        self._named = set(paths)
        ids = ((_UPLOAD_ID.match(PurePath(file.name).name), file) for file in self.files)
        self._uploads = {upload_id[0]: file for upload_id, file in ids if upload_id}

    def upload(self, upload_id: str) -> bytes | None:
        """ChatGPT's export holds images and uploads as files whose names start with their ids."""
        if (file := self._uploads.get(upload_id)) is None or file.size > limits.ATTACHMENT_BYTES:
            return None
        with file.open() as stream:
            return stream.read(limits.ATTACHMENT_BYTES)

    def was_named(self, file: FoundFile) -> bool:
        """Whether the user gave this very file, and not a folder or an archive that holds it."""
        return file.path in self._named

    def is_upload(self, file: FoundFile) -> bool:
        return not self.was_named(file) and bool(_UPLOAD_ID.match(PurePath(file.name).name))

    def _walk(self, root: Path) -> Iterator[Path]:
        for folder, subfolders, names in os.walk(root, onerror=self._note):
            subfolders.sort()
            yield from (path for name in sorted(names) if (path := Path(folder, name)).is_file())

    def _files_at(self, path: Path) -> list[FoundFile]:
        name = encodable(str(path))
        try:
            status = path.stat()
            if not (path.is_file() and _starts_as_zip(path)):
                return [FoundFile(name, status.st_size, status.st_mtime, lambda: path.open("rb"), path)]
            bundle = self._cleanup.enter_context(zipfile.ZipFile(path))
        except OSError as error:
            self._note(error)
            return []
        except zipfile.BadZipFile as error:
            self.problems.append(f"Cannot unpack {name}: {error}.")
            return []
        return [
            FoundFile(
                f"{name}/{member.filename}", member.file_size, status.st_mtime, partial(bundle.open, member)
            )
            for member in bundle.infolist()
            if not member.is_dir() and not member.filename.startswith("__MACOSX/")
        ]

    def _note(self, error: OSError) -> None:
        self.problems.append(f"Cannot read {encodable(str(error.filename))}: {error.strerror}.")


def _starts_as_zip(path: Path) -> bool:
    with path.open("rb") as stream:
        return stream.read(4) in (b"PK\3\4", b"PK\5\6")  # the second is an empty archive
