import json
import os
import sys
from typing import Any

import click

from benchmarks.documents import SHAPES
from benchmarks.termbench.chat import Conditions, running
from benchmarks.termbench.clients import CLIENTS, PEERS
from benchmarks.termbench.scenarios import SCENARIOS, first_word

_ISOLATED = "TERMBENCH_IS_ISOLATED"
_SCENARIO_HELP = "\b\n" + "\n".join(f"{name:<11} {run.__doc__}" for name, run in SCENARIOS.items())


@click.command(epilog=_SCENARIO_HELP, context_settings={"show_default": True})
@click.argument("scenario", type=click.Choice(SCENARIOS), metavar="SCENARIO")
@click.argument("clients", type=click.Choice(CLIENTS), nargs=-1, required=True)
@click.option("--shape", type=click.Choice(SHAPES), default=Conditions.shape, help="The kind of reply.")
@click.option("--size", default=Conditions.size, help="Characters in a flood.")
@click.option("--rate", default=Conditions.rate, help="Deltas a second when paced.")
@click.option("--seconds", default=Conditions.seconds, help="Length of a paced reply.")
@click.option("--turns", default=Conditions.turns, help="Earlier turns in a long chat.")
@click.option("--columns", default=Conditions.columns, help="Width of the terminal.")
@click.option("--link-kbit", default=0.0, help="Speed of the link to the terminal. 0 is no limit.")
@click.option("--round-trip", default=Conditions.round_trip, help="Milliseconds to a distant server.")
@click.option("--idle", default=Conditions.idle, help="Seconds of reading before the later prompt.")
@click.option("--seed", default=Conditions.seed, help="Chooses the text of the reply.")
@click.option("--limit", default=Conditions.limit, help="Seconds to wait for a reply.")
@click.option("--ctrl-c", is_flag=True, help="Stop with Ctrl+C, not Esc.")
@click.option("--screen", is_flag=True, help="Show each client's last screen.")
def main(scenario: str, clients: tuple[str, ...], screen: bool, **conditions: Any) -> None:
    """Times each client in turn, and prints a line of JSON for each."""
    _isolate()
    for client in clients:
        row = _measure(scenario, client, Conditions(**conditions), shows_screen=screen)
        click.echo(json.dumps({"client": client, "scenario": scenario, **row}))


def _measure(scenario: str, client: str, conditions: Conditions, *, shows_screen: bool) -> dict[str, object]:
    run = SCENARIOS[scenario]
    row: dict[str, object] = {}
    try:
        with running(CLIENTS[client], conditions, is_distant=run is first_word) as chat:
            try:
                row |= {name: value and round(value, 2) for name, value in run(chat).items()}
            finally:
                if shows_screen:
                    click.echo(chat.terminal.screen(), err=True)
        if chat.lost_tail:
            row["lost_tail"] = True
    except FileNotFoundError as error:
        row["error"] = f"{error} Peers are installed in {PEERS} by benchmarks/termbench/install."
    except TimeoutError as error:
        row["error"] = str(error)
    return row


def _isolate() -> None:
    """Starts again in namespaces of its own, where no client can call home or outlive the run."""
    if os.environ.get(_ISOLATED):
        return
    namespaces = ["--map-root-user", "--net", "--pid", "--mount-proc", "--kill-child"]
    with_loopback = ["sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    os.environ[_ISOLATED] = "1"
    os.execvp("unshare", ["unshare", *namespaces, *with_loopback, sys.executable, *sys.orig_argv[1:]])


main()
