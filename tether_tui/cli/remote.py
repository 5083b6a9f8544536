"""The subcommands that put a runtime on the network, and use one from there."""

import os
import shlex
from functools import partial
lazy import secrets

import click
import msgspec
from click.core import ParameterSource

from tether_tui.cli import output
from tether_tui.cli.invocation import Invocation
from tether_tui.cli.signals import on_signals
from tether_tui.cli.viewers import open_viewer
from tether_tui.config.files import suggestion
from tether_tui.core.errors import UsageError
from tether_tui.core.protocol import Configure, ListProfiles, Runtime
from tether_tui.runtime import Launch, LocalRuntime
lazy from tether_tui.remote.client import RemoteRuntime

# These set up a runtime, and `attach` has none of its own. To ignore the first three would mislead the user
# about where their words go.
_REFUSED_FLAGS = ("base_url", "replies", "no_save")
_IGNORED_FLAGS = ("speed", "record", "allow", "max_steps", "retries")


@click.command()
@click.option(
    "--port",
    metavar="N",
    type=click.IntRange(0, 65535),
    default=7878,
    show_default=True,
    help="0 takes any free port.",
)
@click.option(
    "--host", metavar="ADDRESS", default="127.0.0.1", show_default=True, help="The address to listen on."
)
@click.option(
    "--allow-host", "names", metavar="NAME", multiple=True, help="Another name that clients reach it by."
)
@click.option(
    "--allow-origin", "sites", metavar="ORIGIN", multiple=True, help="A site whose pages may call it."
)
@click.pass_obj
def serve(
    invocation: Invocation, port: int, host: str, names: tuple[str, ...], sites: tuple[str, ...]
) -> None:
    """Carry conversations over SSE and WebSocket."""
    try:
        from tether_tui.remote.gate import parse_origin
        from tether_tui.remote.server import Server, listen
    except ImportError as error:
        hint = "Install Tether with its `serve` extra."
        raise UsageError(f"The server needs {error.name}.", hint) from None
    origins = [parse_origin(site) for site in sites]
    own_names = names if host in ("0.0.0.0", "::") else (host, *names)
    given = os.environ.get("TETHER_TOKEN", "").strip()
    token = given or secrets.token_urlsafe(24)
    with listen(host, port) as listener:
        address = f"[{host}]" if ":" in host else host
        url = f"http://{address}:{listener.getsockname()[1]}"

        async def run(runtime: LocalRuntime) -> None:
            server = Server(runtime, token, own_names, origins=origins)
            output.write(f"Listening on {url}\n" + ("" if given else f"TETHER_TOKEN={token}\n"))
            with on_signals(server.stop, "SIGINT", "SIGTERM"):
                await server.serve([listener])

        invocation.run(run)


@click.command()
@click.argument("url")
@click.pass_context
def attach(context: click.Context, url: str) -> None:
    """Open the app on a remote runtime. TETHER_TOKEN holds its token."""
    for name in (*_REFUSED_FLAGS, *_IGNORED_FLAGS):
        if context.find_root().get_parameter_source(name) is ParameterSource.COMMANDLINE:
            problem = f"--{name.replace('_', '-')} has no effect here. Give it to `tether serve`."
            if name in _REFUSED_FLAGS:
                raise UsageError(problem)
            output.complain(f"tether: {problem}")
    if not (token := os.environ.get("TETHER_TOKEN", "").strip()):
        raise UsageError("TETHER_TOKEN is not set.", "Set it to the token that `tether serve` printed.")
    invocation: Invocation = context.obj
    open_viewer(
        RemoteRuntime(url, token),
        invocation,
        "",
        resume_as=f"tether attach {shlex.quote(url)} --resume",
        set_up=partial(_pass_on_options, invocation.launch),
    )


async def _pass_on_options(launch: Launch, runtime: Runtime, conversation: str) -> None:
    """The server has not seen this command line, so `--model` and the like are set on the conversation."""
    options = launch.options
    if launch.profile:
        profiles = await runtime.call(ListProfiles())
        if launch.profile not in profiles:
            hint = suggestion(launch.profile, profiles) if profiles else ""
            raise UsageError(f"The server has no profile called {launch.profile}.", hint)
        options = profiles[launch.profile].overlaid(options)
    if given := tuple(msgspec.to_builtins(options)):
        await runtime.call(Configure(conversation, options, only=given))


COMMANDS = (serve, attach)
