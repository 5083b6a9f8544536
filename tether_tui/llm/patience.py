"""A limit on how long a server may say nothing."""

import asyncio
import time
from types import TracebackType


class Patience:
    """Raises TimeoutError from a `with` block that lasts longer than `seconds`.

    Only time inside a block counts, so a slow consumer is never taken for a silent server.
    Unlike `asyncio.timeout` it keeps one timer for all blocks, so it can wrap every read.
    """

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self.waited = 0.0  # in all blocks so far
        self._since: float | None = None
        self._timer: asyncio.TimerHandle | None = None
        self._task: asyncio.Task[object] | None = None
        self._ran_out = False

    def change_to(self, seconds: float) -> None:
        self.seconds = seconds
        self.close()

    def close(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None

    def __enter__(self) -> None:
        self._since = time.monotonic()
        if self._timer is None:
            self._task = asyncio.current_task()
            self._check()

    def __exit__(
        self, kind: type[BaseException] | None, _: BaseException | None, __: TracebackType | None
    ) -> None:
        self.waited += time.monotonic() - (self._since or 0)
        self._since = None
        if self._ran_out and self._task and kind is asyncio.CancelledError and self._task.uncancel() == 0:
            self._ran_out = False
            raise TimeoutError

    def _check(self) -> None:
        self._timer = None
        if self._since is None or self._task is None:
            return
        if (left := self._since + self.seconds - time.monotonic()) > 0:
            self._timer = asyncio.get_running_loop().call_later(left, self._check)
        else:
            self._ran_out = True
            self._task.cancel()
