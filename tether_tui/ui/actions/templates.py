"""Templates as slash commands."""

import asyncio

from msgspec.structs import replace

from tether_tui.config.templates import describe_templates, find_template
from tether_tui.core import slash
from tether_tui.core.conversation import Prompt
from tether_tui.core.errors import UsageError
from tether_tui.sources.mentions import as_prompt
from tether_tui.ui.actions.chatting import as_written, deliver
from tether_tui.ui.actions.table import COMMANDS, action, command_choices
from tether_tui.ui.chat import ChatScreen
from tether_tui.ui.widgets.choices import Choice
lazy from tether_tui.ui.screens.picker import Picker


async def offer_templates(chat: ChatScreen) -> list[Choice[str]]:
    """Adds them to the composer's completions."""
    described = await asyncio.to_thread(describe_templates, chat.preferences.prompts)
    choices = [Choice(f"{_typed_as(name)} ", _typed_as(name), about) for name, about in described.items()]
    chat.composer.commands = [*command_choices(), *choices]
    return choices


def _typed_as(name: str) -> str:
    """A command of Tether's own wins over a template of the same name."""
    return f"/template {name}" if slash.look_up(name, COMMANDS) else f"/{name}"


@action("Chatting", "Choose one of your templates; /NAME sends one at once", argument="name")
def template(chat: ChatScreen, typed: str) -> None:
    if not typed:
        chat.start(_choose(chat))
        return
    name, *rest = typed.split(maxsplit=1)
    try:
        found = find_template(chat.preferences.prompts, name)
    except UsageError:
        chat.draft.put_back(Prompt(" ".join([_typed_as(name.lower()), *rest])))
        raise
    attachments, chat.draft.attachments = chat.draft.attachments, ()
    prompt = as_prompt(found.filled(as_written(chat, "".join(rest))))
    deliver(chat, replace(prompt, attachments=attachments, options=found.options_if_any))


async def _choose(chat: ChatScreen) -> None:
    if not (choices := await offer_templates(chat)):
        raise UsageError(
            "There are no templates yet.", f"A template is a Markdown file in {chat.preferences.prompts}."
        )
    if chosen := await chat.ask(Picker("Templates", choices)):
        chat.draft.replace(Prompt(chosen.value + chat.draft.text, chat.draft.attachments))
