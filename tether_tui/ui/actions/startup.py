"""From the first frame to a conversation that is ready to be written in."""

from typing import TYPE_CHECKING

from tether_tui.core.conversation import ConversationState, Prompt
from tether_tui.core.protocol import FindModel, New, OpenedConversation, Play
from tether_tui.core.request import TOUR
from tether_tui.ui.actions.chatting import deliver
from tether_tui.ui.actions.models import choose_model
from tether_tui.ui.actions.table import App

if TYPE_CHECKING:
    from tether_tui.ui.guide import Guide


def is_worth_resuming(state: ConversationState) -> bool:
    return bool(state.messages) and state.options.model != TOUR


async def begin(app: App, opened: OpenedConversation | None, prompt: Prompt, guide: "Guide | None") -> None:
    session = app.session
    opened = opened or await session.call(New())
    app.draft.adopt(opened.draft)
    app.draft.attachments = prompt.attachments
    try:
        await session.show(opened.id)
        app.start(app.draft.load_earlier())
        if session.state.options.model is None:
            await _find_a_model(app, may_tour=not session.state.messages and not prompt.text)
    finally:
        app.is_ready.set()
    if guide:
        await guide(app)
    elif prompt.text:
        app.draft.attachments = ()
        await deliver(app, prompt, None)
    elif not session.state.messages:
        await session.call(Play(session.id))


async def _find_a_model(app: App, *, may_tour: bool) -> None:
    welcome = await app.session.call(FindModel())
    if app.session.state.options.model:  # the user was quicker
        return
    if welcome.model or (may_tour and not welcome.can_choose):
        await app.session.configure(model=welcome.model or TOUR)
    elif welcome.can_choose:
        await choose_model(app, "")
