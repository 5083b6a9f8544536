"""The subcommands that read and move conversations."""

import sys
import time
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from sqlite3 import Connection

import click

from tether_tui.cli import completion, output
from tether_tui.cli.invocation import Invocation
from tether_tui.config.exports import ExportFormat, format_for
from tether_tui.config.files import write_private
from tether_tui.core import event_loop, jsontext
from tether_tui.core.errors import TetherError, UsageError
from tether_tui.core.protocol import Open
from tether_tui.core.text import encodable, one_line
from tether_tui.sessions import catalogue, log, recovery
from tether_tui.sessions import search as index
from tether_tui.sessions.catalogue import Listing
from tether_tui.sessions.damage import at_most
from tether_tui.sessions.database import Database
lazy from tether_tui.llm.images import remove_images
lazy from tether_tui.sessions import deletion, exporting
lazy from tether_tui.sessions.importers.storing import import_paths

_as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")


@click.command("list")
@click.option("--limit", metavar="N", type=click.IntRange(1), help="The most conversations to print.")
@click.option(
    "--folder", type=click.Path(path_type=Path), help="Only those of this folder, or of one inside it."
)
@_as_json
@click.pass_obj
def list_conversations(invocation: Invocation, limit: int | None, folder: Path | None, as_json: bool) -> None:
    """List the conversations, newest first."""
    listings = _read(invocation, catalogue.listings)
    if folder:
        names = {encodable(str(path)) for path in (folder.absolute(), folder.resolve())}
        listings = [one for one in listings if any(_is_within(one.folder, name) for name in names)]
    if as_json:
        _write_json_lines(map(_described, listings[:limit]))
    else:
        output.write("".join(map(_line, listings[:limit])))


def _is_within(path: str | None, folder: str) -> bool:
    return path is not None and Path(path).is_relative_to(folder)


def _line(listing: Listing) -> str:
    date = time.strftime("%Y-%m-%d %H:%M", time.localtime(_bounded(listing.updated)))
    folder = listing.folder if sys.stdout.isatty() else None  # for a script, the title ends the line
    if folder and _is_within(folder, str(Path.home())):
        folder = str("~" / Path(folder).relative_to(Path.home()))
    return f"{listing.id}  {date}  {one_line(listing.title)}{f'  ({one_line(folder)})' if folder else ''}\n"


def _described(listing: Listing) -> dict[str, object]:
    return {
        "id": listing.id,
        "title": listing.title,
        "created": datetime.fromtimestamp(int(_bounded(listing.created)), UTC),
        "updated": datetime.fromtimestamp(int(_bounded(listing.updated)), UTC),
        "folder": listing.folder or None,
        "model": jsontext.parse(listing.options).get("model"),
        "cost": listing.cost,
        "pinned": listing.pinned,
        "one_shot": listing.one_shot,
    }


def _bounded(timestamp: float) -> float:
    return min(max(timestamp, 0), 1e11)


@click.command("search", context_settings={"ignore_unknown_options": True})
@click.argument("query", nargs=-1, required=True)
@click.option(
    "--limit",
    metavar="N",
    type=click.IntRange(1),
    default=50,
    show_default=True,
    help="The most hits to print.",
)
@_as_json
@click.pass_obj
def search(invocation: Invocation, query: tuple[str, ...], limit: int, as_json: bool) -> None:
    """Search every conversation. Exits 1 if nothing is found."""
    hits = _read(invocation, lambda db: index.search(db, encodable(" ".join(query)), limit + 1))
    if as_json:
        _write_json_lines(hits[:limit])
    else:
        for hit in hits[:limit]:
            output.write(f"{hit.conversation}  {one_line(hit.title)}\n    {hit.role}: {hit.excerpt}\n")
    if len(hits) > limit:
        output.complain(f"These are the newest {limit}. Use --limit for more.")
    if not hits:
        output.complain("Nothing was found.")
        sys.exit(1)


@click.command("log")
@click.argument("conversation", metavar="[ID]", required=False, shell_complete=completion.conversations)
@click.pass_obj
def show_log(invocation: Invocation, conversation: str | None) -> None:
    """Print a conversation's session events, one a line."""
    events = _read(invocation, lambda db: log.events(db, _chosen(db, invocation, conversation).id))
    _write_json_lines({"seq": event.seq, "type": event.type, "data": event.data} for event in events)


