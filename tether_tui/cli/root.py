"""The `tether` command and its flags."""

import sys
from pathlib import Path
from typing import Any, get_args

import click

from tether_tui import __version__
from tether_tui.cli import conversations, output, providers, remote
from tether_tui.cli.invocation import Invocation
from tether_tui.cli.viewers import demo, open_locally
from tether_tui.config.schemas import load_schema
from tether_tui.config.settings import WireName
from tether_tui.core.errors import TetherError, UsageError
from tether_tui.core.protocol import New, Open
from tether_tui.core.request import Effort, Options
from tether_tui.core.text import encodable
from tether_tui.runtime import Launch
from tether_tui.sources.attachments import load_attachment

_EXAMPLES = """\b
Examples:
  tether                                open the app
  tether "why is the sky blue?"         open it with a question sent
  tether -c                             go on with the latest conversation
  git diff | tether --send "review it"  one answer, to standard output
  tether --base-url http://localhost:8080/v1
  tether demo backpressure              see how streaming works
"""
_PATH = click.Path(path_type=Path, readable=False)
_TEXT_FLAGS = ("model", "base_url", "resume", "send", "system")


class Tether(click.Group):
    """Takes what is not a subcommand as a prompt, and reports expected failures without a traceback."""

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] in self.commands or ctx.resilient_parsing:
            return super().resolve_command(ctx, args)
        return "chat", chat, args

    def invoke(self, ctx: click.Context) -> Any:
        output.use_utf8()
        try:
            return super().invoke(ctx)
        except TetherError as error:
            output.complain(f"tether: {error}")
            sys.exit(2 if isinstance(error, UsageError) else 1)
        except BrokenPipeError:  # the reader has all that it wanted
            sys.exit(0)


@click.group(
    cls=Tether, invoke_without_command=True, epilog=_EXAMPLES, subcommand_metavar="[PROMPT | COMMAND]"
)
@click.option(
    "-m", "--model", metavar="NAME", help="provider/model, or the server's own name with --base-url."
)
@click.option("--base-url", metavar="URL", help="A server that is not in the config.")
@click.option(
    "--wire",
    type=click.Choice(get_args(WireName), False),
    metavar="WIRE",
    help=f"Its protocol: {', '.join(get_args(WireName))}.",
)
@click.option("-c", "--continue", "latest", is_flag=True, help="Go on with the latest conversation.")
@click.option("--resume", metavar="ID", help="Go on with this conversation.")
@click.option("--send", metavar="TEXT", help="One turn without the app. Piped input joins the prompt.")
@click.option("--json", "as_json", is_flag=True, help="With --send: one envelope a line instead of text.")
@click.option("--plain", is_flag=True, help="A line-by-line chat with no redrawing.")
@click.option(
    "--attach", type=_PATH, multiple=True, help="Attach a text file, an image or a PDF; repeatable."
)
@click.option("--schema", type=_PATH, help="Ask for JSON that fits this JSON Schema.")
@click.option("-p", "--profile", metavar="NAME", help="A profile from the config.")
@click.option("-s", "--system", metavar="TEXT", help="The system prompt.")
@click.option("--temperature", type=click.FloatRange(0, 2), metavar="0..2", help="The sampling temperature.")
@click.option(
    "--effort",
    type=click.Choice(get_args(Effort), False),
    metavar="LEVEL",
    help=f"Reasoning: {', '.join(get_args(Effort))}.",
)
@click.option("--max-tokens", type=click.IntRange(1), metavar="N", help="The longest reply.")
@click.option("--allow", metavar="TOOL", multiple=True, help="Run this tool without asking; repeatable.")
@click.option(
    "--retries", type=click.IntRange(0), metavar="N", help="Retries of a failed request (default 3)."
)
@click.option(
    "--max-steps", type=click.IntRange(1), metavar="N", help="Model requests in a turn (default 100)."
)
@click.option("--replies", metavar="FILE", help="Play a replay script instead of asking a model.")
@click.option(
    "--speed",
    type=click.FloatRange(0, min_open=True),
    default=1.0,
    metavar="X",
    help="Play it this many times as fast.",
)
@click.option("--record", type=_PATH, help="Save the replies as a replay script.")
@click.option("--theme", metavar="NAME", help="The colour theme.")
@click.option(
    "--home", type=click.Path(path_type=Path, file_okay=False), help="Keep config and data in this folder."
)
@click.option("--no-save", is_flag=True, help="Leave nothing on disk.")
@click.version_option(__version__, prog_name="tether", message="%(prog)s %(version)s")
@click.help_option("-h", "--help")
@click.pass_context
def tether(context: click.Context, /, **flags: Any) -> None:
    """A terminal chat client for language models."""
    flags |= {name: encodable(flags[name]) for name in _TEXT_FLAGS if flags[name]}
    _refuse_contradictions(flags, context.invoked_subcommand)
    launch = _launch(flags)
    resumes = flags["latest"] or flags["resume"] is not None
    opening = Open(flags["resume"]) if resumes else New(take_draft=True)
    attachments = tuple(map(load_attachment, flags["attach"]))
    context.obj = invocation = Invocation(launch, opening, attachments, flags["plain"], flags["theme"])
    if flags["send"] is not None:
        from tether_tui.cli.send import send

        sys.exit(send(invocation, flags["send"], as_json=flags["as_json"]))
    if context.invoked_subcommand is None:
        open_locally(invocation, "")


def _launch(flags: dict[str, Any]) -> Launch:
    options = Options(
        model=flags["model"],
        system=flags["system"],
        temperature=flags["temperature"],
        max_tokens=flags["max_tokens"],
        effort=flags["effort"],
        schema=flags["schema"] and load_schema(flags["schema"]),
    )
    passed_on = ("home", "base_url", "replies", "speed", "record", "profile", "retries", "max_steps", "allow")
    return Launch(
        **{name: flags[name] for name in passed_on},
        wire=flags["wire"] or "openai-chat",
        options=options,
        save=not flags["no_save"],
        is_attended=flags["send"] is None,
    )


def _refuse_contradictions(flags: dict[str, Any], subcommand: str | None) -> None:
    sends = flags["send"] is not None
    resumes = flags["latest"] or flags["resume"]
    mistakes = {
        "--json goes with --send.": flags["as_json"] and not sends,
        "--wire goes with --base-url.": flags["wire"] and not flags["base_url"],
        "Give either --replies or --base-url.": flags["replies"] and flags["base_url"],
        "Give either --continue or --resume.": flags["latest"] and flags["resume"],
        "--no-save starts from nothing, so there is nothing to continue.": flags["no_save"] and resumes,
        "--send takes its whole prompt as one argument. Put it in quotes.": sends and subcommand == "chat",
        f"--send does not go with `{subcommand}`.": sends and subcommand,
    }
    for message, is_made in mistakes.items():
        if is_made:
            raise UsageError(message)


@click.command()
@click.argument("words", nargs=-1)
@click.pass_obj
def chat(invocation: Invocation, words: tuple[str, ...]) -> None:
    """Open the app with a prompt sent. Flags go before the prompt."""
    open_locally(invocation, encodable(" ".join(words)))


@tether.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Print the shell's completion script."""
    from click.shell_completion import get_completion_class

    if script := get_completion_class(shell):
        output.write(script(tether, {}, "tether", "_TETHER_COMPLETE").source() + "\n")


for command in (*conversations.COMMANDS, *providers.COMMANDS, *remote.COMMANDS, demo):
    tether.add_command(command)
