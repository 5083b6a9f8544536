"""The subcommands that read and move conversations."""

import sys
import time
from pathlib import Path

import click

from tether_tui.cli import output
from tether_tui.cli.invocation import Invocation
from tether_tui.config.files import write_private
from tether_tui.core import jsontext
from tether_tui.core.errors import UsageError
from tether_tui.core.protocol import Delete, ListConversations, Open, Search
from tether_tui.core.text import counted, encodable, one_line
from tether_tui.runtime import LocalRuntime
from tether_tui.sessions import archive, conversations, log, markdown


@click.command("list")
@click.pass_obj
def list_conversations(invocation: Invocation) -> None:
    """List the conversations, newest first."""
    summaries = invocation.run(lambda runtime: runtime.call(ListConversations()))
    output.write("".join(f"{one.id}  {_date(one.updated)}  {one_line(one.title)}\n" for one in summaries))


def _date(timestamp: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(min(max(timestamp, 0), 1e11)))


@click.command("search", context_settings={"ignore_unknown_options": True})
@click.argument("query", nargs=-1, required=True)
@click.option(
    "--limit", type=click.IntRange(1), default=50, show_default=True, help="The most hits to print."
)
@click.pass_obj
def search(invocation: Invocation, query: tuple[str, ...], limit: int) -> None:
    """Search every conversation. Exits 1 if nothing is found."""
    text = encodable(" ".join(query))
    hits = invocation.run(lambda runtime: runtime.call(Search(text, limit + 1)))
    for hit in hits[:limit]:
        output.write(f"{hit.conversation}  {one_line(hit.title)}\n    {hit.role}: {hit.excerpt}\n")
    if len(hits) > limit:
        output.complain(f"These are the newest {limit}. Use --limit for more.")
    if not hits:
        output.complain("Nothing was found.")
        sys.exit(1)


async def _chosen(invocation: Invocation, runtime: LocalRuntime, start: str | None) -> str:
    """Only a missing ID means the latest. An empty one, as from an unset variable, matches nothing."""
    if start is not None:
        start = encodable(start)
    elif isinstance(invocation.opening, Open):
        start = invocation.opening.conversation
    return await runtime.database.read(conversations.find, start)


@click.command("log")
@click.argument("conversation", metavar="[ID]", required=False)
@click.pass_obj
def show_log(invocation: Invocation, conversation: str | None) -> None:
    """Print a conversation's session events, one a line."""

    async def read(runtime: LocalRuntime) -> list[log.SessionEvent]:
        return await runtime.database.read(log.events, await _chosen(invocation, runtime, conversation))

    lines = (
        jsontext.dump({"seq": event.seq, "type": event.type, "data": event.data})
        for event in invocation.run(read)
    )
    output.write_json("".join(f"{line}\n" for line in lines))


@click.command("export")
@click.argument("conversation", metavar="[ID]", required=False)
@click.option(
    "--format",
    "form",
    type=click.Choice(["markdown", "json"], False),
    help="JSON holds every branch, and imports back.",
)
@click.option("--all", "everything", is_flag=True, help="Every conversation, not just one.")
@click.option(
    "-o",
    "--output",
    "target",
    type=click.Path(path_type=Path, dir_okay=False),
    help="A file instead of standard output.",
)
@click.option("--force", is_flag=True, help="Replace that file if there is one.")
@click.pass_obj
def export(
    invocation: Invocation,
    conversation: str | None,
    form: str | None,
    everything: bool,
    target: Path | None,
    force: bool,
) -> None:
    """Export a conversation, by default the latest, as Markdown or JSON."""
    if target and target.is_file() and target.stat().st_size and not force:
        raise UsageError(f"{target} already exists.", "Name another file, or replace it with --force.")
    is_json_file = target is not None and target.suffix.lower() == ".json"
    as_json = form == "json" if form else is_json_file

    async def read(runtime: LocalRuntime) -> str:
        if everything:
            ids = [summary.id for summary in await runtime.call(ListConversations())]
        else:
            ids = [await _chosen(invocation, runtime, conversation)]
        if as_json:
            return await runtime.database.read(archive.export_json, ids)
        return "\n".join([await runtime.database.read(markdown.export_markdown, one) for one in ids])

    text = invocation.run(read)
    if target:
        write_private(target, text)
    elif as_json:
        output.write_json(text)
    else:
        output.write(text)


@click.command("import")
@click.argument("path", type=click.Path(path_type=Path))
@click.pass_obj
def import_file(invocation: Invocation, path: Path) -> None:
    """Import Tether's JSON export, or ChatGPT's data export (zipped or not)."""
    from tether_tui.sessions.importing import import_batch, sources_in

    sources = sources_in(path)

    async def store(runtime: LocalRuntime) -> list[int | str]:
        results: list[int | str] = []
        with click.progressbar(length=len(sources), label="Importing", file=sys.stderr, show_pos=True) as bar:
            while len(results) < len(sources):
                batch = await runtime.database.write(import_batch, sources, len(results))
                results += batch
                bar.update(len(batch))
        return results

    results = invocation.run(store)
    added = [count for count in results if isinstance(count, int) and count]
    output.write(f"Imported {counted(sum(added), 'message')} in {counted(len(added), 'conversation')}.\n")
    if unchanged := results.count(0):
        output.write(f"{counted(unchanged, 'conversation')} had nothing new.\n")
    if problems := [problem for problem in results if isinstance(problem, str)]:
        heading = f"{counted(len(problems), 'conversation')} could not be read:"
        raise UsageError("\n".join([heading, *problems[:20]]))


@click.command("delete")
@click.argument("conversation", metavar="ID")
@click.confirmation_option(prompt="Delete this conversation for good?")
@click.pass_obj
def delete(invocation: Invocation, conversation: str) -> None:
    """Delete a conversation, from the search index too."""

    async def remove(runtime: LocalRuntime) -> None:
        await runtime.call(Delete(await _chosen(invocation, runtime, conversation)))

    invocation.run(remove)


COMMANDS = (list_conversations, search, show_log, export, import_file, delete)
