"""What a name stands for on the disk: a file, some of its lines, a folder or a glob."""

import difflib
import mimetypes
import os
import re
import unicodedata
from contextlib import suppress
from pathlib import Path

from msgspec import Struct
lazy from pygments.lexers import find_lexer_class_for_filename

from tether_tui.sources.disk import home_expanded

_LINES = re.compile(r"(?P<path>.+?)(?::|#L)(?P<first>\d{1,12})(?:(?P<dash>[-–])L?(?P<last>\d{0,12})|:\d+)?")
# Not `@wraps(*args)`, `@who?` or `@article{key,title}`.
_GLOB = re.compile(r"^[^(]*(\*|[?[].*\.\w|(^|[./])\{[^{},]*,[^{}]*\})")
# What people attach, and the system's table of file types may lack.
_COMMON = (".docx", ".xlsx", ".pptx", ".ipynb", ".webp", ".log", ".lock", ".env")
# A letter missing or added, or one wrong in six. Any looser, and people's names would look like files.
_NEAR_MISS = 0.82


class Lines(Struct, frozen=True):
    """Counted from 1, and including both ends."""

    first: int
    last: int | None


class File(Struct, frozen=True):
    name: str
    path: Path
    lines: Lines | None = None


class Folder(Struct, frozen=True):
    name: str
    path: Path
    prefix: str  # the folder as it was written, to put before the name of each file
    glob: str = ""


def locate(name: str, folder: Path) -> File | Folder | None:
    """A file that really has the name wins, so `[id].tsx` is no glob and `notes:1` is no range."""
    if path := _existing(name, folder):
        if path.is_dir():
            return Folder(name, path, "" if name in (".", "./") else name.rstrip("/") + "/")
        return File(name, path)
    if (found := _LINES.fullmatch(name)) and (path := _existing(found["path"], folder)) and not path.is_dir():
        last = found["last"] if found["dash"] else found["first"]
        return File(name, path, Lines(int(found["first"]), int(last) if last else None))
    base = name
    while base and not _existing(base, folder):
        base = base[: base.rfind("/", 0, -1) + 1]
    glob = name[len(base) :]
    if _GLOB.search(glob) and (path := _existing(base or ".", folder)):
        return Folder(name, path, base, glob)
    return None


def mentioned(readings: tuple[str, ...], folder: Path) -> File | Folder | None:
    """The first reading that names something. In "see @*.py?" the mark is no part of the glob."""
    for name in readings:
        target = locate(name, folder)
        if target and (name == readings[-1] or not (isinstance(target, Folder) and target.glob)):
            return target
    return None


def is_meant_as_path(name: str, folder: Path) -> bool:
    """Tells a mistyped path from `@someone`, `@john.doe` and `@pytest.fixture`."""
    name = _without_lines(name)
    if "(" in name.partition("/")[0]:  # a decorator with arguments
        return False
    if "/" in name or "\\" in name or name.startswith((".", "~")):
        return True
    if "@" in name:
        return False
    if "." not in name:
        return _file_called(name, folder) is not None
    if name.lower().endswith((".com", ".org", ".net")):  # File types too, but far more often hosts.
        return False
    is_known_type = name.lower().endswith(_COMMON) or mimetypes.guess_type(name)[0]
    return bool(is_known_type or _nearest(name, folder) or find_lexer_class_for_filename(name))


def not_found(name: str, folder: Path) -> str:
    name = _without_lines(name)
    nearest = _file_called(name, folder) or _nearest(name, folder)
    return f"There is no file or folder {name}." + (f" Did you mean {nearest}?" if nearest else "")


def _without_lines(name: str) -> str:
    found = _LINES.fullmatch(name)
    return found["path"] if found else name


def _nearest(name: str, folder: Path) -> str | None:
    """Mends each part of the path in turn."""
    mended = "/" if name.startswith("/") else ""
    for part in filter(None, name.split("/")):
        if not _existing(mended + part, folder):
            by_lower_case = {one.lower(): one for one in _names_in(folder / home_expanded(mended))}
            if not (close := difflib.get_close_matches(part.lower(), by_lower_case, 1, _likeness(part))):
                return None
            part = by_lower_case[close[0]]
        mended += part + "/"
    return mended if name.endswith("/") else mended[:-1]


def _file_called(word: str, folder: Path) -> str | None:
    """`@readme` was meant for README.md, and so was `@redme`."""
    by_stem = {one.partition(".")[0].lower(): one for one in sorted(_names_in(folder), reverse=True)}
    word = word.lower()
    if not re.fullmatch(r"[\w-]{3,64}", word):
        return by_stem.get(word)
    swapped = (word[:at] + word[at + 1] + word[at] + word[at + 2 :] for at in range(len(word) - 1))
    guesses = [word, *swapped, *difflib.get_close_matches(word, by_stem, 1, _NEAR_MISS)]
    return next((by_stem[guess] for guess in guesses if guess in by_stem), None)


def _names_in(folder: Path) -> list[str]:
    with suppress(OSError, ValueError):
        return os.listdir(folder)  # noqa: PTH208
    return []


def _likeness(part: str) -> float:
    """A shared extension makes any two short names look alike."""
    return 0.8 if "." in part else 0.65


def _existing(name: str, folder: Path) -> Path | None:
    """A keyboard types é as one character, and a name that comes from a Mac may hold it as two."""
    paths = (folder / home_expanded(spelling) for spelling in (name, unicodedata.normalize("NFD", name)))
    return next(filter(os.path.exists, paths), None) if name else None
