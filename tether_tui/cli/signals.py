"""Signals, handled on the event loop."""

import asyncio
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress


@contextmanager
def on_signals(handler: Callable[[], object], *names: str) -> Iterator[None]:
    """Calls `handler` on the event loop for each of these signals that the system has."""
    loop = asyncio.get_running_loop()
    numbers = {name: getattr(signal, name) for name in names if hasattr(signal, name)}
    if "SIGHUP" in numbers and signal.getsignal(numbers["SIGHUP"]) is signal.SIG_IGN:
        del numbers["SIGHUP"]  # under `nohup`

    def relay(*_: object) -> None:
        with suppress(RuntimeError):
            loop.call_soon_threadsafe(handler)

    previous = [(number, signal.signal(number, relay)) for number in numbers.values()]
    try:
        yield
    finally:
        for number, before in previous:
            signal.signal(number, before)
