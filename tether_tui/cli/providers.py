"""The subcommands that say what can be asked, and what is wrong."""

import sqlite3
import sys

import click

from tether_tui import __version__
from tether_tui.cli import output
from tether_tui.cli.invocation import Invocation
from tether_tui.cli.viewers import preferences
from tether_tui.config.providers import Provider
from tether_tui.core.errors import TetherError
from tether_tui.core.protocol import ListProviders, ListTools, ProviderStatus
from tether_tui.core.text import counted, one_line, quantity
from tether_tui.runtime import LocalRuntime
lazy from tether_tui.ui.actions import keymap_with

Finding = tuple[bool | None, str]  # well, wrong, or neither
_MARKS = {True: "✓", False: "✗", None: "–"}


@click.command()
@click.pass_obj
def models(invocation: Invocation) -> None:
    """List the models that each provider offers now."""

    async def survey(runtime: LocalRuntime) -> bool:
        statuses = await runtime.call(ListProviders())
        for status in statuses:
            for model in status.models:
                context = f"\t{quantity(model.context)}" if model.context else ""
                output.write(f"{one_line(model.id)}{context}\n")
            if _is_fault(status, runtime.services.catalog.providers[status.name]):
                output.complain(f"{status.name}: {status.problem}")
        return any(status.models for status in statuses)

    if not invocation.run(survey):
        output.complain("No models were found. `tether doctor` shows where Tether looked.")
        sys.exit(1)


def _is_fault(status: ProviderStatus, provider: Provider) -> bool:
    """A local server that nobody asked for is allowed not to be there."""
    return bool(status.problem) and (provider.is_configured or not provider.is_probed)


@click.command()
@click.pass_obj
def doctor(invocation: Invocation) -> None:
    """Say what was found, where the files are, and what is wrong."""
    paths = invocation.launch.paths
    python = sys.version.split()[0]
    output.write(f"tether {__version__}, Python {python}, SQLite {sqlite3.sqlite_version}\n\n")
    files = {"config": paths.settings, "themes": paths.themes, "keys": paths.keys, "database": paths.database}
    for label, path in files.items():
        output.write(f"{label:<9} {path}{'' if path.exists() else ' (none yet)'}\n")
    output.write("\n")
    findings = [*invocation.run(_examine), _keys_and_themes(invocation)]
    for verdict, text in findings:
        output.write(f"{_MARKS[verdict]} {text}\n")
    sys.exit(any(verdict is False for verdict, _ in findings))


async def _examine(runtime: LocalRuntime) -> list[Finding]:
    (health,) = await runtime.database.read(lambda db: db.execute("PRAGMA quick_check(1)").fetchone())
    findings: list[Finding] = [(health == "ok", f"database: {one_line(health)}")]
    for status in await runtime.call(ListProviders()):
        findings.append(_provider(status, runtime.services.catalog.providers[status.name]))
    await runtime.services.toolbox.settle()
    tools = await runtime.call(ListTools())
    findings.append((True, f"tools: {', '.join(tool.name for tool in tools if not tool.problem)}"))
    findings += ((False, f"MCP server {tool.name}: {tool.problem}") for tool in tools if tool.problem)
    rules = runtime.services.toolbox.rules
    unknown = {rule.tool for rule in rules if not any(rule.applies_to(tool.name) for tool in tools)}
    findings += ((False, f"allow: there is no tool called {name}") for name in sorted(unknown))
    return findings


def _provider(status: ProviderStatus, provider: Provider) -> Finding:
    key = f", key from {status.key_source}" if status.key_source else ""
    if not key and provider.is_configured and provider.key_env:
        key = f", with no key ({provider.key_env[0]} is not set)"
    if _is_fault(status, provider):
        return False, f"{status.name}{key}: {status.problem}"
    if status.needs:
        return None, f"{status.name}: no address; set {status.needs}"
    if status.problem:
        return None, f"{status.name}: not running at {status.url}"
    if status.models or status.key_source or provider.is_probed or provider.is_configured:
        return True, f"{status.name}: {counted(len(status.models), 'model')} at {status.url}{key}"
    return None, f"{status.name}: no key; set {provider.key_env[0]} or use /login"


def _keys_and_themes(invocation: Invocation) -> Finding:
    try:
        loaded = preferences(invocation)
        keymap_with(loaded.keys)
        return True, f"keys and themes: {counted(len(loaded.themes), 'theme')}"
    except TetherError as error:
        return False, str(error)


COMMANDS = (models, doctor)
