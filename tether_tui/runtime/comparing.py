"""The commands that begin, end and bring back a comparison."""

import asyncio
from collections.abc import Sequence
from typing import get_args

from msgspec.structs import replace

from tether_tui.config.providers import CUSTOM
from tether_tui.core.conversation import MOST_COMPARED, Contender, ConversationState
from tether_tui.core.errors import UsageError
from tether_tui.core.messages import Branch, Message, new_id
from tether_tui.core.request import TOUR, Effort, Options
from tether_tui.runtime import branches, turns, windows
from tether_tui.runtime.choices import Choices
from tether_tui.runtime.conversation import Conversation
from tether_tui.runtime.details import differences
from tether_tui.runtime.plans import Assignment
from tether_tui.runtime.run import Run
from tether_tui.sessions import comparisons, tree
from tether_tui.sessions.comparisons import Position
from tether_tui.sessions.entries import ComparisonStart

_HOW_MANY = f"A comparison takes 2 to {MOST_COMPARED} models."
_ANSWER_COUNTS = "The answer that is there counts as one."


async def compare(conversation: Conversation, names: Sequence[str], choices: Choices, *, again: bool) -> None:
    labels = [name.strip() for name in names]
    if not (2 - again <= len(labels) <= MOST_COMPARED and all(labels)):
        raise UsageError(_HOW_MANY, _ANSWER_COUNTS if again else "")
    with conversation.stop_signal() as stop:
        overlays = [await _options_named(conversation, label, choices) for label in labels]
        async with conversation.lock:
            conversation.require_idle()
            await windows.follow(conversation)
            shown = conversation.comparison
            if shown and not again and labels == [one.label for one in shown.contenders]:
                return
            if shown and shown.prompt:
                conversation.require_one_run()
            base = conversation.details.options
            if base.model is None:
                await conversation.configure({"model": overlays[0].model})
            varied = sorted({"model", *(name for one in overlays for name in differences(Options(), one))})
            pairs = zip(labels, overlays, strict=True)
            contenders = [Contender(new_id(), label, base.overlaid(overlay)) for label, overlay in pairs]
            if not again:
                await branches.set_up(conversation, contenders, varied, conversation.runs[0].head)
                return
            prompt = await _ask_others(conversation, contenders, overlays, varied)
            others = range(1, len(conversation.runs))
            await turns.start(conversation, dict.fromkeys(others, Assignment(prompt)), stop)


async def keep(conversation: Conversation, run_id: str) -> None:
    async with conversation.lock:
        kept = conversation.run(run_id)
        comparison = conversation.comparison
        assert comparison
        column = conversation.runs.index(kept)
        await _stop_all_but(conversation, kept)
        await conversation.journal.commit()
        siblings = await conversation.database.read(tree.children, conversation.id, comparison.prompt)
        head = kept.turn.head if kept.turn else kept.head
        await conversation.database.write(comparisons.store_position, conversation.id, Position((head,)))
        options = conversation.options_of(column)
        conversation.outlet.flush()  # nothing more may go out under the run's id
        conversation.runs, conversation.comparison, kept.lane.run = [kept], None, None
        kept.lane.hold_back(replace(kept.lane.pace, paused=False, delay=0))
        if kept.turn:
            _show_still_working(conversation, kept, run_id, siblings)
        else:
            await conversation.show(conversation.position)
        if comparison.prompt:
            if recorder := conversation.services.recorder:
                recorder.note_kept(column)
            await conversation.configure(differences(conversation.details.options, options))


async def show_again(conversation: Conversation, message: str | None) -> None:
    async with conversation.lock:
        conversation.require_idle()
        read, head = conversation.database.read, conversation.runs[0].head
        await conversation.journal.commit()
        if message:
            answer: Message | None = await read(tree.get, conversation.id, message)
        elif conversation.comparison and conversation.comparison.prompt:
            return
        else:
            path = await read(tree.page, conversation.id, head, -1)
            answer = next((one for one in reversed(path) if one.branch and one.role != "user"), None)
        if answer is None or answer.branch is None or answer.role == "user" or answer.parent is None:
            raise UsageError("There is only one answer, so there is nothing to compare.", "Use /compare.")
        known = await read(comparisons.recorded, conversation.id)
        found = next((one for one in known if answer.id in one.runs), None)
        comparison = found or await _of_siblings(conversation, answer, answer.parent)
        position = await read(comparisons.position_of, conversation.id, comparison)
        await branches.go_to(conversation, position, is_new=found is None)


