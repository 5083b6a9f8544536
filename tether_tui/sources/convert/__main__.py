"""The converting process: takes jobs on standard input, and reports on standard output."""

import os
import queue
import sys
import threading
from contextlib import suppress
from importlib import import_module
from typing import IO

from tether_tui.core import limits
from tether_tui.core.text import one_line, quantity
from tether_tui.sources.convert.exchange import Converted, Job, Progressed, Refused, receive, send
from tether_tui.sources.errors import SourceError


def main() -> None:
    _cap_memory()
    reports = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Whatever a library prints must not get in among the reports.
    jobs: queue.SimpleQueue[Job] = queue.SimpleQueue()
    threading.Thread(target=_take_jobs, args=(jobs,), daemon=True).start()
    while True:
        send(reports, _outcome(jobs.get(), reports))


def _cap_memory() -> None:
    # Windows has no such limit, and any system refuses to raise a limit that is already lower.
    with suppress(ImportError, ValueError, OSError):
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (limits.CONVERSION_MEMORY_BYTES,) * 2)


def _take_jobs(jobs: queue.SimpleQueue[Job]) -> None:
    """Ends the process when its input closes, even in mid-job, so that it never outlives Tether."""
    try:
        while True:
            jobs.put(receive(sys.stdin.buffer, Job))
    finally:
        os._exit(0)


def _outcome(job: Job, reports: IO[bytes]) -> Converted | Refused:
    try:
        reader = import_module(f"{__package__}.{job.format.value}")
        converted: Converted = reader.convert(job, lambda step: send(reports, Progressed(step)))
    except SourceError as error:
        return Refused(error.failure.message, error.failure.hint)
    except MemoryError:
        cap = quantity(limits.CONVERSION_MEMORY_BYTES, "B")
        return Refused(f"Reading {job.name} takes more memory than the limit of {cap}.")
    except ImportError as error:
        return Refused(f"Cannot read {job.name}: {error}.", "Install Tether again to get its readers.")
    except Exception as error:  # Each library has errors of its own for a damaged file.
        return Refused(f"{job.name} is damaged: {one_line(str(error) or type(error).__name__).rstrip('.')}.")
    return converted


main()
