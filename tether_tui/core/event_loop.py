"""An event loop that ends as soon as its work does."""

import asyncio
from collections.abc import Callable, Coroutine
from concurrent import futures
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from tether_tui.core.threads import on_daemon_thread

_GRACE_SECONDS = 0.2  # enough for a file that is being written


def run[T](main: Coroutine[Any, Any, T]) -> T:
    """As `asyncio.run`, but it does not wait for a thread that is stuck, such as in looking up a name."""
    with asyncio.Runner() as runner:
        runner.get_loop().set_default_executor(_DaemonThreads())
        return runner.run(main)


class _DaemonThreads(ThreadPoolExecutor):
    def __init__(self) -> None:
        super().__init__()
        self._unfinished: set[Future[Any]] = set()

    def submit[**P, T](self, fn: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        result = on_daemon_thread(lambda: fn(*args, **kwargs))
        self._unfinished.add(result)
        result.add_done_callback(self._unfinished.discard)
        return result

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        futures.wait(self._unfinished.copy(), _GRACE_SECONDS)
