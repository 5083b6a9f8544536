"""From the first frame to a conversation that is ready to be written in."""

from collections.abc import Awaitable, Callable

from msgspec.structs import replace

from tether_tui.core.conversation import Prompt
from tether_tui.core.protocol import FindModel, New, OpenedConversation, Play, RecallPrompts
from tether_tui.core.request import TOUR
from tether_tui.sources.mentions import mentions_in
from tether_tui.ui.actions.chatting import deliver
from tether_tui.ui.actions.conversations import load_overview
from tether_tui.ui.actions.models import choose_model
from tether_tui.ui.actions.servers import attend_to_servers
from tether_tui.ui.actions.templates import offer_templates
from tether_tui.ui.chat import ChatScreen

# Narrates a demo, in place of a first message.
Guide = Callable[[ChatScreen], Awaitable[None]]


async def begin(
    chat: ChatScreen, opened: OpenedConversation | None, prompt: Prompt, guide: Guide | None
) -> None:
    session = chat.session
    if prompt.text:
        typed = replace(prompt, mentions=tuple(mentions_in(prompt.text)))
        deliver(chat, typed)  # it leaves once the conversation is ready
    opened = opened or await session.call(New())
    session.id = opened.id
    attend_to_servers(chat)
    chat.draft.put_back(chat.saver.open(opened), Prompt("", () if prompt.text else prompt.attachments))
    try:
        await session.show(opened.id)
        chat.start(_load_earlier_prompts(chat))
        chat.start(load_overview(chat))
        chat.start(offer_templates(chat))
        if session.state.options.model is None and not session.state.runs:
            await _find_a_model(chat, may_tour=not session.state.messages and not prompt.text)
    finally:
        chat.is_ready.set()
    if guide:
        await guide(chat)
    elif not prompt.text and not session.state.messages:
        await session.call(Play(session.id))


async def _load_earlier_prompts(chat: ChatScreen) -> None:
    chat.draft.remember(await chat.session.call(RecallPrompts()))


async def _find_a_model(chat: ChatScreen, *, may_tour: bool) -> None:
    welcome = await chat.session.call(FindModel())
    if chat.state.options.model:  # the user was quicker
        return
    if welcome.model or (may_tour and not welcome.can_choose):
        await chat.session.configure(model=welcome.model or TOUR)
    elif welcome.can_choose:
        await choose_model(chat, "")
