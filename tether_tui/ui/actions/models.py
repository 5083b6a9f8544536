"""Choosing a model, and how to ask it."""

import asyncio
from collections.abc import Sequence
from typing import get_args

from msgspec.structs import asdict, replace

from tether_tui.config.files import convert, suggestion
from tether_tui.config.schemas import load_schema
from tether_tui.core import protocol
from tether_tui.core.errors import UsageError
from tether_tui.core.request import TOUR, Effort, Options
from tether_tui.core.text import counted, quantity
from tether_tui.ui.actions.conversations import new
from tether_tui.ui.actions.paths import path_in
from tether_tui.ui.actions.table import action
from tether_tui.ui.chat import ChatScreen
from tether_tui.ui.screens.picker import Picker
from tether_tui.ui.screens.question import Question
from tether_tui.ui.widgets.choices import Choice

_DEFAULT = "default"
_ASKING = "Asking the providers…"


@action("Models and tools", "Choose a model", "ctrl+l", name="model", argument="name")
async def choose_model(chat: ChatScreen, name: str) -> None:
    if chosen := name if "/" in name else await pick_model(chat, "Models", name):
        await adopt(chat, replace(chat.state.options, model=chosen))


async def pick_model(
    chat: ChatScreen, title: str, text: str = "", first: Sequence[Choice[str]] = ()
) -> str | None:
    """Asks for one of the models that the providers offer now, or one of the choices in `first`."""
    choices = list(first)

    async def add_from(provider: str) -> str:
        """Each provider's models appear as they arrive, so a slow one holds up no other."""
        (status,) = await chat.session.call(protocol.ListProviders(only=provider))
        choices.extend(
            Choice(model.id, model.id, aside=f"{quantity(model.context)} context" if model.context else "")
            for model in status.models
        )
        moved_to = picker.list.current if picker.list.highlighted else None
        picker.offer(choices, moved_to.value if moved_to else chat.state.options.model, note=_ASKING)
        return f"{status.name}: {status.problem}" if status.problem and not status.is_local else ""

    async def fill() -> None:
        providers = await chat.session.call(protocol.ListProviders(with_models=False))
        problems = await asyncio.gather(*(add_from(provider.name) for provider in providers))
        nothing = "" if choices else "No models were found. Start a local server, or add a key with /login."
        highlighted = picker.list.current.value if picker.list.current else None
        picker.offer(choices, highlighted, note="\n".join(filter(None, [nothing, *problems])))

    picker = Picker(title, first, text=text, note=_ASKING)
    chat.start(fill())
    chosen = await chat.ask(picker)
    return chosen.value if chosen else None


async def adopt(chat: ChatScreen, options: Options) -> None:
    leaves_the_tour = chat.state.options.model == TOUR and options.model != TOUR
    if leaves_the_tour:  # a real chat does not go on from it
        await chat.session.call(protocol.Cancel(chat.session.id))
        await new(chat, options)
    await chat.session.configure(**asdict(options))


@action("Models and tools", "Add a provider's API key", argument="provider")
async def login(chat: ChatScreen, name: str) -> None:
    providers = {one.name: one for one in await chat.session.call(protocol.ListProviders(with_models=False))}
    if not name:
        hosted_first = sorted(providers.values(), key=lambda one: one.is_local)
        choices = [
            Choice(one.name, one.name, one.url, one.key_source and f"key from {one.key_source}")
            for one in hosted_first
        ]
        if (chosen := await chat.ask(Picker("Log in to", choices))) is None:
            return
        name = chosen.value
    if (provider := providers.get(name.lower())) is None:
        raise UsageError("There is no such provider.", suggestion(name, providers))
    explanation = (
        f"Paste the key. It is checked with {provider.url}, and kept in a file that only you can read."
    )
    if key := await chat.ask(Question(f"API key for {provider.name}", explanation, is_secret=True)):
        chat.tell("Checking the key…")
        status = await chat.session.call(protocol.LogIn(provider.name, key))
        chat.tell(f"The key works: {status.name} offers {counted(len(status.models), 'model')}.")
        await choose_model(chat, status.name)


@action("Models and tools", "Set the temperature", argument="0 to 2")
async def temperature(chat: ChatScreen, text: str) -> None:
    current = chat.state.options.temperature
    shown = "" if current is None else f"{current:g}"
    question = Question("Temperature", "From 0 to 2. Leave it empty for the model's own.", shown)
    if (written := text or await chat.ask(question)) is None:
        return
    try:
        value = None if written in ("", _DEFAULT) else float(written.replace(",", "."))
    except ValueError:
        raise UsageError(f"{written!r} is not a number from 0 to 2.") from None
    checked = convert({"temperature": value}, Options, "/temperature")
    await chat.session.configure(temperature=checked.temperature)
    chat.tell(f"The temperature is {_DEFAULT if value is None else value}.")


@action("Models and tools", "Set how hard the model thinks", argument="level")
async def effort(chat: ChatScreen, level: str) -> None:
    levels = (_DEFAULT, *get_args(Effort))
    if level.lower() not in levels:
        choices = [Choice(one, one) for one in levels]
        picker = Picker("Reasoning effort", choices, current=chat.state.options.effort)
        if (chosen := await chat.ask(picker)) is None:
            return
        level = chosen.value
    await chat.session.configure(effort=None if level.lower() == _DEFAULT else level.lower())


@action("Models and tools", "Ask for JSON that fits a schema; with no file, stop asking", argument="file")
async def schema(chat: ChatScreen, name: str) -> None:
    path = path_in(chat.folder, name.removeprefix("@"))
    await chat.session.configure(schema=await asyncio.to_thread(load_schema, path) if name else None)
    chat.tell(f"Replies will be JSON that fits {path.name}." if name else "Replies will be ordinary text.")
