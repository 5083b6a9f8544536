"""Runs a shell command under the reaper, and keeps a bounded, redacted record of what it prints."""

import asyncio
import shutil
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from tether_tui.core import limits
from tether_tui.tools.secrets import LONGEST_SECRET, Secrets
from tether_tui.tools.tool import Output, Progress

_HALF = limits.TOOL_OUTPUT_CHARACTERS // 2
_KEPT_BYTES = 4 * (_HALF + LONGEST_SECRET)  # at each end; a character takes up to four
_LIVE_CHARACTERS = 2000
_LIVE_SECONDS = 0.1
_ENDING_SECONDS = 0.7  # the reaper goes on by itself after this, so that a stop is not held up
_NO_TERMINAL = {"TERM": "dumb", "NO_COLOR": "1", "PAGER": "cat", "GIT_PAGER": "cat"}


async def run_in_shell(
    command: str, folder: Path, environ: Mapping[str, str], secrets: Secrets, progress: Progress
) -> Output:
    capture = _Capture(secrets, progress)
    starting = asyncio.create_task(
        asyncio.get_running_loop().subprocess_exec(
            lambda: capture,
            *_argv(command),
            stdin=subprocess.DEVNULL if sys.platform == "win32" else subprocess.PIPE,
            stderr=subprocess.STDOUT,
            cwd=folder,
            env={**environ, **_NO_TERMINAL},
            start_new_session=True,  # it has no terminal, and gets none of the terminal's signals
        )
    )
    try:
        # If it were cancelled while it starts, asyncio would kill the reaper and leave the command running.
        await asyncio.shield(starting)
        await capture.exited.wait()
    finally:
        process, _ = await starting
        await _end(process, capture)
    if status := process.get_returncode():
        text = f"{capture.text().rstrip()}\n[Exit status {status}]".lstrip()
        return Output(text, is_error=True, summary=f"exit {status}")
    return Output(capture.text())


def _argv(command: str) -> list[str]:
    if sys.platform == "win32":
        return ["cmd", "/c", command]
    psutil = find_spec("psutil")
    assert psutil and psutil.origin
    reaper = [sys.executable, "-I", "-S", str(Path(__file__).with_name("reaper.py"))]
    shell = shutil.which("bash") or "/bin/sh"
    return [*reaper, str(Path(psutil.origin).parent.parent), shell, "-c", "--", command]


async def _end(process: asyncio.SubprocessTransport, capture: _Capture) -> None:
    if sys.platform == "win32":
        _end_tree_on_windows(process.get_pid())
    elif lifeline := process.get_pipe_transport(0):
        lifeline.close()
    with suppress(TimeoutError):
        async with asyncio.timeout(_ENDING_SECONDS):
            await capture.exited.wait()
            await capture.drained.wait()
    capture.report_now()
    if capture.exited.is_set():  # closing would kill a reaper that is still at work
        process.close()


def _end_tree_on_windows(pid: int) -> None:
    subprocess.run(["taskkill", "/F", "/T", "/PID", str(pid)], capture_output=True, check=False)


class _Capture(asyncio.SubprocessProtocol):
    """Keeps the start and the end of the output, however much of it there is."""

    def __init__(self, secrets: Secrets, progress: Progress) -> None:
        self.exited = asyncio.Event()
        self.drained = asyncio.Event()
        self._secrets = secrets
        self._progress = progress
        self._start = self._end = b""
        self._size = 0
        self._report: asyncio.TimerHandle | None = None

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        room = _KEPT_BYTES - len(self._start)
        self._size += len(data)
        self._start += data[:room]
        self._end = (self._end + data[room:])[-_KEPT_BYTES:]
        if self._report is None:
            self._report = asyncio.get_running_loop().call_later(_LIVE_SECONDS, self.report_now)

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        if fd == 1:
            self.drained.set()

    def process_exited(self) -> None:
        self.exited.set()

    def report_now(self) -> None:
        """Passes on the end of the output, if there is any news."""
        if self._report:
            self._report.cancel()
            self._report = None
            latest = (self._start + self._end)[-_KEPT_BYTES:].decode(errors="replace")
            self._progress(self._secrets.redact_end(latest, _LIVE_CHARACTERS))

    def text(self) -> str:
        if self._size == len(self._start) + len(self._end):
            return self._secrets.fit_for_model((self._start + self._end).decode(errors="replace"))
        start = self._secrets.redact_start(self._start.decode(errors="replace"), _HALF)
        end = self._secrets.redact_end(self._end.decode(errors="replace"), _HALF)
        left_out = self._size - len(start.encode()) - len(end.encode())
        return f"{start}\n[… {left_out:,} bytes left out …]\n{end}"
