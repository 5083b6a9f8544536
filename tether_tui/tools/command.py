"""The tool that runs a shell command."""

import re
import sys
from functools import partial
from glob import iglob
from itertools import islice
from pathlib import Path
from typing import ClassVar

from pydantic import Field

from tether_tui.sources.disk import home_expanded
from tether_tui.tools.builtin import Builtin, ToolContext
from tether_tui.tools.process import run_in_shell
from tether_tui.tools.shell_syntax import simple_commands
from tether_tui.tools.tool import Plan, Words
from tether_tui.tools.workspace import Workspace

_MOST_MATCHES = 1000  # of one glob


class RunCommand(Builtin):
    """Run a shell command in the working directory. It gets no input, and nothing it starts outlives it."""

    name: ClassVar = "run_command"
    command: str = Field(min_length=1, pattern=r"^[^\x00]*$")

    def plan(self, context: ToolContext) -> Plan:
        folder, secrets = context.workspace.root, context.secrets
        return Plan(
            title="Run this command",
            run=partial(run_in_shell, self.command, folder, secrets.command_environ(), secrets),
            preview=self.command,
            form="command",
            scope=self.command,
            covers="this command",
            commands=self._commands(context.workspace),
        )

    def _commands(self, workspace: Workspace) -> tuple[Words, ...]:
        """A prefix such as `cat *` must not become a standing permission to read `.env`."""
        commands = () if sys.platform == "win32" else simple_commands(self.command)  # cmd is not bash
        arguments = (argument for words in commands for argument in words[1:])
        return () if any(_names_a_sensitive_file(one, workspace) for one in arguments) else commands


def _names_a_sensitive_file(argument: str, workspace: Workspace) -> bool:
    for name in re.split("[=:]", argument):  # as in `--file=.env` and `HEAD:.env`
        written = workspace.root / home_expanded(name)
        # Like bash, and unlike Path.glob, this leaves out names that start with a dot.
        matches = islice(iglob(str(written)), _MOST_MATCHES)  # noqa: PTH207
        paths = [written, *(Path(match).resolve() for match in matches)]
        if any(map(workspace.is_sensitive_path, paths)):
            return True
    return False
