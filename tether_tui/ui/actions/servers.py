"""MCP servers in the app: their forms, their prompts, and their resources after `@`."""

import asyncio
from functools import partial

from tether_tui.core import protocol
from tether_tui.core.conversation import Prompt
from tether_tui.core.errors import UsageError
from tether_tui.core.messages import Attachment
from tether_tui.core.questions import Form, FormAnswer
from tether_tui.core.servers import ServerStatus
from tether_tui.ui.actions.table import action
from tether_tui.ui.chat import ChatScreen
from tether_tui.ui.composer.completion import prompt_choices
from tether_tui.ui.conversation import approval
from tether_tui.ui.screens.panel import Panel
from tether_tui.ui.terminal import desktop
lazy from tether_tui.ui.screens.form import FormPanel
lazy from tether_tui.ui.screens.picker import Picker

_LOOK_SECONDS = 0.05


def attend_to_servers(chat: ChatScreen) -> None:
    session = chat.session

    async def list_servers() -> tuple[ServerStatus, ...]:
        return await session.call(protocol.ListServers(session.id)) or ()

    async def read_resource(mention: str) -> tuple[Attachment, ...]:
        return await session.call(protocol.ReadResource(session.id, mention))

    def show_form() -> None:
        form = _first_form(chat)
        if isinstance(chat.panel, FormPanel) and chat.panel.form != form:
            chat.panel.close()
        if form:
            open_link, copy = partial(chat.open_link, form.link), partial(chat.copy, form.link)
            chat.start(
                _ask(chat, FormPanel(form, lambda: chat.start(open_link()), lambda: chat.start(copy())), form)
            )

    chat.composer.list_servers = list_servers
    chat.composer.attachments.reader.read_resource = read_resource
    session.store.subscribe(lambda _: _first_form(chat), show_form)


def _first_form(chat: ChatScreen) -> Form | None:
    return next(iter(chat.state.questions), None)


async def _ask(chat: ChatScreen, panel: Panel[FormAnswer], form: Form) -> None:
    if chat.preferences.notify and not chat.app.app_focus:
        desktop.call_for_attention("a form is waiting", chat.app.write_control)
    # Opening it under someone's fingers would take the rest of their sentence.
    while _first_form(chat) == form and (chat.panel or chat.key_age < approval.QUIET_SECONDS):  # noqa: ASYNC110
        await asyncio.sleep(_LOOK_SECONDS)
    if _first_form(chat) != form:
        return
    answer = await chat.ask(panel) or FormAnswer("cancel")
    if _first_form(chat) == form:
        await chat.session.call(protocol.AnswerForm(chat.session.id, form.id, answer.action, answer.values))


@action("Chatting", "Choose an MCP server's prompt; /SERVER:PROMPT sends one at once", argument="name")
async def prompt(chat: ChatScreen, typed: str) -> None:
    if not typed:
        await _choose(chat)
        return
    session, (command, *rest) = chat.session, typed.split(maxsplit=1)
    line = Prompt(f"/{typed}", chat.draft.attachments)
    chat.draft.attachments = ()
    chat.outgoing.append(line)
    try:
        await chat.is_ready.wait()
        chat.tell(f"Fetching /{command}…")
        made = await session.call(protocol.GetPrompt(session.id, command.lower(), "".join(rest), True))
        # Not through `deliver`: an @name in a server's words must attach nothing.
        await session.call(protocol.Steer(session.id, made.text, line.attachments + made.attachments))
    except Exception:
        chat.outgoing.remove(line)
        chat.draft.put_back(line)
        raise
    chat.outgoing.remove(line)
    chat.remark.spans = ()
    chat.transcript.follow()


async def _choose(chat: ChatScreen) -> None:
    if not (choices := prompt_choices(await chat.composer.list_servers())):
        raise UsageError("No MCP server offers a prompt.", "/template lists your own.")
    if chosen := await chat.ask(Picker("Prompts", choices)):
        chat.draft.replace(Prompt(chosen.value + chat.draft.text, chat.draft.attachments))
