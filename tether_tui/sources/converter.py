"""Runs the readers of documents and images in a child process.

A thread inside a C library cannot be stopped, has no limit on its memory, and takes the app with it if it
crashes. A process has none of these faults.
"""

import os
import subprocess
import sys
import threading
import time
from contextlib import suppress

from tether_tui.core import limits
from tether_tui.core.text import duration, quantity
from tether_tui.sources.convert import exchange
from tether_tui.sources.convert.exchange import Converted, Job, Progressed, ProgressNote, Refused
from tether_tui.sources.errors import SourceError

_WATCH_SECONDS = 0.05


class Converter:
    """Starts its process at the first job, and keeps it for the next, since a folder may hold hundreds."""

    def __init__(self, abandoned: threading.Event) -> None:
        self._abandoned = abandoned
        self._process: subprocess.Popen[bytes] | None = None
        self._deadline = 0.0

    def convert(self, job: Job, progress: ProgressNote) -> Converted:
        """Blocks, but not for long after `abandoned` is set."""
        self._deadline = time.monotonic() + limits.CONVERSION_SECONDS
        process = self._process = self._process or self._start()
        assert process.stdin and process.stdout
        try:
            exchange.send(process.stdin, job)
            while isinstance(
                report := exchange.receive(process.stdout, exchange.ConverterMessage), Progressed
            ):
                progress(f"{job.name}: {report.step}")
        except EOFError, OSError:
            self.close()
            raise SourceError(self._cause_of_death(job.name)) from None
        self._deadline = float("inf")
        if isinstance(report, Refused):
            raise SourceError(report.message, report.hint)
        assert isinstance(report, Converted)
        return report

    def close(self) -> None:
        process, self._process = self._process, None
        if process:
            with suppress(OSError), process:  # Leaving the block closes its pipes and waits for it.
                process.kill()

    def _start(self) -> subprocess.Popen[bytes]:
        # Without -P, a file called mammoth.py in the working directory would be imported and run.
        command = [sys.executable, "-P", "-m", "tether_tui.sources.convert"]
        environ = {**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
        try:
            process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env=environ,
                start_new_session=True,
            )
        except OSError as error:
            raise SourceError(f"Cannot start the reader of documents: {error.strerror}.") from None
        threading.Thread(target=self._watch, args=(process,), daemon=True).start()
        return process

    def _watch(self, process: subprocess.Popen[bytes]) -> None:
        while process.poll() is None:
            if self._abandoned.wait(_WATCH_SECONDS) or time.monotonic() > self._deadline:
                process.kill()
                return

    def _cause_of_death(self, name: str) -> str:
        if self._abandoned.is_set():
            return f"Reading {name} was stopped."
        if time.monotonic() > self._deadline:
            return f"Reading {name} takes longer than the limit of {duration(limits.CONVERSION_SECONDS)}."
        cap = quantity(limits.CONVERSION_MEMORY_BYTES, "B")
        return f"{name} is damaged, or reading it takes more memory than the limit of {cap}."
