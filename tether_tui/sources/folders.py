"""A folder or a glob as one attachment that holds each of its files."""

import os
import re
from collections import Counter
from collections.abc import Callable
from enum import Enum
from itertools import islice
from pathlib import Path

from pathspec import GitIgnoreSpec

from tether_tui.core import limits
from tether_tui.core.messages import Attachment
from tether_tui.core.text import counted
from tether_tui.sources.disk import read_regular_file
from tether_tui.sources.errors import SourceError, UnresolvedError
from tether_tui.sources.formats import Format
from tether_tui.sources.readers import DocumentReader, details, format_as_source, text_attachment
from tether_tui.sources.targets import Folder
from tether_tui.sources.walk import brace_expansions, walk

_NARROW = "Attach a smaller folder, or use a glob such as src/**/*.py."


class _LeftOut(Enum):
    SENSITIVE = "sensitive"
    LINK = "linked"
    IMAGE = "image"
    UNREADABLE = "unreadable"


def read_folder(
    folder: Folder, working_folder: Path, is_private: Callable[[str], bool], reader: DocumentReader
) -> tuple[Attachment, ...]:
    """`is_private` is given absolute paths. A glob also brings the images that it matches."""
    top = folder.path.resolve()
    names = _file_names(folder, top, working_folder.resolve(), reader)
    bundle = _Bundle(folder, reader)
    for count, name in enumerate(names, 1):
        reader.check()
        reader.progress(f"{folder.name}: file {count:,} of {len(names):,}")
        path = f"{top}/{name}"
        bundle.add(path, folder.prefix + name, is_private=is_private(path))
    return bundle.attachments()


def _file_names(folder: Folder, top: Path, working_folder: Path, reader: DocumentReader) -> list[str]:
    root = working_folder if top.is_relative_to(working_folder) else top
    skipped = len("".join(f"{part}/" for part in top.relative_to(root).parts))
    depth = folder.glob.count("/") + 1 if folder.glob and "**" not in folder.glob else None
    try:
        glob = GitIgnoreSpec.from_lines(f"/{one}" for one in brace_expansions(folder.glob or "**"))
    except ValueError, re.error:
        raise SourceError(f"{folder.name} is not a valid glob.") from None
    names = []
    for path in walk(root, top, None if folder.glob.endswith("/") else depth):
        reader.check()
        if not path.endswith("/") and glob.match_file(path[skipped:]):
            names.append(path[skipped:])
        if len(names) > limits.FOLDER_FILES:
            raise SourceError(
                f"{folder.name} has more than the limit of {limits.FOLDER_FILES:,} files.", _NARROW
            )
    if not names:
        raise UnresolvedError(
            f"No file matches {folder.name}." if folder.glob else f"{folder.name} has no files.",
            "What Git ignores is left out.",
        )
    return names


class _Bundle:
    def __init__(self, folder: Folder, reader: DocumentReader) -> None:
        self._folder = folder
        self._reader = reader
        self._texts: list[str] = []
        self._size = 0
        self._images: list[Attachment] = []
        self._left_out: dict[str, _LeftOut] = {}
        self._encodings: set[str] = set()

    def add(self, path: str, name: str, *, is_private: bool) -> None:
        if is_private:
            self._left_out[name] = _LeftOut.SENSITIVE
        elif os.path.islink(path):  # noqa: PTH114  # It may lead anywhere, such as to a key.
            self._left_out[name] = _LeftOut.LINK
        else:
            try:
                self._read(path, name)
            except SourceError:
                self._left_out[name] = _LeftOut.UNREADABLE
        if self._size > limits.ATTACHMENT_BYTES:
            raise SourceError(limits.too_large(self._folder.name, limits.ATTACHMENT_BYTES), _NARROW)
        if len(self._images) > limits.IMAGES_PER_GLOB:
            raise SourceError(
                f"{self._folder.name} matches more than the limit of {limits.IMAGES_PER_GLOB} images."
            )

    def attachments(self) -> tuple[Attachment, ...]:
        reasons = Counter(reason.value for reason in self._left_out.values())
        left_out = ", ".join(f"{count:,} {reason}" for reason, count in reasons.items())
        if not self._texts and not self._images:
            hint = "To send a file that was left out, name it by itself."
            raise SourceError(f"{self._folder.name} has nothing that can be attached: {left_out}.", hint)
        if not self._texts and not self._left_out:
            return tuple(self._images)
        listed = [f"{name} ({reason.value})" for name, reason in islice(self._left_out.items(), 50)]
        if unlisted := len(self._left_out) - len(listed):
            listed.append(f"and {unlisted:,} more")
        note = [f"Left out: {', '.join(listed)}"] if listed else []
        count = counted(len(self._texts), "file")
        detail = details(count, *sorted(self._encodings)) + (f"; left out {left_out}" if left_out else "")
        return (text_attachment(self._folder.name, "\n".join(self._texts + note), detail), *self._images)

    def _read(self, path: str, name: str) -> None:
        data = read_regular_file(path, name, limits.SOURCE_FILE_BYTES)
        format = format_as_source(data, name)
        if format is not Format.IMAGE:
            converted = self._reader.text(data, name, format)
            quoted = name.replace('"', "&quot;")
            self._texts.append(f'<file name="{quoted}">\n{converted.text}\n</file>')
            self._size += len(self._texts[-1])
            if format is Format.TEXT:
                self._encodings.add(converted.detail)
        elif self._folder.glob:
            self._images.append(self._reader.attachment(data, name, format))
        else:
            self._left_out[name] = _LeftOut.IMAGE
