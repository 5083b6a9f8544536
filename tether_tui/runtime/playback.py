"""Plays a recording: sends the prompts that it holds, as its user did."""

from contextlib import suppress

from tether_tui.core.conversation import Prompt
from tether_tui.core.errors import UsageError
from tether_tui.core.messages import CONTINUATION
from tether_tui.runtime import sending
from tether_tui.runtime.choices import Choices
from tether_tui.runtime.conversation import Conversation
lazy from tether_tui.llm.script import ScriptedReply
lazy from tether_tui.runtime import comparing


async def play(conversation: Conversation, choices: Choices) -> None:
    model = conversation.details.options.model
    script = conversation.services.catalog.scripted.get(model or "")
    if not script or not script.upcoming or script.upcoming.prompt is None:
        return
    with suppress(UsageError):  # the viewer has taken over
        while (reply := script.upcoming) and conversation.details.options.model == model:
            await _ask_for(reply, conversation, choices)
            await conversation.until_idle()
            if all(run.cancellation.requested for run in conversation.runs) or script.upcoming is reply:
                return


async def _ask_for(reply: ScriptedReply, conversation: Conversation, choices: Choices) -> None:
    if kept := _run_in(conversation, reply.kept):
        await comparing.keep(conversation, kept)
    if reply.compared and conversation.comparison is None:
        if reply.prompt is None:
            return await comparing.compare(conversation, reply.compared[1:], choices, again=True)
        await comparing.compare(conversation, reply.compared, choices, again=False)
    run = _run_in(conversation, reply.column)
    if reply.prompt == CONTINUATION:  # a recording holds only the words of a prompt
        return await sending.continue_reply(conversation, run)
    if reply.prompt is not None:
        return await sending.send(conversation, Prompt(reply.prompt))
    if run and conversation.view.state.column(run).can_continue:
        return await sending.continue_reply(conversation, run)
    return await sending.regenerate(conversation, conversation.run(run).head)


def _run_in(conversation: Conversation, column: int | None) -> str | None:
    return next((run.id for place, run in enumerate(conversation.runs) if place == column), None)
