"""Starts the app, or the line chat, on a runtime."""

import asyncio
import shlex
import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, aclosing, asynccontextmanager, suppress

import click

from tether_tui.cli import output, terminal
from tether_tui.cli.invocation import Invocation, piped_input
from tether_tui.cli.signals import on_signals
from tether_tui.cli.writer import Writer
from tether_tui.config.files import suggestion
from tether_tui.config.memory import Memory
from tether_tui.config.settings import load_settings
from tether_tui.core import event_loop, limits
from tether_tui.core.conversation import ConversationState, Prompt
from tether_tui.core.errors import NotFoundError, TetherError, UsageError
from tether_tui.core.messages import Attachment
from tether_tui.core.protocol import Compare, New, OpenedConversation, Preview, Runtime, SaveDraft
from tether_tui.runtime import LocalRuntime
lazy from tether_tui.cli.linechat.chat import LineChat
lazy from tether_tui.cli.scrollback.recap import print_last_exchange
lazy from tether_tui.demo.demos import DEMOS
lazy from tether_tui.demo.presenter import Presenter
lazy from tether_tui.ui.actions.startup import Guide
lazy from tether_tui.ui.app import TetherApp
lazy from tether_tui.ui.preferences import Preferences

_RECAP_SECONDS = 0.3  # how long quitting waits for the last exchange
_SAVE_SECONDS = 2


def preferences(invocation: Invocation) -> Preferences:
    paths = invocation.launch.paths
    memory = Memory(paths, writes=invocation.launch.save)
    return Preferences.load(load_settings(paths.settings), paths.themes, memory, invocation.theme)


def open_locally(invocation: Invocation, words: str) -> None:
    launch = invocation.launch
    command = ["tether"]
    if launch.home:
        command += ["--home", str(launch.home)]
    if launch.base_url:
        command += ["--base-url", launch.base_url]
    if launch.wire != "openai-chat":
        command += ["--wire", launch.wire]
    resume_as = f"{shlex.join(command)} --resume" if launch.save else ""
    open_viewer(LocalRuntime(launch), invocation, words, resume_as=resume_as)


def open_viewer(
    source: AbstractAsyncContextManager[Runtime],
    invocation: Invocation,
    words: str,
    *,
    resume_as: str,
    guide: Guide | None = None,
    set_up: Callable[[Runtime, str], Awaitable[None]] | None = None,
) -> None:
    """`resume_as` is the command that reopens a conversation, up to its id. `set_up` gets the opened one."""
    cannot_draw = terminal.is_dumb() or (invocation.is_inline and not sys.stdout.isatty())
    is_plain = invocation.is_plain or cannot_draw
    if not is_plain and not sys.stdout.isatty():
        raise UsageError("The app needs a terminal.", "In a pipeline, give a prompt, or use --plain.")
    piped = b""
    if not is_plain and not sys.stdin.isatty():  # the plain chat reads its messages from a pipe
        piped = piped_input()
        terminal.read_keys_from_terminal()
    if invocation.is_inline and not is_plain:
        invocation.scrollback_theme()  # a wrong name is refused before anything is sent

    opening = invocation.opening
    if isinstance(opening, New) and not sys.stdin.isatty():
        opening = New()  # a draft that was left unsent waits for someone who can see it

    async def view() -> int:
        prompt = Prompt(invocation.prompt_for(words), await _attachments(invocation, piped))
        writer, status = Writer(sys.stdout), 0
        async with _flushed(writer), source as runtime:
            opened = await runtime.call(opening)
            if set_up:
                await set_up(runtime, opened.id)
            if invocation.compared:
                await runtime.call(Compare(opened.id, invocation.compared))
            if is_plain or invocation.is_inline:
                chat = LineChat(runtime, invocation, writer, is_plain=is_plain)
                conversation = await chat.run(opened, prompt)
                status, draft = chat.exit_status, chat.saved_draft
            else:
                conversation, draft = await _run_app(runtime, opened, invocation, prompt, guide)
                if isinstance(runtime, LocalRuntime):  # a remote one's replies go on without their viewer
                    runtime.begin_closing()
            if conversation and resume_as and await _was_deleted(runtime, conversation):
                kept = await _keep_draft(runtime, conversation, draft)
                writer.write(f"That conversation was deleted, so it cannot be resumed.{kept}\n")
            elif conversation:
                if not (is_plain or invocation.is_inline):
                    await _leave_last_exchange(runtime, conversation, invocation, writer)
                if resume_as:
                    writer.write(f"To go on: {resume_as} {conversation}\n")
        return status

    if status := event_loop.run(view()):
        sys.exit(status)


