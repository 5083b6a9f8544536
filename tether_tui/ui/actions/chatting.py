"""Sending, stopping, and answering a tool's question."""

import re
import time
from pathlib import Path

from tether_tui.config.files import suggestion
from tether_tui.core import protocol
from tether_tui.core.conversation import Prompt
from tether_tui.core.errors import UsageError
from tether_tui.ui.actions.table import ACTIONS, App, action
from tether_tui.ui.approval import Answer
from tether_tui.ui.sheets.sheet import Question

_COMMAND = re.compile(r"(?s)/([A-Za-z]+)(?:\s+(.*))?")
_DOUBLE_PRESS_SECONDS = 1


@action("Chatting", "Send; during a reply, queue; on an empty draft, continue an unfinished reply", "enter")
def send(app: App) -> None:
    prompt, draft = app.tray.prompt, app.draft
    if prompt and (answer := prompt.answer):
        prompt.disarm()
        app.start(_answer(app, prompt.approval.id, answer))
    elif command := _command_in(draft.editor.text.strip()):
        attachments = draft.take().attachments
        draft.attachments += attachments
        app.perform(*command)
    elif draft.editor.text.strip() or draft.attachments:
        editing = draft.editing
        app.start(deliver(app, draft.take(), editing))
    elif app.session.state.can_continue:
        app.perform("continue")


def _command_in(text: str) -> tuple[str, str] | None:
    """Anything else that starts with a slash, such as a path, is a message."""
    if not (found := _COMMAND.fullmatch(text)):
        return None
    name, argument = found[1].lower(), found[2] or ""
    commands = {name: action for name, action in ACTIONS.items() if action.usage}
    if name in commands:
        if argument and " " not in commands[name].usage:
            raise UsageError(f"/{name} takes nothing after it.")
        return name, argument
    hint = suggestion(f"/{name}", (f"/{known}" for known in commands))
    is_a_typo = not argument and hint.startswith("Did you mean") and not Path(text).exists()
    if is_a_typo:
        raise UsageError(f"There is no command /{name}.", hint)
    return None


async def deliver(app: App, prompt: Prompt, in_place_of: str | None) -> None:
    """If the message cannot be sent, it goes back into the composer."""
    session = app.session
    try:
        async with app.draft.sending:
            await app.is_ready.wait()
            full = await app.draft.with_mentions(prompt)
            if in_place_of:
                await session.call(protocol.Edit(session.id, in_place_of, full.text, full.attachments))
            else:
                await session.call(protocol.Send(session.id, full.text, full.attachments))
    except BaseException:
        if in_place_of:
            app.draft.edit(in_place_of, prompt)
        else:
            app.draft.put_back(prompt)
        raise
    app.transcript.viewport.follow()


async def _answer(app: App, call: str, answer: Answer) -> None:
    conversation, reason = app.session.id, ""
    if answer == "explain":
        if (written := await app.ask(Question("Deny", "Tell the model why, or what to do instead."))) is None:
            return
        answer, reason = "deny", written
    await app.session.call(protocol.Approve(conversation, call, answer, reason))


async def _stop(app: App) -> None:
    if queued := await app.session.call(protocol.Cancel(app.session.id, app.key_age())):
        app.draft.put_back(*queued)


@action("Chatting", "Close what is open; otherwise stop the reply", "escape")
def escape(app: App) -> None:
    transcript = app.transcript
    if app.tray.sheet:
        app.tray.sheet.close()
    elif transcript.cursor or (transcript.selection and not app.session.state.is_busy):
        transcript.cursor = transcript.selection = None
    elif app.draft.editing:
        app.draft.take()
    elif app.inspector.is_open and not app.session.state.is_busy and not app.guide.text:
        app.perform("inspector")
    else:
        app.start(_stop(app))  # even if it looks idle: a message sent just now may not have shown yet


@action("Chatting", "Stop the reply; else copy the selection; else clear the draft. Twice, quit", "ctrl+c")
def interrupt(app: App) -> None:
    transcript = app.transcript
    is_repeat = time.monotonic() - app.last_interrupt < _DOUBLE_PRESS_SECONDS
    app.last_interrupt = float("-inf")
    if app.session.state.is_busy or app.draft.sending.locked():
        app.start(_stop(app))
    elif app.tray.sheet:
        app.tray.sheet.close()
    elif transcript.selection:
        app.start(app.copy(transcript.selection.text(transcript.sync())))
        transcript.selection = None
    elif app.draft.editor.text or app.draft.attachments:
        app.draft.take()
    elif is_repeat:
        app.leave()
    else:
        app.last_interrupt = time.monotonic()
        app.tell("Press it again to quit.")


@action("Chatting", "Have the model go on from where it stopped", usage="/continue")
async def carry_on(app: App) -> None:
    await app.session.call(protocol.Continue(app.session.id))
    app.transcript.viewport.follow()


@action(
    "Chatting", "Answer again on a new branch, with another model if you name one", usage="/retry [model]"
)
async def retry(app: App, model: str, message: str | None = None) -> None:
    if model:
        await app.session.configure(model=model)
    await app.session.call(protocol.Regenerate(app.session.id, message))
    app.transcript.viewport.follow()


@action("Chatting", "Edit your last message, on a new branch", usage="/edit")
def edit(app: App, message_id: str | None = None) -> None:
    mine = (message for message in reversed(app.session.state.messages) if message.role == "user")
    message = next((message for message in mine if message_id in (None, message.id)), None)
    if message is None and message_id:
        raise UsageError("Only your own messages can be edited.")
    if message is None:
        raise UsageError("There is no message to edit yet.")
    app.draft.edit(message.id, Prompt(message.text))
    app.transcript.cursor = None


@action("Chatting", "Summarise older messages, to make room", usage="/compact")
async def compact(app: App) -> None:
    await app.session.call(protocol.Compact(app.session.id))
