"""Signals, handled on the event loop."""

import asyncio
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress


@contextmanager
def on_signals(handler: Callable[[], object], *names: str) -> Iterator[None]:
    """Calls `handler` on the event loop for each of these signals that the system has."""
    loop = asyncio.get_running_loop()
    numbers = {name: getattr(signal, name) for name in names if hasattr(signal, name)}
    for name in numbers.keys() & {"SIGHUP", "SIGTSTP"}:
        if signal.getsignal(numbers[name]) is signal.SIG_IGN:
            del numbers[name]  # under `nohup`, or a shell that could not bring it back

    def relay(*_: object) -> None:
        with suppress(RuntimeError):
            loop.call_soon_threadsafe(handler)

    previous = [(number, signal.signal(number, relay)) for number in numbers.values()]
    try:
        yield
    finally:
        for number, before in previous:
            signal.signal(number, before)


def suspend() -> None:
    """Does what Ctrl+Z would have done with no handler, and returns when the process goes on."""
    if sys.platform != "win32":
        handler = signal.signal(signal.SIGTSTP, signal.SIG_DFL)
        signal.raise_signal(signal.SIGTSTP)
        signal.signal(signal.SIGTSTP, handler)
