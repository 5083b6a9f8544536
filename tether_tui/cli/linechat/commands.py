"""The line chat's slash commands. One that starts a turn returns the runtime's command for it."""

import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, get_args

from msgspec.structs import replace

from tether_tui.cli.linechat.session import LineSession
from tether_tui.cli.turns import ensure_model
from tether_tui.config.files import suggestion
from tether_tui.config.templates import describe_templates
from tether_tui.core import protocol, slash
from tether_tui.core.errors import UsageError
from tether_tui.core.request import Effort, Options
from tether_tui.core.text import one_line
from tether_tui.state.summary import summary_of

TurnCommand = protocol.Command[Any] | None
LineHandler = Callable[[LineSession, str], Awaitable[TurnCommand]]

_LISTED_CONVERSATIONS = 20
_KEYS = (
    "End a line with \\, or press Alt+Enter, to go on writing. Tab completes, Up and Ctrl+R recall, and @ "
    "attaches a file. Esc or Ctrl+C stops a reply, and Ctrl+D quits."
)


@dataclass(frozen=True)
class LineCommand:
    name: str
    argument: str  # as the help shows it; empty if it takes none
    description: str
    handler: LineHandler

    @property
    def usage(self) -> str:
        return f"/{self.name} {self.argument}".rstrip()


COMMANDS: dict[str, LineCommand] = {}


def command(description: str, name: str, *, argument: str = "") -> Callable[[LineHandler], LineHandler]:
    def register(handler: LineHandler) -> LineHandler:
        COMMANDS[name] = LineCommand(name, argument, description, handler)
        return handler

    return register


def described_commands(session: LineSession) -> dict[str, str]:
    """With the templates. A command of Tether's own wins over a template of the same name."""
    own = {name: one.description for name, one in COMMANDS.items()}
    return own | describe_templates(session.invocation.launch.paths.prompts) | own


@command("List the commands", "help")
async def show_help(session: LineSession, _: str) -> TurnCommand:
    templates = describe_templates(session.invocation.launch.paths.prompts)
    rows = {one.usage: slash.with_aliases(one.name, one.description) for one in COMMANDS.values()}
    _say_table(
        session, rows | {f"/{name}": about for name, about in templates.items() if name not in COMMANDS}
    )
    session.view.say(_KEYS, "muted")
    return None


@command("Answer the last message again", "retry")
async def retry(session: LineSession, _: str) -> TurnCommand:
    return protocol.Regenerate(session.state.id)


@command("Go on with a reply that was cut off", "continue")
async def continue_reply(session: LineSession, _: str) -> TurnCommand:
    return protocol.Continue(session.state.id)


@command("Summarise the older messages", "compact")
async def compact(session: LineSession, _: str) -> TurnCommand:
    return protocol.Compact(session.state.id)


@command("Start a new conversation", "new")
async def new(session: LineSession, _: str) -> TurnCommand:
    opened = await session.runtime.call(protocol.New(session.state.options))
    await session.open(opened.id)
    session.view.say("This is a new conversation.", "muted")
    return None


@command("List the conversations, or go on with one", "resume", argument="[ID]")
async def resume(session: LineSession, conversation: str) -> TurnCommand:
    if conversation:
        opened = await session.runtime.call(protocol.Open(conversation))
        await session.open(opened.id)
        session.draft = opened.unsent
        session.recall()
    elif summaries := await session.runtime.call(protocol.ListConversations()):
        rows = {one.id: f"{_day(one.updated)}  {one_line(one.title)}" for one in summaries}
        session.choices["resume"] = rows
        _say_table(session, dict(list(rows.items())[:_LISTED_CONVERSATIONS]))
        session.view.say("/resume ID goes on with one.", "muted")
    else:
        session.view.say("There are no conversations yet.", "muted")
    return None


@command("Give the conversation a title", "rename", argument="TITLE")
async def rename(session: LineSession, title: str) -> TurnCommand:
    await session.runtime.call(protocol.Rename(session.state.id, title))
    await session.open(session.state.id)
    session.view.say(f"Its title is {one_line(session.state.title)}.", "muted")
    return None


@command("List the models, or change to one", "model", argument="[NAME]")
async def model(session: LineSession, name: str) -> TurnCommand:
    if name:
        await session.configure(replace(session.state.options, model=name))
        session.view.say(f"Now with {session.state.options.model}.", "muted")
        return None
    providers = await session.runtime.call(protocol.ListProviders())
    names = [one_line(one.id) for provider in providers for one in provider.models]
    session.choices["model"] = session.choices.get("model", {}) | dict.fromkeys(names, "")
    session.view.say("\n".join(names) or "No models were found. `tether doctor` shows where Tether looked.")
    return None