async def _options_named(conversation: Conversation, name: str, choices: Choices) -> Options:
    """What MODEL, MODEL@EFFORT, MODEL@PROFILE or PROFILE sets. A model's own name may hold an @ too."""
    profiles, present = conversation.services.settings.profiles, conversation.details.options.model
    if present == TOUR:
        raise UsageError("The tour is only a script.", "Choose a real model with /model first.")
    model, _, suffix = name.rpartition("@")
    if model and suffix in get_args(Effort):
        options = replace(Options(model), effort=suffix)
    elif model and suffix in profiles:
        options = replace(profiles[suffix], model=model)
    else:
        options = profiles.get(name) or Options(name)
    if present in conversation.services.catalog.scripted:  # one script plays every column
        return replace(options, model=present)
    if not (options.model or present):
        raise UsageError(f"The profile {name} names no model.", f"Write it as MODEL@{name}.")
    return await choices.with_full_name(options if options.model else replace(options, model=present))


async def _ask_others(
    conversation: Conversation, named: Sequence[Contender], overlays: Sequence[Options], varied: Sequence[str]
) -> str:
    """Shows the last answer beside empty columns for the others. Returns the id of its prompt.

    Among several names, that of the answer's own model stands for the answer. Alone, it asks again.
    """
    read, head = conversation.database.read, conversation.runs[0].head
    prompt = await read(tree.prompt_of, conversation.id, head)
    answer = await read(comparisons.column, conversation.id, prompt.id, head) if prompt else ()
    if prompt is None or prompt.calls or not answer:
        raise UsageError("There is no answer to compare with yet.")
    known = await read(comparisons.recorded, conversation.id)
    first = _contender(conversation, answer, known)
    others, repeats = list(named), [_is_just(first.label, overlay) for overlay in overlays]
    is_scripted = first.options.model in conversation.services.catalog.scripted  # it plays every column
    if len(others) > 1 and any(repeats) and not is_scripted:
        del others[repeats.index(True)]
    if len(others) >= MOST_COMPARED:
        raise UsageError(_HOW_MANY, _ANSWER_COUNTS)
    comparison = ComparisonStart(new_id(), prompt.id, (first, *others), tuple(varied))
    await branches.go_to(conversation, Position((head, *[prompt.id] * len(others)), comparison), is_new=True)
    return prompt.id


def _is_just(model: str, overlay: Options) -> bool:
    """Whether it names this model and sets nothing else. To Ollama, `smol` is `smol:latest`."""
    names = {one.removeprefix(f"{CUSTOM}/").removesuffix(":latest") for one in (model, overlay.model or "")}
    return len(names) == 1 and overlay == Options(overlay.model)


async def _of_siblings(conversation: Conversation, answer: Message, prompt: str) -> ComparisonStart:
    """For answers that were given one after another: this one, and the newest of the others."""
    read = conversation.database.read
    siblings = await read(tree.children, conversation.id, prompt)
    others = [one for one in siblings if one != answer.id][-(MOST_COMPARED - 1) :]
    firsts = [
        await read(tree.page, conversation.id, one, 1) for one in siblings if one in (answer.id, *others)
    ]
    contenders = tuple(_contender(conversation, first, ()) for first in firsts)
    return ComparisonStart(new_id(), prompt, contenders, ("model",))


def _contender(
    conversation: Conversation, answer: Sequence[Message], known: Sequence[ComparisonStart]
) -> Contender:
    """The column for an answer that exists already. A model that is out of reach keeps only its label."""
    present = conversation.details.options
    options = branches.options_on(answer, known, present)
    is_usable = options.model and conversation.can_switch_to(options.model)
    label = (options.model or "").removeprefix(f"{CUSTOM}/")
    return Contender(answer[0].id, label, options if is_usable else present)


async def _stop_all_but(conversation: Conversation, kept: Run) -> None:
    others = [run for run in conversation.runs if run is not kept]
    for run in others:
        run.stop()
    await asyncio.gather(*(run.task for run in others if run.task))


def _show_still_working(conversation: Conversation, kept: Run, run_id: str, siblings: list[str]) -> None:
    """A reply that is arriving is not in the database yet, so viewers get it from the live state."""
    assert kept.turn
    siblings = list(dict.fromkeys([*siblings, run_id]))
    fork = Branch(siblings.index(run_id) + 1, len(siblings)) if len(siblings) > 1 else None
    if kept.turn.first_id:
        kept.turn.branch = fork

    def marked(message: Message) -> Message:
        return replace(message, branch=fork) if message.id == run_id else message

    def alone(state: ConversationState) -> ConversationState:
        column = state.column(run_id)
        messages = tuple(map(marked, column.messages))
        streaming = column.streaming and marked(column.streaming)
        return replace(column, messages=messages, streaming=streaming, options=state.options, cost=state.cost)

    conversation.view.reset(alone)
