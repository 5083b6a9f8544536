"""What the flags ask for, as every subcommand gets it."""

import asyncio
import signal
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import TypeVar

from tether_tui.core.messages import Attachment
from tether_tui.core.protocol import New, Open
from tether_tui.runtime import Launch, LocalRuntime

T = TypeVar("T")


@dataclass(frozen=True)
class Invocation:
    launch: Launch
    opening: New | Open
    attachments: tuple[Attachment, ...] = ()
    is_plain: bool = False
    theme: str | None = None

    def run(self, work: Callable[[LocalRuntime], Awaitable[T]]) -> T:
        async def within_runtime() -> T:
            async with LocalRuntime(self.launch) as runtime:
                await runtime.recover()
                return await work(runtime)

        return asyncio.run(within_runtime())


@contextmanager
def on_signals(handler: Callable[[], object], *names: str) -> Iterator[None]:
    """Calls `handler` on the event loop for each of these signals that the system has."""
    loop = asyncio.get_running_loop()
    numbers = [getattr(signal, name) for name in names if hasattr(signal, name)]

    def relay(*_: object) -> None:
        with suppress(RuntimeError):
            loop.call_soon_threadsafe(handler)

    previous = [(number, signal.signal(number, relay)) for number in numbers]
    try:
        yield
    finally:
        for number, before in previous:
            signal.signal(number, before)
