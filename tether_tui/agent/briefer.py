"""Finds out what the model should be told: the date, the place, and a trusted project's instructions."""

from collections.abc import Callable, Sequence
from datetime import date
from pathlib import Path
lazy import platform
lazy import shutil

from msgspec.structs import replace

from tether_tui.agent.briefing import last_told, preamble
from tether_tui.config.paths import Paths
from tether_tui.config.trust import TrustedFolders
from tether_tui.core.errors import UsageError
from tether_tui.core.messages import Briefing, Message
from tether_tui.core.protocol import BriefingStatus
from tether_tui.core.request import Options
from tether_tui.core.text import encodable
from tether_tui.core.threads import stoppable
lazy from tether_tui.sources.instructions import find_instructions, read_instructions


class Briefer:
    def __init__(self, paths: Paths, *, is_attended: bool, today: Callable[[], date] = date.today) -> None:
        self._trusted = TrustedFolders(paths)
        self._is_attended = is_attended
        self._today = today

    async def next(
        self, path: Sequence[Message], options: Options, folder: str, *, has_tools: bool
    ) -> Briefing | None:
        """What the message that follows `path` carries. None if the model knows it all already."""
        told = last_told(path)
        briefing = replace(told, date=self._date()) if options.preamble else told
        if not (self._is_attended or has_tools):
            # A script gets the request that it wrote. Only a date that was told, and is now wrong, is mended.
            return briefing if told.date and briefing != told else None
        if options.preamble:
            briefing = replace(briefing, is_in_terminal=told.is_in_terminal or self._is_attended)
        if options.preamble and has_tools:
            briefing = replace(briefing, folder=encodable(folder), system=_system(), shell=_shell())
        name, instructions = await stoppable(lambda _: self._trusted_instructions(Path(folder)))
        briefing = replace(briefing, instructions_file=name, instructions=instructions)
        return None if briefing == told else briefing

    async def status(
        self, path: Sequence[Message], options: Options, folder: str, *, has_tools: bool
    ) -> BriefingStatus:
        first = path[0].briefing if path else await self.next(path, options, folder, has_tools=has_tools)
        file, is_trusted = await stoppable(lambda _: self._find(Path(folder)))
        return BriefingStatus(preamble(first, options), folder, encodable(str(file or "")), is_trusted)

    async def trust(self, folder: str, is_trusted: bool) -> None:
        def remember() -> None:
            if (file := find_instructions(Path(folder))) is None:
                raise UsageError(f"There is no AGENTS.md or CLAUDE.md in {folder}.")
            if is_trusted:
                read_instructions(file)  # If it cannot be sent, now is the time to say so.
            self._trusted.remember(file.parent, is_trusted=is_trusted)

        await stoppable(lambda _: remember())

    def _find(self, folder: Path) -> tuple[Path | None, bool | None]:
        file = find_instructions(folder)
        return file, self._trusted.answer_for(file.parent) if file else None

    def _trusted_instructions(self, folder: Path) -> tuple[str, str]:
        file, is_trusted = self._find(folder)
        return (file.name, read_instructions(file)) if file and is_trusted else ("", "")

    def _date(self) -> str:
        today = self._today()
        return f"{today:%A}, {today.isoformat()}"


def _system() -> str:
    return platform.system().replace("Darwin", "macOS")


def _shell() -> str:
    """The shell that `run_command` uses, which need not be the user's own."""
    if platform.system() == "Windows":
        return "cmd.exe"
    return "bash" if shutil.which("bash") else "sh"
