"""Does the slow parts of the next request while its message is still being typed."""

import asyncio
from collections.abc import Callable
from contextlib import aclosing, suppress

from msgspec.structs import replace

from tether_tui.agent.loop import tools_for
from tether_tui.agent.requests import make_request
from tether_tui.agent.turn import Turn
from tether_tui.core.errors import TetherError
from tether_tui.core.inspection import Trace
from tether_tui.core.request import ModelInfo, Request

_WORTH_SHOWING_SECONDS = 0.2


async def warm_up(turn: Turn, on_loading: Callable[[bool], None]) -> None:
    """`turn` has the history so far, then a placeholder for what is being typed. Nothing is saved.

    `on_loading` is told when a local model starts and stops reading that history.
    """
    catalog = turn.services.catalog
    if turn.model in catalog.scripted:
        return
    with suppress(TetherError):  # the real request will report it
        await catalog.connect_ahead(turn.model)
        model = await catalog.describe(turn.model)
        if model.runs_here and catalog.provider_of(turn.model).is_loopback:
            await _load(turn, await _next_request(turn, model), on_loading)


async def _next_request(turn: Turn, model: ModelInfo) -> Request:
    """The server can reuse its work only as far as this request and the real one are the same."""
    tools = tuple(tool.spec for tool in (await tools_for(turn)).values())
    request = await asyncio.to_thread(make_request, turn, model, tools)
    return replace(request, is_warm_up=True)


async def _load(turn: Turn, request: Request, on_loading: Callable[[bool], None]) -> None:
    client = await turn.services.catalog.client(turn.model, Trace(), turn.conversation)
    showing = asyncio.get_running_loop().call_later(_WORTH_SHOWING_SECONDS, on_loading, True)
    try:
        async with aclosing(client(request)) as updates:
            async for _ in updates:
                pass
    finally:
        showing.cancel()
        on_loading(False)
