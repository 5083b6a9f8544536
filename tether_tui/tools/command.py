"""The tool that runs a shell command."""

import asyncio
import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from typing import ClassVar

from pydantic import Field

from tether_tui.core import limits
from tether_tui.tools.builtin import Builtin, ToolContext
from tether_tui.tools.tool import Output, Plan, Progress

_HALF = limits.TOOL_OUTPUT_CHARACTERS // 2
_LIVE_BYTES = 2000
_DRAIN_SECONDS = 1
# The first subshell waits for its input to close, so the group ends even if Tether is killed.
_TIED_TO_TETHER = 'exec 3<&0 </dev/null; (read _ <&3; kill -KILL 0) >/dev/null 2>&1 & exec "$0" -c "$1" 3<&-'


class RunCommand(Builtin):
    """Run a shell command in the working directory. It gets no input, and nothing it starts outlives it."""

    name: ClassVar = "run_command"
    command: str = Field(min_length=1, pattern=r"^[^\x00]*$")

    def plan(self, context: ToolContext) -> Plan:
        return Plan(
            title="Run this command",
            run=lambda progress: _run(self.command, context, progress),
            preview=self.command,
            form="command",
            scope=self.command,
        )


class _Capture(asyncio.SubprocessProtocol):
    """Keeps the start and the end of the output, however much of it there is."""

    def __init__(self, progress: Progress) -> None:
        self.exited = asyncio.Event()
        self.drained = asyncio.Event()
        self._progress = progress
        self._start = self._end = b""
        self._size = 0

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        room = _HALF - len(self._start)
        self._size += len(data)
        self._start += data[:room]
        self._end = (self._end + data[room:])[-_HALF:]
        self._progress((self._start + self._end)[-_LIVE_BYTES:].decode(errors="replace"))

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        if fd == 1:
            self.drained.set()

    def process_exited(self) -> None:
        self.exited.set()

    def text(self) -> str:
        left_out = self._size - len(self._start) - len(self._end)
        cut = f"\n[… {left_out:,} bytes left out …]\n".encode() if left_out else b""
        return (self._start + cut + self._end).decode(errors="replace")


async def _run(command: str, context: ToolContext, progress: Progress) -> Output:
    if sys.platform == "win32":
        argv = ["cmd", "/c", command]
    else:
        argv = ["/bin/sh", "-c", _TIED_TO_TETHER, shutil.which("bash") or "/bin/sh", command]
    capture = _Capture(progress)
    starting = asyncio.create_task(
        asyncio.get_running_loop().subprocess_exec(
            lambda: capture,
            *argv,
            stderr=subprocess.STDOUT,
            cwd=context.workspace.root,
            env={**context.environ, "TERM": "dumb", "NO_COLOR": "1", "PAGER": "cat", "GIT_PAGER": "cat"},
            start_new_session=True,  # no terminal, and a process group of its own
        )
    )
    try:
        # Stopped while it starts, asyncio would kill the leader alone and wait for the rest for ever.
        await asyncio.shield(starting)
        await capture.exited.wait()
    finally:
        process, _ = await starting
        _end_group(process.get_pid())
        with suppress(TimeoutError):
            async with asyncio.timeout(_DRAIN_SECONDS):
                await capture.exited.wait()
                await capture.drained.wait()
        process.close()
    if status := process.get_returncode():
        return Output(f"{capture.text().rstrip()}\n[Exit status {status}]".lstrip(), is_error=True)
    return Output(capture.text())


def _end_group(leader: int) -> None:
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(leader)], capture_output=True, check=False)
    else:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(leader, signal.SIGKILL)
