"""Replies that arrive as fast as they can be read."""

import json
from pathlib import Path
from statistics import median

from benchmarks.documents import document, tokens
from benchmarks.driver import app_on, local_runtime
from benchmarks.harness import benchmark, model_server, ms, run_tether, show, timed
from tests.support.dialects import WIRES, Say
from tether_tui.core.request import Options

_SIZES = (100_000, 1_000_000)


@benchmark
async def floods(folder: Path) -> None:
    """from Enter until the whole of an unpaced reply is drawn and saved"""
    for size in _SIZES:
        text = document("mixed", size)
        rows = json.dumps(
            {"rows": [{"id": number, "text": line} for number, line in enumerate(text.split("\n\n"))]}
        )
        cases = {
            "text": Say(tokens(text)),
            "text, inspector open": Say(tokens(text)),
            "thinking": Say(thinking=tokens(text)),
            "tool arguments": Say("", calls=[("write_file", {"path": "out", "content": text})]),
            "structured": Say(tokens(rows)),
        }
        for name, say in cases.items():
            options = Options("m", schema='{"type":"object"}' if name == "structured" else None)
            with model_server(say) as origin:
                runtime = local_runtime(
                    folder / f"{name}{size}", origin, options=options, allow=("write_file",)
                )
                async with runtime, app_on(runtime, folder) as user:
                    await user.press(*["f2"] * ("inspector" in name))
                    async with timed(f"{name}, {size // 1000} KB"):
                        await user.ask()


@benchmark
async def wires(folder: Path) -> None:
    """`tether --send`, whole process, for 100 KB and for 1 MB"""
    for wire in WIRES:
        times = []
        for size in _SIZES:
            say = Say(tokens(document("mixed", size)))
            with model_server(say) as origin:
                flags = ("--home", folder, "--base-url", origin, "--wire", wire, "-m", "m", "--send", "go")
                times.append(median(run_tether(*flags) for _ in range(3 if size == _SIZES[0] else 1)))
        show(wire, *map(ms, times))
