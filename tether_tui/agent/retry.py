"""The retry policy. Every retry is announced, and none follows output that someone may have seen."""

import asyncio
import random
from collections.abc import Awaitable, Callable
from typing import Protocol, TypeVar

from tether_tui.agent.turn import Turn
from tether_tui.core.errors import Failure, Feature, TetherError
from tether_tui.core.events import Notice, RequestRetrying
from tether_tui.core.request import Request
from tether_tui.core.text import duration

_LONGEST_WAIT_SECONDS = 60
_LONGEST_BACKOFF_SECONDS = 20
_DOING_WITHOUT: dict[Feature, str] = {
    "tools": "tools",
    "thinking": "thinking settings",
    "sampling": "temperature and top_p",
    "schema": "schemas, except as an instruction",
}


class Attempt(Protocol):
    request: Request

    @property
    def error(self) -> Failure | None: ...

    @property
    def has_output(self) -> bool: ...


A = TypeVar("A", bound=Attempt)


async def with_retries(turn: Turn, attempt: Callable[[], Awaitable[A]]) -> A:
    retries = 0
    while True:
        result = await attempt()
        error = result.error
        if error is None or result.has_output:
            return result
        if error.refused and _asks_for(result.request, error.refused):
            _do_without(turn, error.refused)
            continue
        if not error.retryable:
            return result
        if error.retry_after and error.retry_after > _LONGEST_WAIT_SECONDS:
            raise TetherError(error.kind, error.message, f"Try again in {duration(error.retry_after)}.")
        if retries == turn.services.settings.retries:
            return result
        backoff = min(2 ** min(retries, 10), _LONGEST_BACKOFF_SECONDS) * random.uniform(0.75, 1)
        delay = round(backoff if error.retry_after is None else error.retry_after, 3)
        retries += 1
        turn.sink.put(RequestRetrying(retries, delay, error))
        with turn.cancellation.scope("countdown"):
            await asyncio.sleep(delay)


def _asks_for(request: Request, feature: Feature) -> bool:
    options = request.options
    used: dict[Feature, object] = {
        "tools": request.tools,
        "schema": options.schema,
        "sampling": (options.temperature, options.top_p) != (None, None),
        "adaptive_thinking": options.effort,
    }
    return feature not in request.without and bool(used.get(feature, True))


def _do_without(turn: Turn, feature: Feature) -> None:
    """The request changes, so this is no retry. It is remembered, so it happens once."""
    turn.refused.add(feature)
    if feature in _DOING_WITHOUT and (feature != "thinking" or turn.options.effort):
        what = _DOING_WITHOUT[feature]
        turn.sink.put(Notice(f"{turn.model} does not take {what}, so Tether goes without."))
