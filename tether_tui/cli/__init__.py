"""The command line."""

import atexit
import gc
import os
import sys


def main() -> None:
    _replace_closed_streams()
    # httpx imports a command line of its own, with Rich and Pygments, unless that import fails.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
    # Start-up makes few cycles and a stream makes many short-lived objects, so collect less often.
    gc.set_threshold(50_000, 20, 100)
    atexit.register(gc.freeze)  # a last collection would take 50 ms, to free what is about to go anyway
    # A thread that is importing or searching hands back to the event loop within a millisecond.
    sys.setswitchinterval(0.001)
    from tether_tui.cli.root import tether

    gc.freeze()  # modules live for ever, so the first collection need not look at them
    tether(prog_name="tether")


def _replace_closed_streams() -> None:
    """After `2>&-`, Python has no such stream, and the next file to be opened would take its number."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, os.fdopen(os.open(os.devnull, os.O_RDWR), mode))
