"""The commands that start a turn, or add to a running one."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from msgspec.structs import replace

from tether_tui.agent import loop
from tether_tui.agent.media import unsupported
from tether_tui.core import limits
from tether_tui.core.cancellation import Cancellation, StoppedError
from tether_tui.core.conversation import PAGE_SIZE, Prompt
from tether_tui.core.errors import UsageError
from tether_tui.core.messages import CONTINUATION, ToolCall
from tether_tui.runtime import branches, turns, windows
from tether_tui.runtime.conversation import Conversation
from tether_tui.runtime.plans import Assignment, model_of
from tether_tui.runtime.prompts import awaits_an_answer
from tether_tui.sessions import tree
from tether_tui.sources.mentions import still_attached
lazy from tether_tui.sources.readers import with_pdf_text


async def send(
    conversation: Conversation, prompt: Prompt, stop: Cancellation | None = None, *, steers: bool = False
) -> None:
    """`stop` is given by a caller that had slow work of its own to do first."""
    with conversation.stop_signal(stop) as signal:
        prompt = await _checked(conversation, prompt, signal)
        async with conversation.lock:
            if not conversation.is_busy:
                await turns.answer(conversation, prompt, signal)
                return
            if signal.requested and not conversation.is_closing:  # the queue has been given back already
                raise UsageError("The message was stopped before it was sent.")
            if steers and prompt.options is None and conversation.comparison is None:
                conversation.runs[0].inbox.put(prompt)
                conversation.questions.deny_approvals("They have sent a new message instead.")
            else:
                conversation.queue.append(prompt)
                conversation.note_waiting()
    await conversation.unsent.until_waiting_are_saved()  # the sender is about to forget its own copy


async def edit(
    conversation: Conversation, message: str, prompt: Prompt, keep: tuple[str, ...] | None
) -> None:
    with conversation.stop_signal() as stop:
        original = await conversation.database.read(tree.get, conversation.id, message)
        if original.role != "user" or original.calls:
            raise UsageError("Only your own messages can be edited.")
        kept = (one for one in still_attached(original, prompt) if keep is None or one.name in keep)
        prompt = replace(prompt, attachments=(*kept, *prompt.attachments))
        prompt = await _checked(conversation, prompt, stop)
        async with _when_idle(conversation, stop):
            if conversation.comparison and not _columns_with(conversation, message):
                await branches.set_up_again(conversation, original.parent)
            columns = _columns_with(conversation, message) or range(len(conversation.runs))
            await turns.start(conversation, dict.fromkeys(columns, Assignment(original.parent, prompt)), stop)


async def regenerate(conversation: Conversation, message: str | None) -> None:
    """While comparing, a message of one column has only that column answer again."""
    async with _when_idle(conversation) as stop:
        every = range(len(conversation.runs))
        prompts = {}
        for column in _columns_with(conversation, message) or every:
            start = message or conversation.runs[column].head
            if (prompt := await conversation.database.read(tree.prompt_of, conversation.id, start)) is None:
                raise UsageError("There is no answer to regenerate yet.")
            prompts[column] = prompt.id
        if (comparison := conversation.comparison) and len(prompts) == len(every):
            earlier = prompts[0] != comparison.prompt and not _columns_with(conversation, prompts[0])
            if earlier:
                await branches.start_afresh(conversation, prompts[0], every)
        await turns.start(conversation, {column: Assignment(one) for column, one in prompts.items()}, stop)


async def continue_reply(conversation: Conversation, run_id: str | None) -> None:
    with conversation.stop_signal() as stop:
        async with conversation.lock:
            await windows.follow(conversation, is_sending=True)
            await conversation.journal.commit()
            assignments = {}
            for column in _columns_to_continue(conversation, run_id):
                head = conversation.runs[column].head
                page = await conversation.database.read(tree.page, conversation.id, head, PAGE_SIZE)
                request = Assignment(head, Prompt(CONTINUATION), "continuation")
                assignments[column] = Assignment(head) if awaits_an_answer(page) else request
            await turns.start(conversation, assignments, stop)


async def compact(conversation: Conversation) -> None:
    async with _when_idle(conversation) as stop:
        conversation.require_one_run()
        await turns.start(conversation, {0: Assignment(conversation.runs[0].head, work=loop.summarise)}, stop)


async def start_own_call(conversation: Conversation, text: str, call: ToolCall, work: loop.Work) -> None:
    """A turn with no model in it: the user's message carries a call, which `work` carries out."""
    async with _when_idle(conversation) as stop:
        conversation.require_one_run()
        task = Assignment(conversation.runs[0].head, Prompt(text), own_call=call, work=work)
        await turns.start(conversation, {0: task}, stop)


@asynccontextmanager
async def _when_idle(
    conversation: Conversation, stop: Cancellation | None = None
) -> AsyncIterator[Cancellation]:
    with conversation.stop_signal(stop) as signal:
        async with conversation.lock:
            conversation.require_idle()
            await windows.follow(conversation, is_sending=True)
            yield signal


def _columns_with(conversation: Conversation, message: str | None) -> list[int]:
    runs = conversation.view.state.runs
    return [column for column, run in enumerate(runs) if any(one.id == message for one in run.messages)]


def _columns_to_continue(conversation: Conversation, run_id: str | None) -> list[int]:
    comparison = conversation.comparison
    if comparison and not comparison.prompt:
        raise UsageError("There is nothing to continue yet.")
    if comparison is None or run_id:
        if (run := conversation.run(run_id)).turn or comparison is None:
            conversation.require_idle()
        return [conversation.runs.index(run)]
    conversation.outlet.flush()
    if columns := [column for column, run in enumerate(conversation.view.state.runs) if run.can_continue]:
        return columns
    raise UsageError("None of the answers is unfinished.", "Choose one to have it go on.")


async def _checked(conversation: Conversation, prompt: Prompt, stop: Cancellation) -> Prompt:
    """Refuses what a model is known not to take, before anything is saved or sent."""
    catalog = conversation.services.catalog
    models = {model_of(conversation, column, prompt, stop) for column in range(len(conversation.runs))}
    if not prompt.text.strip() and not prompt.attachments:
        raise UsageError("The message is empty.")
    for attachment in prompt.attachments:
        if len(attachment.data) > limits.ATTACHMENT_BYTES:
            raise UsageError(limits.too_large(attachment.name, limits.ATTACHMENT_BYTES))
    if all(attachment.is_text for attachment in prompt.attachments):
        return prompt
    with suppress(StoppedError), stop.scope("agent"):  # stopped, the message is still kept
        prompt = replace(prompt, attachments=await with_pdf_text(prompt.attachments))
        for model in models:
            await catalog.describe(model)
    for attachment in prompt.attachments:
        # In a comparison, a model that cannot read it is told so, and the others go ahead.
        if all(unsupported(attachment, catalog.known(model)) for model in models):
            problem = f"{min(models)} does not take images"
            if not attachment.is_image:
                problem = f"{attachment.name} is scanned, with no text in it"
                problem += f", and {min(models)} is not known to take PDFs"
            raise UsageError(
                f"{problem}, so nothing was sent.", f"Remove {attachment.name}, or choose another model."
            )
    return prompt
