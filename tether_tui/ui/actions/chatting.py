"""Sending, stopping, and going on."""

import time

from msgspec.structs import replace

from tether_tui.core import protocol, slash
from tether_tui.core.conversation import Prompt
from tether_tui.core.errors import UsageError
from tether_tui.sources.mentions import as_prompt, marked
from tether_tui.ui.actions import inspecting, tools
from tether_tui.ui.actions.commands import command_in
from tether_tui.ui.actions.models import models_called, pick_model
from tether_tui.ui.actions.table import action, perform
from tether_tui.ui.chat import ChatScreen
from tether_tui.ui.composer.draft import is_stored
from tether_tui.ui.keymap import Scope
from tether_tui.ui.widgets.field import TextField

_DOUBLE_PRESS_SECONDS = 1


@action("Chatting", "Send; during a turn, steer it; on an empty draft, continue an unfinished reply", "enter")
def send(chat: ChatScreen) -> None:
    draft = chat.draft
    if not chat.approval.selected and (command := command_in(draft.text, chat.preferences.prompts)):
        attachments = draft.take().attachments
        draft.put_back(Prompt("", attachments))
        perform(chat, *command)
    elif tools.answers_question(chat) or tools.runs_own_command(chat):
        return
    elif draft.text.strip() or draft.attachments:
        editing = draft.editing
        deliver(chat, draft.take(), in_place_of=editing)
    elif chat.transcript.state.can_continue:
        perform(chat, "continue")


def as_written(chat: ChatScreen, argument: str) -> str:
    """A command's argument as marked text, so that what was pasted into its line attaches nothing."""
    return marked(argument, chat.draft.last_taken.mentions)


def deliver(chat: ChatScreen, prompt: Prompt, *, in_place_of: str | None = None, waits: bool = False) -> None:
    """If the message cannot be sent, it goes back into the composer. If the app ends first, it is saved."""
    chat.outgoing.append(prompt)
    chat.start(_deliver(chat, prompt, in_place_of, waits, chat.stops))


async def _deliver(
    chat: ChatScreen, prompt: Prompt, in_place_of: str | None, waits: bool, stops: int
) -> None:
    session = chat.session
    try:
        async with chat.sending:
            await chat.is_ready.wait()
            full = await chat.composer.with_mentions(prompt, in_place_of)
            if chat.stops != stops:
                raise UsageError("The message was stopped before it was sent.")
            text = slash.unescaped(full.text)
            if in_place_of:
                new = tuple(one for one in full.attachments if not is_stored(one))
                keep = tuple(one.name for one in full.attachments if is_stored(one))
                await session.call(protocol.Edit(session.id, in_place_of, text, new, keep))
            else:
                command = protocol.Send if waits else protocol.Steer
                await session.call(command(session.id, text, full.attachments, prompt.options))
    except Exception:
        chat.outgoing.remove(prompt)
        if in_place_of:
            chat.draft.edit(in_place_of, prompt)
        else:
            chat.draft.put_back(prompt)
        raise
    chat.outgoing.remove(prompt)
    chat.note_unsent()
    chat.transcript.follow()


async def _stop(chat: ChatScreen) -> None:
    chat.composer.attachments.stop()
    chat.stops += 1
    chat.is_stop_unanswered = True
    queued = await chat.session.call(protocol.Cancel(chat.session.id, chat.key_age))
    chat.is_stop_unanswered = False
    if queued:
        chat.draft.put_back(*queued)


@action("Chatting", "Close what is open; otherwise stop the reply", "escape", scope=Scope.ANYWHERE)
def escape(chat: ChatScreen) -> None:
    transcript, is_busy = chat.transcript, chat.state.is_busy
    if chat.panel:
        chat.panel.close()
    elif chat.composer.is_completing:
        chat.composer.stop_completing()
    elif transcript.cursor or chat.inspector.picked or (transcript.marked and not is_busy):
        transcript.marked = None
        chat.focus_composer()
    elif chat.draft.editing:
        chat.draft.take()
    elif inspecting.is_open(chat) and not is_busy and not chat.guide.narration:
        perform(chat, "inspector")
    else:
        chat.start(_stop(chat))  # even if it looks idle: a message sent just now may not have shown yet


@action(
    "Chatting",
    "Stop the reply; else copy the selection; else clear the draft. Twice, quit",
    "ctrl+c",
    scope=Scope.ANYWHERE,
)
def interrupt(chat: ChatScreen) -> None:
    transcript, field = chat.transcript, chat.app.focused
    is_repeat = time.monotonic() - chat.last_interrupt < _DOUBLE_PRESS_SECONDS
    chat.last_interrupt = float("-inf")
    if chat.state.is_busy or chat.outgoing:
        chat.start(_stop(chat))
        if not chat.is_stop_unanswered:  # a server that answers no stop must not keep the user from quitting
            return
    if isinstance(field, TextField) and field.selected_text:
        chat.start(chat.copy(field.selected_value))
        field.move_cursor(field.cursor_location)
    elif chat.panel:
        chat.panel.close()
    elif transcript.marked:
        chat.start(chat.copy(transcript.marked.text(transcript.viewport)))
        transcript.marked = None
    elif chat.draft.text or chat.draft.attachments:
        chat.draft.take()
    elif is_repeat:
        chat.leave()
    else:
        chat.last_interrupt = time.monotonic()
        chat.tell("Press it again to quit.")


@action("Chatting", "Have the model go on from where it stopped", name="continue", command=True)
async def continue_reply(chat: ChatScreen) -> None:
    await chat.session.call(protocol.Continue(chat.session.id, chat.chosen_run))
    chat.transcript.follow()


@action("Chatting", "Answer again on a new branch, with another model if you name one", argument="model")
async def retry(chat: ChatScreen, model: str, message: str | None = None) -> None:
    if model:
        matches = await models_called(chat, model) or [
            model
        ]  # a server may have models that it does not list
        if (chosen := matches[0] if len(matches) == 1 else await pick_model(chat, "Models", model)) is None:
            return
        await chat.session.configure(model=chosen)
    await chat.session.call(protocol.Regenerate(chat.session.id, message))
    chat.transcript.follow()


@action("Chatting", "Edit your last message, on a new branch", command=True)
def edit(chat: ChatScreen, message_id: str | None = None) -> None:
    mine = (message for message in reversed(chat.transcript.state.messages) if message.role == "user")
    message = next((message for message in mine if message_id in (None, message.id)), None)
    if message is None and message_id:
        raise UsageError("Only your own messages can be edited.")
    if message is None:
        raise UsageError("There is no message to edit yet.")
    chat.draft.edit(message.id, Prompt(message.text, message.attachments))
    chat.focus_composer()


@action("Chatting", "Summarise older messages, to make room", command=True)
async def compact(chat: ChatScreen) -> None:
    await chat.session.call(protocol.Compact(chat.session.id))


@action("Chatting", "Send a message once the turn is over, instead of steering it", argument="text")
def queue(chat: ChatScreen, text: str) -> None:
    if not text:
        raise UsageError("There is nothing to queue.", "Write the message after /queue.")
    attachments, chat.draft.attachments = chat.draft.attachments, ()
    deliver(chat, replace(as_prompt(as_written(chat, text)), attachments=attachments), waits=True)
