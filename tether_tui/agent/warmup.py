"""Does the slow parts of the next request while its message is still being typed."""

from collections.abc import Callable
from contextlib import suppress

from tether_tui.agent.turn import Turn
from tether_tui.core.errors import TetherError


async def warm_up(turn: Turn, on_loading: Callable[[bool], None]) -> None:
    """`turn` has the history so far, and nothing that is being typed. Nothing is saved or announced.

    `on_loading` is told when a local model starts and stops reading that history.
    """
    with suppress(TetherError):  # the real request will report it
        await turn.services.catalog.describe(turn.model)