@asynccontextmanager
async def _flushed(writer: Writer) -> AsyncIterator[None]:
    try:
        yield
    finally:
        if writer.is_terminal:  # it may be frozen, and quitting must not wait for it
            writer.hurry()
        await writer.drain()


async def _attachments(invocation: Invocation, piped: bytes) -> tuple[Attachment, ...]:
    if not (invocation.sources or piped.strip()):
        return ()
    if len(piped) > limits.ATTACHMENT_BYTES:
        raise UsageError(limits.too_large("The piped input", limits.ATTACHMENT_BYTES))
    with terminal.passing_line() as show_progress:
        attacher = invocation.attacher(show_progress)
        named = (await attacher.gather("", invocation.sources)).prompt.attachments
        return (*named, await attacher.read_bytes(piped, "piped input")) if piped.strip() else named


async def _run_app(
    runtime: Runtime,
    opened: OpenedConversation,
    invocation: Invocation,
    prompt: Prompt,
    guide: Guide | None,
) -> tuple[str | None, Prompt]:
    """Returns the conversation to come back to, if there is one, and its saved draft."""
    app = TetherApp(runtime, opened, preferences(invocation), invocation.launch.folder, prompt, guide)
    with on_signals(app.leave, "SIGINT", "SIGTERM", "SIGHUP"):
        conversation = await app.run_async()
    if app.unsaved_drafts:
        output.complain("\n\n".join(["This could not be saved:", *app.unsaved_drafts]))
    if app.return_code:
        sys.exit(app.return_code)
    return conversation, app.chat.saver.saved(app.chat.session.id)


async def _was_deleted(runtime: Runtime, conversation: str) -> bool:
    try:
        await asyncio.wait_for(runtime.call(Preview(conversation)), _RECAP_SECONDS)
    except (TetherError, TimeoutError) as error:  # a remote runtime may be out of reach
        return isinstance(error, NotFoundError)
    return False


async def _keep_draft(runtime: Runtime, deleted: str, draft: Prompt) -> str:
    """The deletion erased a draft that has not changed since, so it is saved again. Returns what to say."""
    if draft == Prompt(""):
        return ""
    try:
        await asyncio.wait_for(
            runtime.call(SaveDraft.of(deleted, draft, with_attachments=True)), _SAVE_SECONDS
        )
    except TetherError, TimeoutError:
        return f"\nThis could not be saved:\n\n{draft.text}"
    return "\nYour draft comes back at the next start."


async def _leave_last_exchange(
    runtime: Runtime, conversation: str, invocation: Invocation, writer: Writer
) -> None:
    with suppress(TetherError, TimeoutError):  # a remote runtime may be out of reach
        async with asyncio.timeout(_RECAP_SECONDS), aclosing(runtime.subscribe(conversation)) as envelopes:
            state = (await anext(envelopes)).data
        if isinstance(state, ConversationState):
            await print_last_exchange(state, writer, invocation.scrollback_theme)


@click.command()
@click.argument("name", required=False)
@click.pass_obj
def demo(invocation: Invocation, name: str | None) -> None:
    """Short guided demos of streaming. They need no network or key."""
    if name is None:
        output.write("".join(f"tether demo {key:<13} {one.summary}\n" for key, one in DEMOS.items()))
    elif name.lower() not in DEMOS:
        raise UsageError(f"There is no demo called {name}.", suggestion(name, DEMOS))
    else:
        presenter = Presenter(DEMOS[name.lower()])
        open_viewer(presenter, invocation, "", resume_as="", guide=presenter.guide)
