"""What the model may use, what it has changed, and commands of one's own."""

from collections.abc import Iterator, Sequence

from tether_tui.core import protocol
from tether_tui.core.conversation import Prompt
from tether_tui.core.errors import UsageError
from tether_tui.core.protocol import Grant, ToolStatus
from tether_tui.core.servers import ServerStatus
from tether_tui.core.text import counted, one_line, quantity
from tether_tui.render import assets
from tether_tui.render.layout import rows_of
from tether_tui.render.rows import Row
from tether_tui.ui.actions.table import action
from tether_tui.ui.chat import ChatScreen
from tether_tui.ui.widgets.choices import Choice
lazy from tether_tui.render.calls import change_parts
lazy from tether_tui.ui.screens.page import Page
lazy from tether_tui.ui.screens.picker import Picker

_ToolChoice = Choice[Grant | ServerStatus | frozenset[str]]  # a grant, a server that is not ready, or tools
_LASTS = {
    "conversation": "in this conversation",
    "folder": "in this folder",
    "launch": "by --allow or the config",
}


def answers_question(chat: ChatScreen) -> bool:
    """What Enter does while a call waits for approval. False if the draft is not an answer."""
    prompt, draft = chat.approval, chat.draft
    has_attachments = draft.attachments or chat.composer.field.mentions_in(draft.text)
    is_more_than_words = has_attachments or draft.editing or draft.text.startswith("!")
    if prompt.approval is None or (is_more_than_words and not prompt.selected):
        return False
    if prompt.selected or not draft.text.strip():
        prompt.answer(prompt.selected or "once")
    else:
        words = draft.take()
        denial = protocol.Approve(chat.session.id, prompt.approval.id, "deny", words.text.strip())
        chat.start(_call_or_put_back(chat, denial, words))
    return True


def runs_own_command(chat: ChatScreen) -> bool:
    """Runs a one-line draft that starts with `!`. More lines are usually a paste, and `![` is an image."""
    draft = chat.draft
    if not draft.text.startswith("!") or draft.text.startswith(("![", "!!")) or "\n" in draft.text.strip():
        return False
    taken = draft.take()
    draft.put_back(Prompt("", taken.attachments))
    chat.start(
        _call_or_put_back(chat, protocol.Shell(chat.session.id, taken.text[1:].strip()), Prompt(taken.text))
    )
    return True


async def _call_or_put_back(chat: ChatScreen, command: protocol.Command[None], words: Prompt) -> None:
    try:
        await chat.session.call(command)
    except Exception:
        chat.draft.put_back(words)
        raise
    chat.transcript.follow()


@action("Models and tools", "Switch tools on and off, withdraw grants, and see the MCP servers", command=True)
async def tools(chat: ChatScreen) -> None:
    session, current = chat.session, None
    off = set(chat.state.options.tools_off)
    while True:
        statuses = [one for one in await session.call(protocol.ListTools()) if not one.problem]
        servers = await session.call(protocol.ListServers(session.id)) or ()
        grants = await session.call(protocol.ListGrants(session.id))
        choices = [*map(_grant_choice, grants or ()), *_tool_choices(statuses, servers, off)]
        note = "\n".join(one_line(f"{one.name}: {one.problem}", 300) for one in servers if one.problem)
        aside = "enter withdraws a grant, or switches a tool" if grants else "enter switches"
        title = f"Tools · {_cost(statuses, off)}"
        if (
            chosen := await chat.ask(Picker(title, choices, current=current, aside=aside, note=note))
        ) is None:
            return
        match current := chosen.value:
            case Grant():
                await session.call(protocol.Withdraw(session.id, current))
                until = ", until Tether is next started" if current.lasts == "launch" else ""
                chat.tell(f"Withdrew {one_line(current.label, 50)}{until}.")
            case ServerStatus(name):
                chat.tell(f"Connecting to {one_line(name)}…")
                await session.call(protocol.ConnectServer(session.id, name))
                chat.tell(f"{one_line(name)} is ready.")
                return
            case _:
                off = off - current if current <= off else off | current
                await session.configure(tools_off=tuple(sorted(off)))


def _grant_choice(grant: Grant) -> _ToolChoice:
    return Choice(grant, f"✓ {one_line(grant.label)}", aside=f"allowed {_LASTS[grant.lasts]}")


def _tool_choices(
    tools: Sequence[ToolStatus], servers: Sequence[ServerStatus], off: set[str]
) -> Iterator[_ToolChoice]:
    """A server's row switches all of its tools."""
    yield from (_tool_choice(tool, off) for tool in tools if not tool.server)
    for server in servers:
        own, name = [tool for tool in tools if tool.server == server.name], one_line(server.name)
        names = frozenset(tool.name for tool in own)
        if server.problem:
            yield Choice(server, f"✗ {name}", "MCP server; enter connects", "not ready")
        else:
            yield Choice(names, f"{'☐' if names <= off else '☑'} {name}", "MCP server", _cost(own, off))
        yield from (_tool_choice(tool, off, "  ") for tool in own)


def _tool_choice(tool: ToolStatus, off: set[str], indent: str = "") -> _ToolChoice:
    mark, state = ("☐", "off") if tool.name in off else ("☑", "allowed" * tool.is_allowed)
    aside = " · ".join(filter(None, [state, quantity(tool.tokens) if tool.tokens else ""]))
    return Choice(frozenset([tool.name]), f"{indent}{mark} {tool.name}", one_line(tool.description), aside)


def _cost(tools: Sequence[ToolStatus], off: set[str]) -> str:
    on = [tool.tokens for tool in tools if tool.name not in off]
    return f"{len(on)} of {len(tools)} on · {quantity(sum(on))} tokens" if tools else "no tools"


@action("Models and tools", "Show the last turn's file edits, or all of this conversation's", argument="all")
async def diff(chat: ChatScreen, argument: str) -> None:
    if argument not in ("", "all"):
        raise UsageError("/diff takes `all`, or nothing.")
    changes = await chat.session.call(
        protocol.ListChanges(chat.session.id, whole_conversation=bool(argument))
    )
    if not changes:
        raise UsageError("There are no file edits to show.", "What commands changed is not tracked.")
    for name in {change.path.rpartition("/")[2] for change in changes}:
        await assets.prepare(assets.Highlighter(name))

    def rows(width: int) -> Iterator[Row]:
        return (row for part in change_parts(changes) for row in rows_of(part, width))

    files = counted(len({change.path for change in changes}), "file")
    await chat.ask(Page(f"{'This conversation' if argument else 'The last edits'} changed {files}", rows))


@action("Models and tools", "Take back the last turn's file edits, and tell the model", command="undo")
async def undo_edits(chat: ChatScreen) -> None:
    if chat.state.is_busy:
        raise UsageError("A reply is still arriving.", "Stop it first, or wait for it.")
    if changes := await chat.session.call(protocol.ListChanges(chat.session.id)):
        paths = one_line(", ".join(dict.fromkeys(change.path for change in changes)))
        choices = [Choice(True, f"Restore {paths}"), Choice(False, "Keep the edits")]
        note = "A file that has changed since is left alone.\nWhat commands did cannot be undone."
        chosen = await chat.ask(Picker("Undo the last turn's edits?", choices, note=note))
        if chosen is None or not chosen.value:
            return
        if changes != await chat.session.call(protocol.ListChanges(chat.session.id)):
            raise UsageError("The edits have changed since they were listed, so nothing was undone.")
    await chat.session.call(protocol.Undo(chat.session.id))
    chat.transcript.follow()
