"""What the benchmarks share: a server in another process, a large history, and a stopwatch."""

import asyncio
import json
import multiprocessing
import subprocess
import time
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from contextlib import asynccontextmanager, contextmanager
from multiprocessing.connection import Connection
from pathlib import Path

from benchmarks.documents import varied_markdown
from tests.support.dialects import Say
from tests.support.server import ModelServer
from tests.support.terminal import TETHER, environment

Benchmark = Callable[[Path], Coroutine[None, None, None]]
BENCHMARKS: dict[str, Benchmark] = {}


def benchmark(function: Benchmark) -> Benchmark:
    BENCHMARKS[function.__name__] = function
    return function


def _serve(say: Say, pipe: Connection) -> None:
    server = ModelServer()
    server.otherwise = lambda exchange: (
        Say() if exchange.body.get("messages", [{}])[-1].get("role") == "tool" else say
    )
    pipe.send(server.origin)
    pipe.recv()


@contextmanager
def model_server(say: Say) -> Iterator[str]:
    """Its origin. It has a process of its own, so that its work is not counted as ours."""
    ours, theirs = multiprocessing.Pipe()
    process = multiprocessing.get_context("fork").Process(target=_serve, args=(say, theirs), daemon=True)
    process.start()
    try:
        yield ours.recv()
    finally:
        process.kill()
        process.join()


def run_tether(*arguments: object) -> float:
    """Seconds for the whole process."""
    started, nothing = time.monotonic(), subprocess.DEVNULL
    subprocess.run(
        [*TETHER, *map(str, arguments)],
        stdin=nothing,
        stdout=nothing,
        stderr=nothing,
        env=environment(),
        check=True,
    )
    return time.monotonic() - started


def write_history(path: Path, conversations: int, messages: int) -> Path:
    """A ChatGPT export with this many conversations of this many messages, averaging 400 characters."""

    def conversation(number: int) -> object:
        def node(index: int) -> object:
            text = varied_markdown(600 if index % 2 else 1, number * messages + index) + " 背压" * (
                index % 997 == 1
            )
            author = {"role": "assistant" if index % 2 else "user"}
            return {"parent": str(index - 1), "message": {"author": author, "content": {"parts": [text]}}}

        title = varied_markdown(1, -number)[:40]
        return {
            "id": str(number),
            "title": title,
            "create_time": 1.7e9 + number,
            "mapping": {str(n): node(n) for n in range(messages)},
        }

    path.write_text(json.dumps([conversation(number) for number in range(conversations)]))
    return path


def show(label: str, *figures: str) -> None:
    print(f"  {label:<44} {'  '.join(figures)}", flush=True)


def ms(seconds: float) -> str:
    return f"{seconds * 1000:7.0f} ms"


@asynccontextmanager
async def timed(label: str) -> AsyncIterator[None]:
    """Prints how long the block took, and the longest that anything held the event loop meanwhile."""
    longest, started = 0.0, time.monotonic()

    async def watch() -> None:
        nonlocal longest
        while True:
            before = time.monotonic()
            await asyncio.sleep(0.002)
            longest = max(longest, time.monotonic() - before - 0.002)

    watcher = asyncio.create_task(watch())
    await asyncio.sleep(0)
    yield
    elapsed = time.monotonic() - started
    await asyncio.sleep(0.03)  # a stall in the frame that follows counts too
    watcher.cancel()
    show(label, ms(elapsed), f"longest stall {longest * 1000:.0f} ms")
