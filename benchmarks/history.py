"""A large history: importing, opening, searching and exporting it."""

import time
from pathlib import Path
from statistics import median

from benchmarks.driver import local_runtime
from benchmarks.harness import benchmark, ms, run_tether, show, write_history
from tests.support.terminal import Terminal
from tether_tui.core.protocol import Search


@benchmark
async def opening(folder: Path) -> None:
    """from launch until the conversation is on a real terminal, median of 5"""
    run_tether("--home", folder, "import", write_history(folder / "long.json", 1, 10_000))

    def launch(*flags: str, awaited: bytes) -> float:
        started = time.monotonic()
        terminal = Terminal(["--home", str(folder), "--replies", "text", *flags], folder, 120, 40)
        while not all(text in terminal.output for text in (b"replay", awaited)):
            time.sleep(0.001)
        elapsed = time.monotonic() - started
        terminal.close()
        return elapsed

    pairs = [(launch(awaited=b"Ask anything"), launch("-c", awaited="▐".encode())) for _ in range(5)]
    empty, long = map(median, zip(*pairs, strict=True))
    show("empty", ms(empty))
    show("10,000 messages", ms(long), f"{long / empty:.2f} times")


@benchmark
async def archive(folder: Path) -> None:
    """import and export as whole processes; a search as the runtime answers it, median of 5"""
    for count in (10_000, 100_000):
        home, source = folder / str(count), write_history(folder / "in.json", count // 20, 20)
        show(f"import, {count:,} messages", ms(run_tether("--home", home, "import", source)))
        show(
            f"export, {count:,} messages",
            ms(run_tether("--home", home, "export", "--all", "-o", home / "out.json")),
        )
    async with local_runtime(home, "http://unused.invalid") as runtime:
        for query in ("const", "karbenzo", '"ba ke"', "karben zodi", "背压", "ba", "qx", "absent"):
            times = []
            for _ in range(5):
                started = time.monotonic()
                hits = await runtime.call(Search(query))
                times.append(time.monotonic() - started)
            show(f"search 100,000 for {query}", ms(median(times)), f"{len(hits)} hits")
