"""Choosing a model, and how to ask it."""

import asyncio
import re
from collections.abc import Sequence
from typing import get_args

from msgspec.structs import asdict, replace

from tether_tui.config.files import convert, suggestion
from tether_tui.config.schemas import load_schema
from tether_tui.core import protocol
from tether_tui.core.errors import UsageError
from tether_tui.core.request import TOUR, Effort, ModelInfo, Options, models_matching
from tether_tui.core.text import counted, quantity
from tether_tui.ui.actions.conversations import new
from tether_tui.ui.actions.paths import path_in
from tether_tui.ui.actions.table import action
from tether_tui.ui.chat import ChatScreen
from tether_tui.ui.widgets.choices import Choice
lazy from tether_tui.ui.screens.picker import Picker
lazy from tether_tui.ui.screens.question import QuestionPanel

_DEFAULT = "default"
_KEPT = "and kept in a file that only you can read"
_NO_MODELS = "No models were found. Start a local server, or add a key with /login."
_ASKING = "Asking the providers…"


@action("Models and tools", "Choose a model", "ctrl+l", name="model", argument="name")
async def choose_model(chat: ChatScreen, name: str) -> None:
    matches = await models_called(chat, name) if name else []
    if chosen := matches[0] if len(matches) == 1 else await pick_model(chat, "Models", name):
        await adopt(chat, replace(chat.state.options, model=chosen))


async def models_called(chat: ChatScreen, name: str) -> list[str]:
    """The ids that a whole name or a part of one could mean, by the same rule as `--model`."""
    if "/" in name:
        return [name]
    chat.tell(_ASKING)
    providers = await chat.session.call(protocol.ListProviders())
    chat.tell("")
    return models_matching(name, (model.id for provider in providers for model in provider.models))


async def pick_model(
    chat: ChatScreen, title: str, text: str = "", first: Sequence[Choice[str]] = ()
) -> str | None:
    """Asks for one of the models that the providers offer now, or one of the choices in `first`."""
    offers: dict[str, tuple[ModelInfo, ...]] = {}  # in the providers' order, whichever answers first
    recent: tuple[str, ...] = ()

    def show(note: str) -> None:
        listed = {model.id: model for models in offers.values() for model in models}
        ids = dict.fromkeys([*filter(listed.get, recent), *listed])
        choices = [*first, *(_model_choice(listed[one]) for one in ids)]
        moved_to = picker.list.current if picker.list.highlighted else None
        picker.offer(
            choices, moved_to.value if moved_to else None if first else chat.state.options.model, note=note
        )

    async def add_from(provider: str) -> str:
        """Each provider's models appear as they arrive, so a slow one holds up no other."""
        (status,) = await chat.session.call(protocol.ListProviders(only=provider))
        if status.models:
            offers[provider] = status.models
            show(_ASKING)
            picker.expects_more = True
        return f"{status.name}: {status.problem}" if status.problem and not status.is_local else ""

    async def fill() -> None:
        nonlocal recent
        recent = await chat.session.call(protocol.ListRecentModels())
        providers = await chat.session.call(protocol.ListProviders(with_models=False))
        offers.update((provider.name, ()) for provider in providers)
        problems = await asyncio.gather(*(add_from(provider.name) for provider in providers))
        nothing = "" if any(offers.values()) else _NO_MODELS
        show("\n".join(filter(None, [nothing, *problems])))

    picker = Picker(title, first, text=text, note=_ASKING)
    picker.expects_more = True
    chat.start(fill())
    chosen = await chat.ask(picker)
    return chosen.value if chosen else None


def _model_choice(model: ModelInfo) -> Choice[str]:
    abilities = {
        "tools": model.tools,
        "thinking": model.thinking,
        "images": model.images,
        "PDFs": model.documents,
    }
    price = ""
    if model.price:
        price = f"${model.price.input:.2f} / ${model.price.output:.2f}" if model.price.output else "free"
    context = quantity(model.context) if model.context else ""
    aside = f"{price} {context:>6}" if price or context else ""
    return Choice(model.id, model.id, " ".join(filter(abilities.get, abilities)), aside)


async def adopt(chat: ChatScreen, options: Options) -> None:
    leaves_the_tour = chat.state.options.model == TOUR and options.model != TOUR
    if leaves_the_tour:  # a real chat does not go on from it
        await chat.session.call(protocol.Cancel(chat.session.id))
        await new(chat, options)
    await chat.session.configure(**asdict(options))


@action("Models and tools", "Add a provider's API key, or a server by its URL", argument="provider")
async def login(chat: ChatScreen, name: str) -> None:
    providers = {one.name: one for one in await chat.session.call(protocol.ListProviders(with_models=False))}
    if not name:
        choices = [
            Choice(one.name, one.name, one.url, one.key_source and f"key from {one.key_source}")
            for one in sorted(providers.values(), key=lambda one: one.is_local)
        ]
        own = Choice("", "A server of your own", "by its URL")
        if (chosen := await chat.ask(Picker("Log in to", [own, *choices]))) is None:
            return
        name = chosen.value
    provider = providers.get(name.lower())
    if provider is None and name and not re.search(r"[.:]", name):
        raise UsageError("There is no such provider.", suggestion(name, providers))
    if request := await (_key_for(chat, provider) if provider else _own_server(chat, name)):
        chat.tell("Checking…")
        status = await chat.session.call(request)
        chat.tell(f"Saved: {status.name} offers {counted(len(status.models), 'model')}.")
        if model := await pick_model(chat, "Models", f"{status.name}/"):
            await adopt(chat, replace(chat.state.options, model=model))


async def _key_for(chat: ChatScreen, provider: protocol.ProviderStatus) -> protocol.LogIn | None:
    if provider.key_source == "key_command":
        hint = f"Set {provider.needs}." if provider.needs else "Change that in config.toml."
        raise UsageError(f"{provider.name} gets its key by running its key_command.", hint)
    url = None
    if provider.needs:
        explanation = f"Paste the URL of your endpoint, or set {provider.needs} and start Tether again."
        if not (url := await chat.ask(QuestionPanel(f"Address of {provider.name}", explanation))):
            return None
    explanation = f"Paste the key. It is checked with {url or provider.url}, {_KEPT}."
    key = await chat.ask(QuestionPanel(f"API key for {provider.name}", explanation, is_secret=True))
    return protocol.LogIn(provider.name, key, url) if key else None


async def _own_server(chat: ChatScreen, url: str | None) -> protocol.LogIn | None:
    explanation = "Such as http://localhost:8080/v1. Tether finds out which API it speaks."
    if not (url := url or await chat.ask(QuestionPanel("The server's URL", explanation))):
        return None
    explanation = "Its models will be called name/model. Leave it empty to use the host's name."
    if (name := await chat.ask(QuestionPanel("A name for it", explanation))) is None:
        return None
    explanation = f"Leave it empty if the server needs none. It is sent only there, {_KEPT}."
    key = await chat.ask(QuestionPanel("Its API key", explanation, is_secret=True))
    return None if key is None else protocol.LogIn(name, key, url)


@action("Models and tools", "Set the temperature", argument="0 to 2")
async def temperature(chat: ChatScreen, text: str) -> None:
    current = chat.state.options.temperature
    shown = "" if current is None else f"{current:g}"
    question = QuestionPanel("Temperature", "From 0 to 2. Leave it empty for the model's own.", shown)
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
