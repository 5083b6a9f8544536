"""Uses the time in which a person is reading or typing to make their next request quicker."""

import asyncio
from contextlib import suppress

from tether_tui.agent import warmup
from tether_tui.core.cancellation import Cancellation
from tether_tui.core.conversation import Prompt
from tether_tui.core.errors import TetherError
from tether_tui.core.events import ModelLoading
from tether_tui.runtime import plans
from tether_tui.runtime.conversation import Conversation
from tether_tui.sessions import tree

_FIRST_FRAMES_SECONDS = 0.15
_STAYS_WARM_SECONDS = 60


async def get_ready(conversation: Conversation) -> None:
    """Loads the libraries that a first request needs, and asks the server about the model."""
    await asyncio.sleep(_FIRST_FRAMES_SECONDS)
    with suppress(TetherError):
        if model := conversation.details.options.model:
            await conversation.services.catalog.describe(model)
            conversation.announce()
        await conversation.services.toolbox.offered()


async def warm_up(conversation: Conversation) -> None:
    """The history is read only for a local model, which can work through it ahead of the message."""
    model, services = conversation.details.options.model, conversation.services
    if not (model and services.settings.warm_up):
        return
    runs_here = (await services.catalog.describe(model)).runs_here
    turn = plans.turn_for(conversation, 0, model, ())
    if runs_here:
        turn.path += await conversation.database.read(tree.path, conversation.id, conversation.runs[0].head)
        stand_in = plans.Assignment(turn.head, Prompt("."))  # it brings the briefing that the real one will
        turn.path.append(await plans.user_message(conversation, turn, stand_in, Cancellation()))
    await warmup.warm_up(turn, lambda is_loading: conversation.outlet.put(ModelLoading(is_loading)))
    turn.path.clear()  # it may hold large attachments
    await asyncio.sleep(_STAYS_WARM_SECONDS if runs_here else 0)  # until then, Prepare does nothing
