"""The retry policy. Every retry is announced, and none follows output that someone may have seen."""

import asyncio
import random
from collections.abc import Awaitable, Callable
from typing import Protocol

from tether_tui.agent.turn import Turn
from tether_tui.core.errors import Failure, Feature, TetherError
from tether_tui.core.events import Notice, RequestRetrying
from tether_tui.core.request import Request
from tether_tui.core.text import duration
from tether_tui.llm.refusals import levels_left, refused_tool

_LONGEST_WAIT_SECONDS = 60
_LONGEST_BACKOFF_SECONDS = 20
# These leave no mark on the options, so `make_request` has nothing to say of them.
_EXPLANATIONS: dict[Feature, str] = {
    "default_limit": "{} refuses the usual output limit, so long replies may be cut short. Set max_tokens.",
    "tool_patterns": "{} refuses a pattern in a tool's schema, so patterns are given to it in words.",
    "signatures": "{} no longer accepts its earlier thinking, so that is left out.",
}


class Attempt(Protocol):
    request: Request

    @property
    def error(self) -> Failure | None: ...

    @property
    def has_output(self) -> bool: ...


async def with_retries[A: Attempt](turn: Turn, attempt: Callable[[], Awaitable[A]]) -> A:
    retries, has_renewed_key = 0, False
    while True:
        result = await attempt()
        error = result.error
        if error is None or result.has_output:
            return result
        if error.refused and _learn(turn, result.request, error):
            continue  # the request changes, so this is no retry
        if error.kind == "auth" and not has_renewed_key and turn.services.catalog.forget_token(turn.model):
            has_renewed_key = True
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


def _learn(turn: Turn, request: Request, error: Failure) -> bool:
    """Notes the least that will avoid this refusal. False if the request is not worth making again."""
    refused, feature = turn.refused, error.refused
    match feature:
        case None:
            return False
        case "effort":
            left = levels_left(error.message, request)
            # A server may list a level that it has already refused.
            refused.efforts = tuple(
                level for level in left if refused.efforts is None or level in refused.efforts
            )
        case "tool_schema":
            if (name := refused_tool(error.message, request)) is None:
                return False
            refused.tools.add(name)
        case "signatures":
            refused.stale_messages |= {message.id for message in request.messages if message.native}
            refused.features.add(feature)
        case _:
            refused.features.add(feature)
    if feature in _EXPLANATIONS:
        turn.sink.put(Notice(_EXPLANATIONS[feature].format(turn.model)))
    # A question about an image that was just attached is not worth an answer that has not seen it.
    return not (feature == "images" and any(file.is_image for file in turn.path[-1].attachments))


def announce_adjustments(turn: Turn, request: Request) -> None:
    """Tells the user, once, of each way in which a request differs from what they asked for."""
    for adjustment in request.adjustments:
        if adjustment not in turn.refused.announced:
            turn.refused.announced.add(adjustment)
            turn.sink.put(Notice(adjustment))
