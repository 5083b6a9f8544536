"""Several replies at once, on a real terminal."""

import asyncio
from dataclasses import replace
from pathlib import Path

from benchmarks.harness import benchmark, show
from benchmarks.termbench import clients
from benchmarks.termbench.chat import Conditions, running
from benchmarks.termbench.scenarios import Figures, measure_paced

_COLUMNS = 160  # wide enough for four replies side by side


@benchmark
async def comparing(_: Path) -> None:
    """one reply and four, each at 200 deltas a second for 10 s, while keys are typed"""
    one, four = [await asyncio.to_thread(_paced, replies) for replies in (1, 4)]
    for name, figure in one.items():
        ratio = f"{other / figure:.2f} times" if (other := four[name]) and figure else ""
        show(name, *(f"{value:7.1f}" if value else "  never" for value in (figure, other)), ratio)


def _paced(replies: int) -> Figures:
    def client(home: Path, url: str) -> clients.Launch:
        launch = clients.tether(home, url)
        models = ",".join(f"bench{number}" for number in range(replies))
        return replace(launch, argv=[*launch.argv, "--compare", models]) if replies > 1 else launch

    with running(client, Conditions(columns=_COLUMNS)) as chat:
        chat.wait_until_idle()
        return measure_paced(chat, replies)
