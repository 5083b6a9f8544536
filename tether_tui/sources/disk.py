"""Reads files that may turn out to be something else."""

import os
import stat
from pathlib import Path

from tether_tui.core import limits
from tether_tui.sources.errors import SourceError


def home_expanded(name: str) -> str:
    """Unlike `Path.expanduser`, this takes a name such as Word's `~$report.docx` as it is."""
    return name if "\0" in name else os.path.expanduser(name)  # noqa: PTH111


def read_regular_file(path: Path | str, name: str, limit: int) -> bytes:
    """Refuses a pipe or a device, which could block forever."""
    try:
        with open(path, "rb", buffering=0, opener=_open_without_blocking) as file:
            status = os.fstat(file.fileno())
            if not stat.S_ISREG(status.st_mode):
                raise SourceError(f"{name} is not a regular file.")
            if status.st_size > limit:
                raise SourceError(limits.too_large(name, limit))
            return file.readall() or b""
    except FileNotFoundError:
        raise SourceError(f"There is no file {name}.") from None
    except OSError as error:
        raise SourceError(f"Cannot read {name}: {error.strerror}.") from None


def _open_without_blocking(path: str, flags: int) -> int:
    """Opening a FIFO otherwise waits until some program opens its other end."""
    return os.open(path, flags | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_NOCTTY", 0))
