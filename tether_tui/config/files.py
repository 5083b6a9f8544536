"""Reads the files that people write, and says where a fault is."""

import json
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any
lazy import difflib
lazy import tomllib

import msgspec

from tether_tui.core import jsontext, limits
from tether_tui.core.errors import TetherError, UsageError
from tether_tui.core.text import with_plain_newlines

_PLAINER = {"`$.": "`", " - at": " at", "Object contains unknown": "Unknown"}


def read_bytes(path: Path, limit: int) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None
    if len(data) > limit:
        raise UsageError(limits.too_large(path, limit))
    return data


def decode(data: bytes, name: object) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise UsageError(f"{name}, line {line}: this is not UTF-8 text.", "Save the file as UTF-8.") from None


def read_text(path: Path) -> str:
    return with_plain_newlines(decode(read_bytes(path, limits.SETTINGS_FILE_BYTES), path))


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UsageError(f"{path} is not valid TOML: {error}.") from None


def read_json(path: Path) -> Any:
    text = read_text(path)
    try:
        json.loads(text)  # the laxer parser, but its errors give the line and column
        return jsontext.parse(text)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} is not valid JSON: {error}.") from None


def convert[T](value: object, into: type[T], place: str) -> T:
    """Checks `value` against a type. `place` names where it was written."""
    try:
        return msgspec.convert(value, into, strict=False)  # "0.2" and 2.0 are what they look like
    except msgspec.ValidationError as error:
        problem = str(error)
        for jargon, plain in _PLAINER.items():
            problem = problem.replace(jargon, plain)
        unknown = re.match(r"Unknown field `(.*)`$", problem)
        fields = getattr(into, "__struct_fields__", ())
        hint = suggestion(unknown[1], fields) if unknown and fields else ""
        raise UsageError(f"{place}: {problem}.", hint) from None


def suggestion(word: str, known: Iterable[str]) -> str:
    choices = sorted(known)
    close = difflib.get_close_matches(word.lower(), choices, 1)
    return f"Did you mean {close[0]}?" if close else f"The choices are: {', '.join(choices)}."


def write_private(path: Path, text: str | Iterable[str]) -> None:
    """Replaces a file in one step, with one that only its owner can read. The text may come in pieces."""
    try:
        if path.exists() and not path.is_file():  # a device or a pipe is written to, not replaced
            _write(path, text)
            return
        path = path.resolve()
        draft = path.with_name(f".{path.name}.{os.getpid()}")
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            draft.touch(mode=0o600)
            _write(draft, text)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise TetherError("storage", f"Cannot write {path}: {error.strerror}.") from None


def _write(path: Path, text: str | Iterable[str]) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.writelines([text] if isinstance(text, str) else text)
