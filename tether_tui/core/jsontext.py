"""JSON as text: the form in which frozen types hold nested data."""

from collections.abc import Iterable
from itertools import chain
from typing import Any

import msgspec

from tether_tui.core import limits

_TOO_DEEP = f"JSON is nested more than {limits.JSON_DEPTH} levels deep"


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
    _check_depth(value)
    return value


def _check_depth(value: object) -> None:
    level = [value]
    for _ in range(limits.JSON_DEPTH + 1):
        containers: list[Iterable[object]] = [item.values() for item in level if type(item) is dict]
        containers += [item for item in level if type(item) is list]
        if not containers:
            return
        level = list(chain.from_iterable(containers))
    raise ValueError(_TOO_DEEP)
