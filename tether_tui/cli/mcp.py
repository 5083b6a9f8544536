"""`tether mcp`: adds MCP servers, lists them, and signs in to them."""

import asyncio
import os
import sys
import threading
from collections import Counter
from contextlib import suppress
from functools import partial
from typing import Any
lazy import webbrowser

import click

from tether_tui.cli import output
from tether_tui.cli.invocation import Invocation
from tether_tui.config.servers import load_servers, save_server
from tether_tui.config.settings import McpServer
from tether_tui.core.errors import UsageError
from tether_tui.core.questions import FormAnswer
from tether_tui.core.text import counted, one_line
from tether_tui.runtime import Launch, LocalRuntime
from tether_tui.sources.mentions import is_url


@click.group()
def mcp() -> None:
    """Add MCP servers, list them, and sign in to them."""


@mcp.command()
@click.argument("name")
@click.argument("target", nargs=-1, required=True, metavar="URL | -- COMMAND...")
@click.option("-e", "--env", multiple=True, metavar="NAME=VALUE", help="A variable for the command.")
@click.option("-H", "--header", multiple=True, metavar="'NAME: VALUE'", help="A header for the URL.")
@click.option("--transport", type=click.Choice(["stdio", "http", "sse"]), help="Found out if it is left out.")
@click.pass_obj
def add(
    invocation: Invocation,
    name: str,
    target: tuple[str, ...],
    env: tuple[str, ...],
    header: tuple[str, ...],
    transport: Any,
) -> None:
    """Add a server to mcp.json, by its URL or by the command that starts it."""
    launch, is_remote = invocation.launch, is_url(target[0])
    if name in _configured(launch):
        raise UsageError(f"There is already a server called {name}.", "Remove it, or choose another name.")
    if is_remote and (target[1:] or env or transport == "stdio"):
        raise UsageError("A URL takes headers, but no arguments or variables.")
    if not is_remote and (header or transport in ("http", "sse")):
        raise UsageError(f"{target[0]} is not a URL.", "A URL starts with http:// or https://.")
    if is_remote:
        server = McpServer(url=target[0], headers=_pairs(header, ":"), type=transport)
    else:
        server = McpServer(target[0], target[1:], _pairs(env, "="))
    save_server(launch.paths.mcp_servers, name, server)
    output.write(f"Added {name} to {launch.paths.mcp_servers}. `tether mcp list` tries it.\n")


@mcp.command()
@click.argument("name")
@click.pass_obj
def remove(invocation: Invocation, name: str) -> None:
    """Remove a server from mcp.json, and sign out of it."""
    launch = invocation.launch
    if name in launch.settings().mcp:
        raise UsageError(f"{name} is in {launch.paths.settings}.", "Delete its table there.")
    if launch.paths.mcp_tokens.exists():
        with suppress(UsageError):  # A server that is faulty or disabled can still be removed.
            invocation.run(partial(_sign_out, name))
    save_server(launch.paths.mcp_servers, name, None)
    output.write(f"Removed {name}.\n")


@mcp.command("list")
@click.pass_obj
def list_servers(invocation: Invocation) -> None:
    """Start each server, and say what it offers or what is wrong."""

    async def survey(runtime: LocalRuntime) -> bool:
        servers = runtime.services.toolbox.servers

        async def connect(name: str) -> None:
            with suppress(UsageError):  # Its status says why.
                await (await servers.named(name)).connect(None)

        await asyncio.gather(*(connect(status.name) for status in servers.statuses))
        tools = Counter(tool.server for tool in servers.tools())
        for status in servers.statuses:
            counts = {"tool": tools[status.name], "prompt": len(status.prompts)}
            counts["resource"] = len(status.resources)
            about = status.problem or ", ".join(counted(number, noun) for noun, number in counts.items())
            mark = "✗" if status.problem else "✓"
            output.write(f"{mark} {one_line(status.name)}: {about}".replace("\n", "\n    ") + "\n")
        return bool(servers.problems)

    if not (configured := _configured(invocation.launch)):
        output.complain("There are no MCP servers yet. `tether mcp add` adds one.")
        return
    has_problems = invocation.run(survey)
    for name, server in configured.items():
        if isinstance(server, McpServer) and server.disabled:
            output.write(f"– {one_line(name)}: disabled\n")
    sys.exit(has_problems)


@mcp.command()
@click.argument("name")
@click.pass_obj
def login(invocation: Invocation, name: str) -> None:
    """Sign in to a server, in the browser."""

    async def sign_in(runtime: LocalRuntime) -> None:
        await (await runtime.services.toolbox.servers.named(name)).log_in(_show_link)

    invocation.run(sign_in)
    output.write(f"Signed in to {name}.\n")


@mcp.command()
@click.argument("name")
@click.pass_obj
def logout(invocation: Invocation, name: str) -> None:
    """Forget the sign-in to a server, and ask it to revoke the tokens."""
    was_signed_in = invocation.run(partial(_sign_out, name))
    output.write(f"Signed out of {name}.\n" if was_signed_in else f"Not signed in to {name}.\n")


async def _sign_out(name: str, runtime: LocalRuntime) -> bool:
    return await (await runtime.services.toolbox.servers.named(name)).log_out()


async def _show_link(question: Any) -> Any:
    """Asks the sign-in's form. It is cancelled when the browser comes back."""
    output.complain(f"{question.message}\n\n{question.link}\n")
    if "BROWSER" in os.environ or _has_desktop():
        threading.Thread(target=webbrowser.open, args=[question.link], daemon=True).start()
    pasted = b""
    with suppress(OSError):
        # Not `sys.stdin`, whose lock a waiting thread would still hold when Python exits.
        pasted = await asyncio.to_thread(os.read, 0, 65536)
    return FormAnswer("accept", {"address": pasted.decode(errors="replace")})


def _has_desktop() -> bool:
    """Without one, Python would start a text browser over the link."""
    is_graphical = sys.platform in ("darwin", "win32") or {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys()
    return bool(is_graphical) and "SSH_CONNECTION" not in os.environ


def _configured(launch: Launch) -> dict[str, McpServer | str]:
    return load_servers(launch.paths, launch.settings(), launch.environ, launch.folder)


def _pairs(written: tuple[str, ...], separator: str) -> dict[str, str]:
    pairs = [one.partition(separator) for one in written]
    if not all(name.strip() and found for name, found, _ in pairs):
        raise UsageError(f"Write each as NAME{separator}VALUE.")
    return {name.strip(): value.strip() for name, _, value in pairs}
