"""The `tether` command: from its flags to the app, the line chat, one turn or a subcommand."""

import signal
import sys
from contextlib import suppress
from dataclasses import replace
from typing import Any

import click
import msgspec

from tether_tui import __version__
from tether_tui.cli import conversations, mcp, output, providers, remote, shells
from tether_tui.cli.arguments import sort_arguments
from tether_tui.cli.flags import FLAGS, GROUPS
from tether_tui.cli.invocation import Invocation
from tether_tui.cli.viewers import demo, open_locally
from tether_tui.config.schemas import load_schema
from tether_tui.core.errors import TetherError, UsageError
from tether_tui.core.protocol import New, Open
from tether_tui.core.request import Options
from tether_tui.core.text import encodable
from tether_tui.runtime import Launch
lazy from tether_tui.cli.send import OutputStyle, send
lazy from tether_tui.config.templates import find_template

_EXAMPLES = """\b
Examples:
  tether                            open the app
  tether "why is the sky blue?"     open it with a question sent
  tether -c                         go on with the latest conversation
  tether -q how do I undo a commit  one answer, right here
  git diff | tether -q review this  with piped input
  tether --base-url http://localhost:8080/v1
  tether demo backpressure          see how streaming works
"""
_TEXT_FLAGS = ("model", "base_url", "resume", "system", "compare")
_WORDS = "tether.words"  # where the context keeps the prompt


class Tether(click.Group):
    """Takes what is not a subcommand as a prompt, and reports expected failures without a traceback."""

    def main(self, *args: Any, **settings: Any) -> Any:
        output.use_utf8()
        try:
            return super().main(*args, **settings)
        except TetherError as error:
            with suppress(TetherError, BrokenPipeError):  # there is nowhere left to say it
                output.complain(f"tether: {error}")
            sys.exit(2 if isinstance(error, UsageError) else 1)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:  # the reader has all that it wanted
            sys.exit(0)
        except KeyboardInterrupt:
            sys.exit(128 + signal.SIGINT)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        arguments = sort_arguments(self, ctx, args)
        ctx.meta[_WORDS] = encodable(" ".join(arguments.words))
        return super().parse_args(ctx, arguments.flags + arguments.subcommand)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        others = [param for param in self.get_params(ctx) if param not in FLAGS]
        for title, flags in {**GROUPS, "About": others}.items():
            with formatter.section(title):
                formatter.write_dl(list(filter(None, (flag.get_help_record(ctx) for flag in flags))))
        self.format_commands(ctx, formatter)


@click.group(
    cls=Tether,
    params=list(FLAGS),
    invoke_without_command=True,
    epilog=_EXAMPLES,
    subcommand_metavar="[PROMPT | COMMAND]",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(__version__, prog_name="tether", message="%(prog)s %(version)s")
@click.pass_context
def tether(context: click.Context, /, **flags: Any) -> None:
    """A terminal chat client for language models."""
    flags |= {name: encodable(flags[name]) for name in _TEXT_FLAGS if flags[name]}
    words, subcommand = context.meta[_WORDS], context.invoked_subcommand
    flags["send"] = _sends(flags, has_prompt=bool(words or flags["template"]))
    _refuse_contradictions(flags, subcommand)
    context.obj = invocation = _invocation(flags)
    if flags["send"]:
        forms = {
            OutputStyle.JSON: flags["as_json"],
            OutputStyle.CODE: flags["code"],
            OutputStyle.RAW: flags["raw"],
        }
        sys.exit(
            send(
                invocation,
                words,
                next((form for form, asked in forms.items() if asked), OutputStyle.RENDERED),
            )
        )
    if subcommand is None:
        open_locally(invocation, words)


def _sends(flags: dict[str, Any], *, has_prompt: bool) -> bool:
    if flags["send"] or flags["raw"] or flags["code"]:
        return True
    is_line_chat = flags["plain"] or flags["inline"]
    return has_prompt and not is_line_chat and (flags["as_json"] or not sys.stdout.isatty())


def _invocation(flags: dict[str, Any]) -> Invocation:
    launch, template = _launch(flags), None
    if flags["template"] is not None:
        template = find_template(launch.paths.prompts, flags["template"])
        launch = replace(launch, options=template.options.overlaid(launch.options))
    compared = tuple(filter(None, map(str.strip, (flags["compare"] or "").split(","))))
    if flags["compare"] is not None and len(compared) < 2:
        raise UsageError("--compare takes two to four models, with commas between them.")
    if compared:
        launch = replace(launch, options=msgspec.structs.replace(launch.options, model=None))
    resumes = flags["latest"] or flags["resume"] is not None
    return Invocation(
        launch,
        Open(flags["resume"]) if resumes else New(take_draft=True),
        sources=flags["attach"],
        template=template,
        compared=compared,
        is_plain=flags["plain"],
        is_inline=flags["inline"],
        theme=flags["theme"],
    )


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
        is_attended=not flags["send"],
    )


def _refuse_contradictions(flags: dict[str, Any], subcommand: str | None) -> None:
    resumes = flags["latest"] or flags["resume"]
    mistakes = {
        f"--json before `{subcommand}` goes with --send. Put it after.": flags["as_json"] and subcommand,
        "--json goes with --send.": flags["as_json"] and not flags["send"],
        "Give only one of --raw, --code and --json.": flags["raw"] + flags["code"] + flags["as_json"] > 1,
        "Give either --plain or --inline.": flags["plain"] and flags["inline"],
        "--wire goes with --base-url.": flags["wire"] and not flags["base_url"],
        "Give either --replies or --base-url.": flags["replies"] and flags["base_url"],
        "Give either --continue or --resume.": flags["latest"] and flags["resume"],
        "--no-save starts from nothing, so there is nothing to continue.": flags["no_save"] and resumes,
        f"A prompt does not go with `{subcommand}`.": (flags["send"] or flags["template"]) and subcommand,
    }
    for message, is_made in mistakes.items():
        if is_made:
            raise UsageError(message)


_GROUPED = (*conversations.COMMANDS, *providers.COMMANDS, *remote.COMMANDS)
for command in (*_GROUPED, mcp.mcp, demo, shells.completion):
    tether.add_command(command)