@click.command("export")
@click.argument("conversation", metavar="[ID]", required=False, shell_complete=completion.conversations)
@click.option(
    "--format",
    "form",
    type=click.Choice(["markdown", "json", "html"], False),
    help="By default, as the file's name says. JSON imports back; it and HTML hold every branch.",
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
    form: ExportFormat | None,
    everything: bool,
    target: Path | None,
    force: bool,
) -> None:
    """Export a conversation, by default the latest, as Markdown, JSON or a web page."""
    if target and target.is_file() and target.stat().st_size and not force:
        raise UsageError(f"{target} already exists.", "Name another file, or replace it with --force.")
    chosen_form, warning = format_for(target) if target and not form else (form or "markdown", "")

    def write(db: Connection) -> None:
        listings = (
            catalogue.listings(db, is_thorough=True)
            if everything
            else [_chosen(db, invocation, conversation)]
        )
        pieces = exporting.pieces(db, listings, chosen_form)
        if target:
            write_private(target, pieces)
            return
        for piece in pieces:
            (output.write_json if chosen_form == "json" else output.write)(piece)

    _read(invocation, write)
    if warning:
        output.complain(f"tether: {warning}")


@click.command("import")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.pass_obj
def import_files(invocation: Invocation, paths: tuple[Path, ...]) -> None:
    """Import conversations from files, ZIP archives or whole folders.

    It reads Tether's JSON export, the exports of ChatGPT, Claude.ai and Open WebUI, llm's logs.db, the
    session files of Claude Code, codex and pi, and a JSON list of {role, content}.
    """
    with click.progressbar(
        length=100, label="Importing", file=sys.stderr, hidden=not sys.stderr.isatty()
    ) as bar:

        def show(share: float) -> None:
            bar.update(int(share * 100) - bar.pos)

        summary = _with_database(invocation, lambda database: import_paths(database, paths, show))
    output.write("".join(f"{line}\n" for line in summary.lines()))
    if problems := summary.findings.problems:
        raise UsageError("\n".join(at_most(problems)))


@click.command("delete")
@click.argument("conversation", metavar="ID", shell_complete=completion.conversations)
@click.confirmation_option(prompt="Delete this conversation for good?")
@click.pass_obj
def delete(invocation: Invocation, conversation: str) -> None:
    """Delete a conversation, from the search index too."""

    async def remove(database: Database) -> None:
        listing = await database.read(_chosen, invocation, conversation)
        await database.write(deletion.delete, listing.id, database.writers)
        remove_images(invocation.launch.paths.images, listing.id)
        await database.scrub(patience=None)

    _with_database(invocation, remove)


def _chosen(db: Connection, invocation: Invocation, start: str | None) -> Listing:
    """Only a missing ID means the latest. An empty one, as from an unset variable, matches nothing."""
    if start is None and isinstance(invocation.opening, Open):
        start = invocation.opening.conversation
    return catalogue.find(db, start and encodable(start))


def _read[T](invocation: Invocation, query: Callable[[Connection], T]) -> T:
    return _with_database(invocation, lambda database: database.read(query))


def _with_database[T](invocation: Invocation, work: Callable[[Database], Awaitable[T]]) -> T:
    """These commands need no model and no config, and they name whatever damage they have met."""

    async def run() -> T:
        database = Database(invocation.launch.paths.database if invocation.launch.save else None)
        try:
            with suppress(TetherError):  # on a disk that cannot be written, a crashed turn stays open for now
                if await database.read(recovery.abandoned_turns, database.writers):
                    await database.write(recovery.recover, database.writers)
            return await work(database)
        finally:
            await database.close()
            if notes := database.take_damage():
                output.complain("\n".join([f"{database.path} is damaged:", *at_most(notes)]))

    return event_loop.run(run())


def _write_json_lines(values: Iterable[object]) -> None:
    output.write_json("".join(f"{jsontext.dump(value)}\n" for value in values))


COMMANDS = (list_conversations, search, show_log, export, import_files, delete)
