"""The command line."""

import gc
import sys


def main() -> None:
    # httpx imports a command line of its own, with Rich and Pygments, unless that import fails.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
    # Start-up makes few cycles and a stream makes many short-lived objects, so collect less often.
    gc.set_threshold(20_000, 20, 100)
    from tether_tui.cli.root import tether

    tether(prog_name="tether")
