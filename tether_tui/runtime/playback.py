"""Plays a recording: sends the prompts that it holds, as its user did."""

from contextlib import suppress

from tether_tui.core.conversation import Prompt
from tether_tui.core.errors import UsageError
from tether_tui.core.messages import CONTINUATION
from tether_tui.runtime import sending
from tether_tui.runtime.choices import Choices
from tether_tui.runtime.conversation import Conversation


async def play(conversation: Conversation, choices: Choices) -> None:
    model = conversation.details.options.model
    script = conversation.services.catalog.scripted.get(model or "")
    if not script or not script.upcoming or script.upcoming.prompt is None:
        return
    with suppress(UsageError):  # the viewer has taken over
        while (reply := script.upcoming) and conversation.details.options.model == model:
            if reply.prompt is None:
                await sending.regenerate(conversation, None)
            elif reply.prompt == CONTINUATION:  # a recording holds only the words of a prompt
                await sending.continue_reply(conversation, None)
            else:
                await sending.send(conversation, Prompt(reply.prompt))
            await conversation.until_idle()
            if all(run.cancellation.requested for run in conversation.runs) or script.upcoming is reply:
                return
