"""Starts a turn on one run or on several, and sees it to its end. Callers hold the conversation's lock."""

import asyncio
from collections.abc import Mapping
from sqlite3 import Connection

from msgspec.structs import replace

from tether_tui.core.cancellation import Cancellation
from tether_tui.core.conversation import Outcome, Prompt
from tether_tui.core.errors import failure_of
from tether_tui.core.events import RunStarted, TurnCompleted, TurnStarted
from tether_tui.core.messages import Message
from tether_tui.runtime import branches, windows
from tether_tui.runtime.conversation import Conversation
from tether_tui.runtime.plans import Assignment, TurnPlan, model_of, plan_turn
from tether_tui.runtime.prompts import refused_prompt, title_for
from tether_tui.sessions import conversations, tree
from tether_tui.sessions.comparisons import Position

_SET_ASIDE = "The message that was refused stays on a branch of its own."
# A turn of several runs ends with the first of these that any of them ended with, unless one has an error.
_WORST_FIRST = ("refusal", "length", "cancelled")


async def answer(conversation: Conversation, prompt: Prompt, stop: Cancellation) -> None:
    """Sends a new message to every run, each after its own history.

    A prompt that was refused would fail the next request too, so the new one branches off before it.
    """

    def refused(*, with_shared: bool) -> list[Message | None]:
        state = conversation.view.state
        return [
            refused_prompt(
                state.column(run.id or "", with_shared=with_shared).messages,
                run.last_end,
                model_of(conversation, column, prompt, stop),
            )
            for column, run in enumerate(conversation.runs)
        ]

    await windows.follow(conversation, is_sending=True)
    first, *others = refused(with_shared=True)
    if first and set(others) == {first}:  # every model has refused the prompt that they share
        await branches.set_up_again(conversation, first.parent)
        conversation.remarks.append(_SET_ASIDE)
    if any(own := refused(with_shared=False)):
        conversation.remarks.append(_SET_ASIDE)
    parents = (one.parent if one else run.head for one, run in zip(own, conversation.runs, strict=True))
    await start(conversation, {n: Assignment(parent, prompt) for n, parent in enumerate(parents)}, stop)


async def start(
    conversation: Conversation, assignments: Mapping[int, Assignment], stop: Cancellation
) -> None:
    """`assignments` are by column, for runs that are idle. What cannot be saved is not sent."""
    runs = conversation.runs
    is_moving = any(one.parent != runs[column].head for column, one in assignments.items())
    conversation.stop_warming_up()
    await conversation.journal.commit()
    await branches.make_room(conversation, {column: one.parent for column, one in assignments.items()})
    plan = await plan_turn(conversation, assignments, stop)
    await _save(conversation, plan)
    if is_moving:
        heads = (assignments[n].parent if n in assignments else run.head for n, run in enumerate(runs))
        await conversation.show(Position(tuple(heads), conversation.comparison))
    conversation.comparison = plan.comparison
    await _announce(conversation, plan)
    for column, turn in plan.turns.items():
        if stop.requested:
            turn.cancellation.request()
        conversation.runs[column].start(assignments[column].work, turn, assignments[column].parent)
    conversation.turn = conversation.turn or asyncio.create_task(_see_through(conversation))


async def _save(conversation: Conversation, plan: TurnPlan) -> None:
    title = next((title_for(message) for message in plan.prompts.values() if not message.calls), "")
    is_one_shot = conversation.is_blank and not conversation.services.toolbox.can_ask
    store_details = conversation.details.first_use(title)

    def change(db: Connection) -> None:
        store_details(db)
        conversations.mark_one_shot(db, conversation.id, is_one_shot=is_one_shot)
        conversations.show_runs(db, conversation.id, plan.comparison.runs if plan.comparison else ())

    await conversation.journal.commit_or_forget(*plan.entries, change=change)
    conversation.details.note_first_use(title)
    conversation.others.own_turn = list(plan.turns.values())[-1].id


async def _announce(conversation: Conversation, plan: TurnPlan) -> None:
    read, comparison = conversation.database.read, plan.comparison
    ids = {prompt.id for prompt in plan.prompts.values()}
    stored = {one: (await read(tree.page, conversation.id, one, 1))[0] for one in ids}
    shown = {column: stored[prompt.id] for column, prompt in plan.prompts.items()}
    conversation.announce()
    if not conversation.is_busy:
        text = next((prompt.text for prompt in shown.values()), "")
        shared = stored.get(comparison.prompt) if comparison else shown.get(0)
        conversation.outlet.put(TurnStarted(conversation.id, text, shared))
    for remark in dict.fromkeys([*conversation.remarks, *conversation.database.take_damage()]):
        conversation.notify(remark)
    conversation.remarks.clear()
    if comparison is None:
        return
    for column, turn in plan.turns.items():
        own = shown.get(column)
        own = replace(own, branch=None) if own and own.id != comparison.prompt else None
        turn.sink.put(RunStarted(comparison.contenders[column].label, turn.model, own))


async def _see_through(conversation: Conversation) -> None:
    while True:
        if working := [run.task for run in conversation.runs if run.turn and run.task]:
            await asyncio.wait(working)
        async with conversation.lock:
            if not any(run.turn for run in conversation.runs):  # one may have been continued meanwhile
                await _end(conversation)
                await _start_queued(conversation)
                return


async def _end(conversation: Conversation) -> None:
    outcome = _worst([run.task.result() for run in conversation.runs if run.task])
    try:
        conversation.outlet.flush()
        shown = next((message.id for message in reversed(conversation.view.state.messages)), None)
        if conversation.comparison is None and shown != conversation.runs[0].head:
            await conversation.show(conversation.position)  # a regeneration that got no reply
        await windows.look_for_a_clash(conversation)
        if recorder := conversation.services.recorder:
            await recorder.save()
    except Exception as error:  # whatever it is, viewers are waiting for the turn to end
        outcome = Outcome("error", failure_of(error))
    for run in conversation.runs:
        run.task = None
        conversation.queue[:0], run.inbox.prompts = (
            run.inbox.prompts,
            (),
        )  # there was no further step for them
    conversation.turn = None
    conversation.questions.end_turn()
    conversation.announce()
    conversation.outlet.force(TurnCompleted(outcome.reason, outcome.error))


def _worst(outcomes: list[Outcome]) -> Outcome:
    failed = (outcome for outcome in outcomes if outcome.error)
    cut_short = (outcome for reason in _WORST_FIRST for outcome in outcomes if outcome.reason == reason)
    return next(iter([*failed, *cut_short, *outcomes]), Outcome("stop"))


async def _start_queued(conversation: Conversation) -> None:
    if not conversation.queue or conversation.is_closing:
        return
    prompt = conversation.queue.pop(0)
    try:
        with conversation.stop_signal() as stop:
            await answer(conversation, prompt, stop)
    except Exception as error:  # whatever it is, the words must not be lost
        conversation.queue.insert(0, prompt)
        conversation.notify(f"A queued message was not sent: {failure_of(error)}")
    conversation.note_waiting()
