"""JSON as text: the form in which frozen types hold nested data."""

from typing import Any

import msgspec

from tether_tui.core import limits


def dump(value: object) -> str:
    return msgspec.json.encode(value).decode()


def parse(text: str | bytes) -> Any:
    """Raises ValueError if `text` is not JSON, or is nested too deeply to work with."""
    try:
        value = msgspec.json.decode(text)
    except RecursionError:
        raise ValueError(_TOO_DEEP) from None
    except msgspec.DecodeError as error:
        raise ValueError(str(error)) from None
    check_depth(value)
    return value


def check_depth(value: object) -> None:
    level = [value]
    for _ in range(limits.JSON_DEPTH + 1):
        containers = [
            item.values() if isinstance(item, dict) else item for item in level if type(item) in _NESTED
        ]
        if not containers:
            return
        level = [child for container in containers for child in container]  # type: ignore[attr-defined]
    raise ValueError(_TOO_DEEP)


_NESTED = (dict, list)
_TOO_DEEP = f"JSON is nested more than {limits.JSON_DEPTH} levels deep"
