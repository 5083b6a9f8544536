"""The commands about what tools may do and have done, and about MCP servers."""

from contextlib import suppress
from functools import partial
from typing import assert_never

from tether_tui.agent.undoable import file_edit
from tether_tui.core import jsontext
from tether_tui.core.cancellation import StoppedError
from tether_tui.core.errors import UsageError
from tether_tui.core.messages import FileChange, ToolCall, new_id
from tether_tui.core.protocol import (
    ConnectServer,
    GetPrompt,
    ListChanges,
    ListGrants,
    ListServers,
    ReadResource,
    Shell,
    Undo,
    Withdraw,
)
from tether_tui.core.threads import stoppable
from tether_tui.runtime import sending
from tether_tui.runtime.conversation import Conversation
from tether_tui.runtime.windows import recover
from tether_tui.sessions import edits
from tether_tui.tools.toolbox import Toolbox
lazy from tether_tui.agent import own_calls
lazy from tether_tui.tools.changes import net_changes

ServerCommand = ConnectServer | GetPrompt | ReadResource
ToolCommand = ListGrants | Withdraw | Shell | Undo | ListChanges | ListServers | ServerCommand


async def run(command: ToolCommand, conversation: Conversation, toolbox: Toolbox) -> object:
    if isinstance(command, ListServers):
        return toolbox.servers.statuses
    if isinstance(command, ServerCommand):
        with suppress(StoppedError), conversation.stop_signal() as stop, stop.scope("tool"):
            return await _run_server_command(command, conversation, toolbox)
        raise UsageError("Stopped waiting for the MCP server.")
    if isinstance(command, Undo | ListChanges):  # another window may have died since this one opened
        await recover(conversation.database)
    match command:
        case ListGrants():
            return await conversation.approvals.grants()
        case Withdraw(_, grant):
            await conversation.approvals.withdraw(grant)
        case Shell(_, line):
            if not line.strip() or "\0" in line:
                raise UsageError("That is not a command.", "Write one after the !, such as !git status.")
            call = ToolCall(new_id(), "run_command", jsontext.dump({"command": line}))
            await sending.start_own_call(conversation, f"!{line}", call, partial(own_calls.run_command, line))
        case Undo():
            if (turn := await conversation.database.read(edits.last_turn, conversation.id)) is None:
                raise UsageError("There are no file edits to undo.", "What commands did cannot be undone.")
            await sending.start_own_call(
                conversation, "/undo", ToolCall(new_id(), "undo"), partial(own_calls.undo, turn)
            )
        case ListChanges(_, whole_conversation):
            return await _changes(conversation, toolbox, whole_conversation=whole_conversation)
        case _:
            assert_never(command)
    return None


async def _run_server_command(command: ServerCommand, conversation: Conversation, toolbox: Toolbox) -> object:
    servers = toolbox.servers
    ask = partial(conversation.questions.ask, conversation.runs[0].lane, []) if toolbox.can_ask else None
    match command:
        case ConnectServer(_, name):
            await (await servers.named(name)).connect(ask)
        case GetPrompt(_, name, arguments, may_ask):
            return await servers.prompt(name, arguments, ask if may_ask else None)
        case ReadResource(_, mention):
            return await servers.resource(mention)
    return None


async def _changes(
    conversation: Conversation, toolbox: Toolbox, *, whole_conversation: bool
) -> tuple[FileChange, ...]:
    database = conversation.database
    turn = None if whole_conversation else await database.read(edits.last_turn, conversation.id)
    stored = await database.read(edits.of_conversation, conversation.id, turn)
    return await stoppable(partial(net_changes, map(file_edit, stored), toolbox.folder))
