"""Names for tools that every wire accepts."""

import hashlib
import re
from collections.abc import Container

_LONGEST = 64


def valid_name(name: str) -> str:
    safe = re.sub(r"^(?![A-Za-z_])|[^A-Za-z0-9_-]", "_", name)
    return safe if len(safe) <= _LONGEST else _with_digest(safe, name)


def unique_name(name: str, taken: Container[str]) -> str:
    unique = valid_name(name)
    while unique in taken:
        unique = _with_digest(unique, f"{unique} {name}")
    return unique


def _with_digest(name: str, of: str) -> str:
    return f"{name[: _LONGEST - 7]}_{hashlib.sha256(of.encode()).hexdigest()[:6]}"
