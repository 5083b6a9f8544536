"""Choosing a model, how to ask it, and what it may use."""

import asyncio
from typing import get_args

from msgspec.structs import asdict, replace

from tether_tui.config.files import convert, suggestion
from tether_tui.config.schemas import load_schema
from tether_tui.core import protocol
from tether_tui.core.errors import UsageError
from tether_tui.core.protocol import ToolStatus
from tether_tui.core.request import TOUR, Effort, Options
from tether_tui.core.text import counted, one_line, quantity
from tether_tui.ui.actions.conversations import new
from tether_tui.ui.actions.table import App, action
from tether_tui.ui.sheets.choices import Choice
from tether_tui.ui.sheets.picker import Picker
from tether_tui.ui.sheets.sheet import Question

_DEFAULT = "default"


@action("Models and tools", "Choose a model", "ctrl+l", usage="/model [name]")
async def choose_model(app: App, name: str) -> None:
    choices: list[Choice[str]] = []

    async def add_from(provider: str) -> str:
        """Each provider's models appear as they arrive, so a slow one holds up no other."""
        (status,) = await app.session.call(protocol.ListProviders(only=provider))
        choices.extend(
            Choice(model.id, model.id, aside=f"{quantity(model.context)} context" if model.context else "")
            for model in status.models
        )
        moved_to = picker.choices.current if picker.choices.index else None
        picker.offer(choices, moved_to.value if moved_to else app.session.state.options.model)
        app.invalidate()
        return f"{status.name}: {status.problem}" if status.problem and not status.is_local else ""

    async def fill() -> None:
        providers = await app.session.call(protocol.ListProviders(with_models=False))
        problems = await asyncio.gather(*(add_from(provider.name) for provider in providers))
        nothing = "" if choices else "No models were found. Start a local server, or add a key with /login."
        picker.note = "\n".join(filter(None, [nothing, *problems]))

    if "/" not in name:
        picker: Picker[str] = Picker("Models", text=name)
        picker.note = "Asking the providers…"
        app.start(fill())
        if (chosen := await app.ask(picker)) is None:
            return
        name = chosen.value
    await _adopt(app, replace(app.session.state.options, model=name))


async def _adopt(app: App, options: Options) -> None:
    leaves_the_tour = app.session.state.options.model == TOUR and options.model != TOUR
    if leaves_the_tour:  # a real chat does not go on from it
        await app.session.call(protocol.Cancel(app.session.id))
        await new(app, options)
    await app.session.configure(**asdict(options))


@action("Models and tools", "Add a provider's API key", usage="/login [provider]")
async def login(app: App, name: str) -> None:
    providers = {one.name: one for one in await app.session.call(protocol.ListProviders(with_models=False))}
    if not name:
        hosted_first = sorted(providers.values(), key=lambda one: one.is_local)
        choices = [
            Choice(one.name, one.name, one.url, one.key_source and f"key from {one.key_source}")
            for one in hosted_first
        ]
        if (chosen := await app.ask(Picker("Log in to", choices))) is None:
            return
        name = chosen.value
    if (provider := providers.get(name.lower())) is None:
        raise UsageError("There is no such provider.", suggestion(name, providers))
    explanation = (
        f"Paste the key. It is checked with {provider.url}, and kept in a file that only you can read."
    )
    if key := await app.ask(Question(f"API key for {provider.name}", explanation, is_secret=True)):
        app.tell("Checking the key…")
        status = await app.session.call(protocol.LogIn(provider.name, key))
        app.tell(f"The key works: {status.name} offers {counted(len(status.models), 'model')}.")
        await choose_model(app, status.name)


@action("Models and tools", "Use a profile from the config", usage="/profile [name]")
async def profile(app: App, name: str) -> None:
    if not (profiles := await app.session.call(protocol.ListProfiles())):
        raise UsageError("config.toml defines no profiles.")
    if name not in profiles:
        choices = [
            Choice(key, key, options.model or one_line(options.system or ""))
            for key, options in profiles.items()
        ]
        if (chosen := await app.ask(Picker("Profiles", choices, text=name))) is None:
            return
        name = chosen.value
    await _adopt(app, Options(app.session.state.options.model).overlaid(profiles[name]))


@action("Models and tools", "Set the system prompt", usage="/system [text]")
async def system(app: App, text: str) -> None:
    current = app.session.state.options.system or ""
    question = Question("System prompt", "For this conversation. Leave it empty for none.", current)
    if (written := text or await app.ask(question)) is not None:
        await app.session.configure(system=written or None)
        app.tell("The system prompt is set." if written else "There is no system prompt now.")


@action("Models and tools", "Set the temperature", usage="/temperature [0 to 2]")
async def temperature(app: App, text: str) -> None:
    current = app.session.state.options.temperature
    shown = "" if current is None else f"{current:g}"
    question = Question("Temperature", "From 0 to 2. Leave it empty for the model's own.", shown)
    if (written := text or await app.ask(question)) is None:
        return
    try:
        value = None if written in ("", _DEFAULT) else float(written.replace(",", "."))
    except ValueError:
        raise UsageError(f"{written!r} is not a number from 0 to 2.") from None
    checked = convert({"temperature": value}, Options, "/temperature")
    await app.session.configure(temperature=checked.temperature)
    app.tell(f"The temperature is {_DEFAULT if value is None else value}.")


@action("Models and tools", "Set how hard the model thinks", usage="/effort [level]")
async def effort(app: App, level: str) -> None:
    levels = (_DEFAULT, *get_args(Effort))
    if level.lower() not in levels:
        choices = [Choice(one, one) for one in levels]
        picker = Picker("Reasoning effort", choices, current=app.session.state.options.effort)
        if (chosen := await app.ask(picker)) is None:
            return
        level = chosen.value
    await app.session.configure(effort=None if level.lower() == _DEFAULT else level.lower())


@action(
    "Models and tools", "Ask for JSON that fits a schema; with no file, stop asking", usage="/schema [file]"
)
async def schema(app: App, name: str) -> None:
    path = app.path_to(name.removeprefix("@"))
    await app.session.configure(schema=await asyncio.to_thread(load_schema, path) if name else None)
    app.tell(f"Replies will be JSON that fits {path.name}." if name else "Replies will be ordinary text.")


@action("Models and tools", "Switch tools on and off, and see the MCP servers", usage="/tools")
async def tools(app: App) -> None:
    current = None
    off = set(app.session.state.options.tools_off)
    while True:
        statuses = await app.session.call(protocol.ListTools())
        picker = Picker("Tools", [_tool_choice(status, off) for status in statuses], current=current)
        picker.aside = "enter switches"
        picker.note = "\n".join(f"{status.name}: {status.problem}" for status in statuses if status.problem)
        if (chosen := await app.ask(picker)) is None:
            return
        if current := chosen.value:
            off ^= {current}
            await app.session.configure(tools_off=tuple(sorted(off)))


def _tool_choice(status: ToolStatus, off: set[str]) -> Choice[str]:
    if status.problem:
        return Choice("", f"✗ {status.name}", status.description, "not ready")
    detail = one_line(status.description)
    if status.name in off:
        return Choice(status.name, f"☐ {status.name}", detail, aside="off")
    return Choice(status.name, f"☑ {status.name}", detail, aside="allowed" if status.is_allowed else "asks")
