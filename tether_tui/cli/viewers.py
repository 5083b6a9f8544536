"""Starts the app, or the plain chat, on a runtime."""

import asyncio
import os
import shlex
import sys
from contextlib import AbstractAsyncContextManager
from typing import TYPE_CHECKING

import click

from tether_tui.cli import output
from tether_tui.cli.invocation import Invocation, on_signals
from tether_tui.config.files import suggestion
from tether_tui.config.memory import Memory
from tether_tui.config.settings import load_settings
from tether_tui.core.conversation import Prompt
from tether_tui.core.errors import UsageError
from tether_tui.core.protocol import Runtime
from tether_tui.runtime import LocalRuntime

if TYPE_CHECKING:
    from tether_tui.ui.guide import Guide
    from tether_tui.ui.preferences import Preferences


def preferences(invocation: Invocation) -> "Preferences":
    from tether_tui.ui.preferences import Preferences

    paths = invocation.launch.paths
    memory = Memory(paths, writes=invocation.launch.save)
    return Preferences.load(load_settings(paths.settings), paths.themes, memory, invocation.theme)


def open_locally(invocation: Invocation, prompt: str) -> None:
    launch = invocation.launch
    words = ["tether"]
    if launch.home:
        words += ["--home", str(launch.home)]
    if launch.base_url:
        words += ["--base-url", launch.base_url]
    if launch.wire != "openai-chat":
        words += ["--wire", launch.wire]
    resume_as = f"{shlex.join(words)} --resume {{}}" if launch.save else ""
    asyncio.run(open_viewer(LocalRuntime(launch), invocation, prompt, resume_as=resume_as))


async def open_viewer(
    source: AbstractAsyncContextManager[Runtime],
    invocation: Invocation,
    text: str,
    *,
    resume_as: str,
    guide: "Guide | None" = None,
) -> None:
    """`resume_as` is the command that reopens a conversation, with `{}` for its id."""
    prompt = Prompt(text, invocation.attachments)
    is_plain = invocation.is_plain or os.environ.get("TERM") == "dumb"
    if not is_plain and not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise UsageError("The app needs a terminal.", "In a pipeline, use --send or --plain.")
    async with source as runtime:
        opened = await runtime.call(invocation.opening)
        if is_plain:
            from tether_tui.cli.plain import PlainChat

            conversation = await PlainChat(runtime, opened.id, invocation.launch.folder).run(prompt)
        else:
            from tether_tui.ui.app import TetherApp

            app = TetherApp(runtime, opened, preferences(invocation), invocation.launch.folder, prompt, guide)
            with on_signals(app.leave, "SIGINT", "SIGTERM", "SIGHUP"):
                conversation = await app.run_async()
            if app.return_code:
                sys.exit(app.return_code)
    if conversation and resume_as:
        output.write(f"To go on: {resume_as.replace('{}', conversation)}\n")


@click.command()
@click.argument("name", required=False)
@click.pass_obj
def demo(invocation: Invocation, name: str | None) -> None:
    """Short guided demos of streaming. They need no network or key."""
    from tether_tui.demo.demos import DEMOS
    from tether_tui.demo.stage import Stage

    if name is None:
        output.write("".join(f"tether demo {key:<13} {one.summary}\n" for key, one in DEMOS.items()))
    elif name.lower() not in DEMOS:
        raise UsageError(f"There is no demo called {name}.", suggestion(name, DEMOS))
    else:
        stage = Stage(DEMOS[name.lower()])
        asyncio.run(open_viewer(stage, invocation, "", resume_as="", guide=stage.guide))
