"""Runs the real program on a pseudo-terminal."""

import fcntl
import os
import pty
import re
import signal
import struct
import subprocess
import sys
import termios
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import pyte

PATIENCE = float(os.environ.get("PATIENCE", "60"))  # seconds before a test gives up waiting
TETHER = [sys.executable, "-m", "tether_tui"]
_UNKNOWN_TO_PYTE = re.compile(rb"\x1b\[[<>=][0-9;]*u|\x1b\[\?\d+\$p")


def environment(**extra: str) -> dict[str, str]:
    return {
        "PATH": "/usr/bin:/bin",
        "LANG": "C.UTF-8",
        "TERM": "xterm-256color",
        "COLORTERM": "truecolor",
        **extra,
    }


def wait_until(
    condition: Callable[[], object], describe: Callable[[], object] = str, seconds: float = PATIENCE
) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting\n{describe()}"
        time.sleep(0.01)


class Terminal:
    def __init__(
        self,
        arguments: list[str],
        folder: Path,
        columns: int = 80,
        rows: int = 24,
        program: Sequence[str] = TETHER,
        **environ: str,
    ) -> None:
        self.fd, self.child_fd = pty.openpty()
        self.modes_at_start = termios.tcgetattr(self.fd)
        self.output = bytearray()
        self._screen = pyte.Screen(columns, rows)
        self._stream = pyte.ByteStream(self._screen)
        self._fed = 0
        self.resize(columns, rows)
        self.process = subprocess.Popen(
            [*program, *arguments],
            stdin=self.child_fd,
            stdout=self.child_fd,
            stderr=self.child_fd,
            cwd=folder,
            env=environment(**environ),
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        self.is_reading = threading.Event()  # cleared, the terminal is frozen
        self.is_reading.set()
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def resize(self, columns: int, rows: int) -> None:
        self._screen.resize(rows, columns)
        fcntl.ioctl(self.fd, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def type(self, keys: str) -> None:
        data = memoryview(keys.encode())
        while data:
            data = data[os.write(self.fd, data) :]

    def send(self, line: str) -> None:
        self.type(f"\x1b[200~{line}\x1b[201~\r")

    @property
    def screen(self) -> pyte.Screen:
        new = bytes(self.output[self._fed :])
        self._fed += len(new)
        self._stream.feed(_UNKNOWN_TO_PYTE.sub(b"", new))
        return self._screen

    @property
    def text(self) -> str:
        screen = self.screen
        rows = ("".join(screen.buffer[y][x].data for x in range(screen.columns)) for y in range(screen.lines))
        return "\n".join(row.rstrip() for row in rows)

    def wait_for(self, text: str) -> None:
        wait_until(lambda: text in self.text, lambda: f"for {text!r} in\n{self.text}")

    def close(self) -> None:
        if self.process.poll() is None:
            self.process.send_signal(signal.SIGKILL)
        self.process.wait()
        self.is_reading.set()
        os.close(self.child_fd)
        self._reader.join(2)
        os.close(self.fd)

    def _read(self) -> None:
        with suppress(OSError):
            while self.is_reading.wait() and (data := os.read(self.fd, 1 << 16)):
                self.output += data
