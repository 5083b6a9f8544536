"""Works out a turn before it starts: what each run will be given, and what must be saved first."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from tether_tui.agent import loop
from tether_tui.agent.folder import FolderGuard
from tether_tui.agent.turn import Turn
from tether_tui.core.cancellation import Cancellation, StoppedError
from tether_tui.core.conversation import Prompt
from tether_tui.core.errors import UsageError
from tether_tui.core.messages import Branch, Message, Role, ToolCall, new_id
from tether_tui.core.request import Options, Refusals
from tether_tui.core.text import encodable
from tether_tui.runtime.conversation import Conversation
from tether_tui.sessions import tree
from tether_tui.sessions.entries import ComparisonStart, Entry, TurnStart, UserMessage


class Assignment(Struct, frozen=True):
    """What one run is to do: go on from `parent`, after adding `prompt` if there is one."""

    parent: str | None
    prompt: Prompt | None = None
    role: Role = "user"
    own_call: ToolCall | None = None  # the user's own command, which needs no model
    work: loop.Work = loop.answer


class TurnPlan(Struct, frozen=True):
    turns: dict[int, Turn]  # by column
    prompts: dict[int, UserMessage]
    comparison: ComparisonStart | None
    entries: list[Entry]


async def plan_turn(
    conversation: Conversation, assignments: Mapping[int, Assignment], stop: Cancellation
) -> TurnPlan:
    read, comparison = conversation.database.read, conversation.comparison
    paths = {
        one: await read(tree.path, conversation.id, one) for one in {a.parent for a in assignments.values()}
    }
    shared: UserMessage | None = None  # the first prompt of a comparison is one message for all its runs
    turns, prompts = {}, {}
    for column, task in assignments.items():
        model = "" if task.own_call else model_of(conversation, column, task.prompt, stop)
        turns[column] = turn = turn_for(conversation, column, model, paths[task.parent], task.prompt)
        if comparison and task.parent == comparison.prompt:
            turn.first_id = comparison.runs[column]
        if task.prompt:
            prompts[column] = shared or await user_message(conversation, turn, task, stop)
            turn.path.append(prompts[column])
            if comparison and not comparison.prompt:
                shared, turn.first_id = prompts[column], comparison.runs[column]
        elif not turn.first_id and (siblings := len(await read(tree.children, conversation.id, task.parent))):
            turn.branch = Branch(siblings + 1, siblings + 1)
    entries: list[Entry] = [TurnStart(turn.id) for turn in turns.values()]
    if comparison and shared:
        comparison = replace(comparison, prompt=shared.id)
        return TurnPlan(turns, prompts, comparison, [*entries, shared, comparison])
    return TurnPlan(turns, prompts, comparison, [*entries, *prompts.values()])


def model_of(conversation: Conversation, column: int, prompt: Prompt | None, stop: Cancellation) -> str:
    if model := _options(conversation, column, prompt).model:
        return conversation.services.catalog.resolve(model)
    if stop.requested:  # it was stopped while a model was being looked for, and the message is still kept
        return ""
    raise UsageError("No model is chosen.", "Choose one with /model or --model.")


def turn_for(
    conversation: Conversation, column: int, model: str, path: Sequence[Message], prompt: Prompt | None = None
) -> Turn:
    run, services, comparison = conversation.runs[column], conversation.services, conversation.comparison
    options, growing = _options(conversation, column, prompt), list(path)
    folder_guard = FolderGuard(
        encodable(str(services.toolbox.folder)),
        lambda: conversation.details.folder,
        conversation.move_to_folder,
        services.toolbox.can_ask,
    )
    return Turn(
        id=new_id(),
        conversation=conversation.id,
        model=model,
        options=options,
        services=services,
        sink=run.lane,
        database=conversation.database,
        journal=conversation.journal,
        approvals=conversation.approvals,
        folder_guard=folder_guard,
        ask=partial(conversation.questions.ask, run.lane, growing),
        inbox=run.inbox,
        trace=run.trace,
        cancellation=Cancellation(),
        refused=conversation.refusals.setdefault(options, Refusals()),
        path=growing,
        column=column if comparison else None,
        compared=tuple(one.label for one in comparison.contenders) if comparison else (),
    )


def has_tools(conversation: Conversation, model: str | None) -> bool:
    toolbox, catalog = conversation.services.toolbox, conversation.services.catalog
    return (toolbox.can_ask or bool(toolbox.rules)) and not (model and catalog.known(model).tools is False)


def _options(conversation: Conversation, column: int, prompt: Prompt | None) -> Options:
    options = conversation.options_of(column)
    if prompt is None or prompt.options is None:
        return options
    # A message's own model cannot be that of every column.
    return options.overlaid(
        replace(prompt.options, model=None) if conversation.comparison else prompt.options
    )


async def user_message(
    conversation: Conversation, turn: Turn, task: Assignment, stop: Cancellation
) -> UserMessage:
    assert task.prompt
    briefing, briefer, folder = None, conversation.services.briefer, conversation.details.folder
    with suppress(StoppedError), stop.scope("agent"):  # stopped, the message is still kept
        briefing = await briefer.next(
            turn.path, turn.options, folder, has_tools=has_tools(conversation, turn.model)
        )
    return UserMessage(
        turn.next_id(),
        task.role,
        task.prompt.text,
        task.parent,
        attachments=task.prompt.attachments,
        calls=(task.own_call,) if task.own_call else (),
        briefing=briefing,
    )
