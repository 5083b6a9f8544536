"""Backpressure, and the server under load."""

import asyncio
import subprocess
import time
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from itertools import repeat
from pathlib import Path

from benchmarks.documents import document, tokens
from benchmarks.driver import app_on, local_runtime
from benchmarks.harness import benchmark, model_server, ms, show, timed
from tests.support.dialects import Say
from tests.support.terminal import TETHER, environment
from tether_tui.core.events import TextDelta, TurnCompleted
from tether_tui.core.protocol import Inspect, New, Send
from tether_tui.remote.client import RemoteRuntime


def _resident_mb() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * 4096 / 1e6


@benchmark
async def paused_consumer(folder: Path) -> None:
    """memory while an endless producer faces a consumer that takes nothing"""
    with model_server(Say(repeat("word "))) as origin:
        async with local_runtime(folder, origin) as runtime:
            conversation = (await runtime.call(New())).id
            async with aclosing(runtime.subscribe(conversation)) as envelopes:
                await anext(envelopes)
                await runtime.call(Send(conversation, "go"))
                for seconds in range(5, 25, 5):
                    await asyncio.sleep(5)
                    report = await runtime.call(Inspect(conversation))
                    show(
                        f"after {seconds} s",
                        f"{_resident_mb():.1f} MB",
                        f"{report.counts['bytes']:,} bytes read",
                        f"depth {report.depth}",
                    )


@asynccontextmanager
async def _served(folder: Path, origin: str) -> AsyncIterator[RemoteRuntime]:
    command = [*TETHER, "--home", str(folder), "--base-url", origin, "-m", "m", "serve", "--port", "0"]
    process = await asyncio.create_subprocess_exec(
        *command, stdout=subprocess.PIPE, env=environment(TETHER_TOKEN="t")
    )
    assert process.stdout
    try:
        async with RemoteRuntime((await process.stdout.readline()).decode().split()[-1], "t") as remote:
            yield remote
    finally:
        process.terminate()
        await process.wait()


@benchmark
async def viewers(folder: Path) -> None:
    """50 conversations, each at 50 deltas a second for 10 s, to 100 viewers of `tether serve`"""
    text, watching = document("mixed", 2000), asyncio.Barrier(101)

    async def watch(conversation: str) -> bool:
        seen = []
        async with aclosing(remote.subscribe(conversation)) as envelopes:
            seqs = [(await anext(envelopes)).seq]
            await watching.wait()
            while not isinstance((envelope := await anext(envelopes)).data, TurnCompleted):
                seqs.append(envelope.seq)
                seen += [envelope.data.content] if isinstance(envelope.data, TextDelta) else []
        return "".join(seen) == text and seqs == list(range(len(seqs)))

    with model_server(Say(tokens(text), interval=0.02)) as origin:
        async with _served(folder, origin) as remote:
            ids = [(await remote.call(New())).id for _ in range(50)]
            watchers = asyncio.gather(*map(watch, ids * 2))
            await watching.wait()
            started = time.monotonic()
            await asyncio.gather(*(remote.call(Send(conversation, "go")) for conversation in ids))
            show(f"{sum(await watchers)} of 100 viewers got every envelope", ms(time.monotonic() - started))


@benchmark
async def attach(folder: Path) -> None:
    """an unpaced reply, drawn by the app on a remote runtime"""
    for size in (100_000, 1_000_000):
        say = Say(tokens(document("mixed", size)))
        with model_server(say) as origin:
            async with (
                _served(folder, origin) as remote,
                app_on(remote, folder) as user,
                timed(f"{size // 1000} KB"),
            ):
                await user.ask()
