"""Blocking work that can hold up neither a stop nor quitting."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future


async def stoppable[T](work: Callable[[threading.Event], T]) -> T:
    """Runs `work` on a thread, and gives it an event that is set once nobody is waiting for it.

    Python waits at exit for the threads of `asyncio.to_thread`, so one that is stuck on a pipe or a dead
    network mount would keep Tether from quitting. It does not wait for a daemon thread.
    """
    abandoned = threading.Event()
    try:
        return await asyncio.wrap_future(on_daemon_thread(lambda: work(abandoned)))
    finally:
        abandoned.set()


def on_daemon_thread[T](work: Callable[[], T]) -> Future[T]:
    result: Future[T] = Future()

    def run() -> None:
        if result.set_running_or_notify_cancel():
            try:
                result.set_result(work())
            except BaseException as error:
                result.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return result
