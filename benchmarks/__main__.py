import asyncio
import gc
import sys
import tempfile
from pathlib import Path

from benchmarks import history, interface, streaming, transport
from benchmarks.harness import BENCHMARKS

__all__ = ["history", "interface", "streaming", "transport"]  # importing them registers their benchmarks

gc.set_threshold(50_000, 20, 100)  # as the command line sets them
sys.setswitchinterval(0.001)
for name in sys.argv[1:] or BENCHMARKS:
    print(f"\n{name}: {BENCHMARKS[name].__doc__}", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(BENCHMARKS[name](Path(folder)))
