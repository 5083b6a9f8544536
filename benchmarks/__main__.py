import asyncio
import gc
import subprocess
import sys
import tempfile
from pathlib import Path

import click

from benchmarks import comparing, history, interface, streaming, transport
from benchmarks.harness import BENCHMARKS

# Importing a module registers its benchmarks.
__all__ = ["comparing", "history", "interface", "streaming", "transport"]

_GROUP_HELP = "\b\n" + "\n".join(f"{name:<18} {run.__doc__}" for name, run in BENCHMARKS.items())


@click.command(epilog=_GROUP_HELP)
@click.argument("groups", type=click.Choice(BENCHMARKS), nargs=-1, metavar="[GROUP]...")
def main(groups: tuple[str, ...]) -> None:
    """Runs the groups named, or all of them."""
    if len(groups) == 1:
        _run(*groups)
        return
    for name in groups or BENCHMARKS:  # each in its own process, or its memory would include the others'
        subprocess.run([sys.executable, "-m", "benchmarks", name], check=True)


def _run(name: str) -> None:
    gc.set_threshold(50_000, 20, 100)  # as the command line sets them
    sys.setswitchinterval(0.001)
    click.echo(f"\n{name}: {BENCHMARKS[name].__doc__}")
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(BENCHMARKS[name](Path(folder)))


main()