@command("Ask two to four models at once", "compare", argument="A,B")
async def compare(session: LineSession, names: str) -> TurnCommand:
    models = tuple(names.replace(",", " ").split())
    await session.runtime.call(protocol.Compare(session.state.id, models))
    await session.open(session.state.id)
    labels = await ensure_model(session.runtime, session.state)
    session.view.say(f"The next message goes to {labels}. /keep goes on with one.", "muted")
    return None


@command("Go on with one of the compared answers", "keep", argument="NUMBER")
async def keep(session: LineSession, choice: str) -> TurnCommand:
    runs = {str(number): run for number, run in enumerate(session.state.runs, 1)}
    if choice not in runs:
        choices = ", ".join(f"/keep {number} for {run.label}" for number, run in runs.items())
        raise UsageError(f"Type {choices}." if runs else "No models are being compared.")
    await session.runtime.call(protocol.Keep(session.state.id, runs[choice].id))
    await session.open(session.state.id)
    session.view.say(f"Now with {await ensure_model(session.runtime, session.state)}.", "muted")
    return None


@command("List the profiles, or use one", "profile", argument="[NAME]")
async def profile(session: LineSession, name: str) -> TurnCommand:
    profiles = await session.runtime.call(protocol.ListProfiles())
    if not profiles:
        raise UsageError("config.toml defines no profiles.")
    if not name:
        _say_table(
            session, {key: one_line(one.model or one.system or "", 60) for key, one in profiles.items()}
        )
    elif name not in profiles:
        raise UsageError(f"There is no profile called {name}.", suggestion(name, profiles))
    else:
        await session.configure(Options(session.state.options.model).overlaid(profiles[name]))
        session.view.say(f"Now with the profile {name}.", "muted")
    return None


@command("Show the system prompt, or set it", "system", argument="[TEXT]")
async def system(session: LineSession, text: str) -> TurnCommand:
    if text:
        await session.configure(replace(session.state.options, system=text))
    session.view.say(f"System prompt: {session.state.options.system or 'none'}", "muted")
    return None


@command("Show how hard the model thinks, or set it", "effort", argument="[LEVEL]")
async def effort(session: LineSession, level: str) -> TurnCommand:
    if level:
        if level.lower() not in get_args(Effort):
            raise UsageError(f"There is no effort called {level}.", suggestion(level, get_args(Effort)))
        await session.configure(replace(session.state.options, effort=level.lower()))
    session.view.say(f"Effort: {session.state.options.effort or 'the default'}", "muted")
    return None


@command("Show the model, the context in use and the cost", "status")
async def status(session: LineSession, _: str) -> TurnCommand:
    _say_table(session, summary_of(session.state))
    return None


@command("List the tools, with those of MCP servers", "tools")
async def tools(session: LineSession, _: str) -> TurnCommand:
    listed = await session.runtime.call(protocol.ListTools())
    _say_table(
        session, {one_line(tool.name): one_line(tool.problem or tool.description, 60) for tool in listed}
    )
    return None


@command("Take back the last turn's file edits", "undo")
async def undo(session: LineSession, _: str) -> TurnCommand:
    return protocol.Undo(session.state.id)


@command("Send this folder's AGENTS.md or CLAUDE.md from now on, or stop", "trust", argument="[no]")
async def trust(session: LineSession, word: str) -> TurnCommand:
    if word.lower() not in ("", "no"):
        raise UsageError("Type /trust, or /trust no.")
    await session.runtime.call(protocol.TrustFolder(session.state.id, is_trusted=not word))
    session.view.say("It stays unsent." if word else "It goes with your next message.", "muted")
    return None


@command("Remove what is attached to the next message", "detach")
async def detach(session: LineSession, _: str) -> TurnCommand:
    session.attachments = ()
    session.view.say("Nothing is attached now.", "muted")
    return None


@command("Quit", "quit")
async def leave(session: LineSession, _: str) -> TurnCommand:
    session.is_leaving = True
    return None


def _say_table(session: LineSession, rows: dict[str, str]) -> None:
    width = max(map(len, rows), default=0)
    session.view.say("\n".join(f"{name:<{width}}  {about}".rstrip() for name, about in rows.items()))


def _day(timestamp: float) -> str:
    return time.strftime("%Y-%m-%d", time.localtime(min(max(timestamp, 0), 1e11)))
