"""Files that a message brings along, read on the viewer's machine."""

import re
import shlex
from pathlib import Path
from urllib.parse import unquote, urlsplit

from tether_tui.config.files import decode, read_bytes
from tether_tui.core import limits
from tether_tui.core.errors import UsageError
from tether_tui.core.messages import Attachment
from tether_tui.core.text import encodable, with_plain_newlines

_SIGNATURES = {
    "image/png": rb"\x89PNG\r\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"(?s)RIFF....WEBP",
    "application/pdf": rb"%PDF-",
}
_MENTION = re.compile(r'(?<!\S)@(?:"([^"\n]+)"|(\S+))')
_FENCE = re.compile(r"^```.*?^```", re.M | re.S)


def load_attachment(path: Path, name: str | None = None) -> Attachment:
    data = read_bytes(path, limits.ATTACHMENT_BYTES)
    name = encodable(name or path.name)
    for media_type, signature in _SIGNATURES.items():
        if re.match(signature, data):
            return Attachment(name, media_type, len(data), data)
    if b"\0" in data:
        hint = "If it is text, save it as UTF-8."
        raise UsageError(f"{path} is not UTF-8 text, a PDF, or a PNG, JPEG, GIF or WebP image.", hint)
    data = with_plain_newlines(decode(data, path)).encode()
    return Attachment(name, "text/plain", len(data), data)


def mentioned_files(text: str, folder: Path, *, is_trusted: bool = True) -> tuple[Attachment, ...]:
    """Loads each `@path` that names a file. Any other `@word` is just a word.

    Text that a script may have got from anywhere can name only unhidden files inside `folder`.
    """
    found: dict[str, Path] = {}
    for quoted, bare in _MENTION.findall(_FENCE.sub("", text)):
        for name in [quoted] if quoted else [bare, bare.rstrip(".,;:!?)，。；：！？")]:
            if (path := _existing_file(name, folder)) and (is_trusted or _is_in_plain_sight(path, folder)):
                found[name] = path
                break
    return tuple(load_attachment(path, name) for name, path in found.items())


def mention(path: str) -> str:
    return f'@"{path}"' if " " in path else f"@{path}"


def dropped_files(pasted: str) -> list[str]:
    """The paths in a paste, if it is what a terminal types when files are dropped on it."""
    if len(pasted) > 8192:
        return []
    try:
        words = shlex.split(pasted)
    except ValueError:
        words = []
    for candidates in (words, [pasted.strip().strip('"')]):
        names = [unquote(urlsplit(word).path) if word.startswith("file:///") else word for word in candidates]
        if names and all(Path(name).is_absolute() and _existing_file(name, Path()) for name in names):
            return names
    return []


def _is_in_plain_sight(path: Path, folder: Path) -> bool:
    path, folder = path.resolve(), folder.resolve()
    if not path.is_relative_to(folder):
        return False
    return not any(part.startswith(".") for part in path.relative_to(folder).parts)


def _existing_file(name: str, folder: Path) -> Path | None:
    try:
        path = folder / Path(name).expanduser()
        return path if path.is_file() else None
    except (OSError, RuntimeError, ValueError):
        return None
