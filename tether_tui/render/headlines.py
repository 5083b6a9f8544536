"""One line that says what a tool call does or did, for the transcript and the tool panel alike."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

from tether_tui.core import jsontext
from tether_tui.core.messages import FileChange, ToolCall
from tether_tui.core.text import counted, duration, one_line, quantity
from tether_tui.render.rows import Span

SECONDS_WORTH_SHOWING = 2
# Colours, cursor movements, links and titles, which some programs print even with no terminal.
_ESCAPES = re.compile(r"\x1b(\[[0-?]*[ -/]*[@-~]|\][^\a\x1b\n]*(\a|\x1b\\)|[ -/]+[0-~])")


class Look(NamedTuple):
    glyph: str
    role: str
    words: str


# Each state has its own glyph and word, so that none depends on colour.
_LOOKS = {
    "receiving": Look("…", "muted", "receiving"),
    "ready": Look("○", "muted", "waiting"),
    "awaiting_approval": Look("?", "warning", "awaiting approval"),
    "running": Look("●", "accent", "running"),
    "ok": Look("✓", "success", "done"),
    "error": Look("✗", "error", "failed"),
    "denied": Look("⊘", "warning", "denied"),
    "cancelled": Look("■", "muted", "cancelled"),
}


class _Wording(NamedTuple):
    to_do: str
    doing: str
    done: str
    argument: str  # the one that says what the call is about


_WORDINGS = {
    "read_file": _Wording("Read", "Reading", "Read", "path"),
    "list_files": _Wording("List", "Listing", "Listed", "path"),
    "search_files": _Wording("Search", "Searching", "Searched", "pattern"),
    "write_file": _Wording("Write", "Writing", "Wrote", "path"),
    "edit_file": _Wording("Edit", "Editing", "Edited", "path"),
    "run_command": _Wording("$", "$", "$", "command"),
    "fetch_url": _Wording("Fetch", "Fetching", "Fetched", "url"),
    "undo": _Wording("Undo", "Undoing", "Undo", ""),
}


class Headline(NamedTuple):
    spans: tuple[Span, ...]
    tail: tuple[Span, ...]  # stays when the row is too narrow for both


def look(call: ToolCall) -> Look:
    return _LOOKS[call.result.outcome if call.result else call.phase]


def has_succeeded(call: ToolCall) -> bool:
    return call.result is not None and call.result.outcome == "ok"


def is_builtin(call: ToolCall) -> bool:
    return call.name in _WORDINGS and not call.by_provider


def headline(call: ToolCall) -> Headline:
    glyph, role, _ = look(call)
    notes = "".join(f" · {note}" for note in _notes(call) if note)
    changes = call.result.changes if call.result else ()
    return Headline(((f"{glyph} ", role), *_description(call)), (*line_counts(changes), (notes, "muted")))


def reads_headline(calls: Sequence[ToolCall]) -> Headline:
    """For neighbouring reads, none of which has failed."""
    pending = next((call for call in calls if not call.result), None)
    glyph, role, _ = look(pending or calls[0])
    paths = list(dict.fromkeys(filter(None, map(_subject, calls))))
    names = one_line(", ".join(path.rpartition("/")[2] for path in paths))
    is_running = any(call.phase == "running" and not call.result for call in calls)
    verb, files = "Reading" if is_running else "Read", counted(len(paths), "file")
    return Headline(((f"{glyph} ", role), (verb, "strong"), (f" {files}", ""), (f" · {names}", "muted")), ())


def line_counts(changes: Sequence[FileChange]) -> tuple[Span, ...]:
    added, removed = sum(one.added for one in changes), sum(one.removed for one in changes)
    counts = ((added, f" +{added:,}", "success"), (removed, f" −{removed:,}", "error"))
    return tuple((text, role) for count, text, role in counts if count)


@lru_cache(maxsize=128)
def arguments_of(arguments: str) -> dict[str, Any]:
    values = jsontext.parse(arguments)
    return values if isinstance(values, dict) else {}


def laid_out(value: Any) -> str:
    """A JSON value as indented lines, with its strings as they are rather than escaped."""
    return "\n".join(_value_lines(value))


def output_lines(output: str) -> list[str]:
    """As a terminal would leave them: of a progress bar, only its last state."""
    lines = _ESCAPES.sub("", output).rstrip().split("\n")
    return [line.rstrip("\r").rpartition("\r")[2] for line in lines] if output.strip() else []


def _description(call: ToolCall) -> tuple[Span, ...]:
    if not is_builtin(call):
        arguments = arguments_of(call.arguments).items()
        brief = ", ".join(f"{name}: {one_line(laid_out(value), 80)}" for name, value in islice(arguments, 8))
        return (one_line(call.name), "strong"), (f" {one_line(brief)}".rstrip(), "")
    wording = _WORDINGS[call.name]
    is_running = call.result is None and call.phase == "running"
    verb = wording.done if has_succeeded(call) else wording.doing if is_running else wording.to_do
    return (verb, "strong"), (f" {_subject(call)}".rstrip(), "")


def _subject(call: ToolCall) -> str:
    arguments = arguments_of(call.arguments)
    subject = str(arguments.get(_WORDINGS[call.name].argument, ""))
    match call.name:
        case "list_files" if subject in ("", "."):
            return "the folder"
        case "search_files" if subject:
            places = (
                str(arguments[name])
                for name in ("path", "glob")
                if arguments.get(name, ".") not in (".", "*")
            )
            return one_line(" in ".join([f'"{subject}"', *places]))
        case "run_command" if "\n" in subject.strip():
            return one_line(subject.strip().partition("\n")[0]) + " …"
    return one_line(subject)


def _notes(call: ToolCall) -> Iterator[str]:
    result = call.result
    if result is None:
        if call.phase == "awaiting_approval":
            yield look(call).words
        yield quantity(call.received, "B") if call.received else ""
    else:
        yield one_line(result.summary) or ("" if has_succeeded(call) else look(call).words)
        yield duration(result.seconds) if result.seconds >= SECONDS_WORTH_SHOWING else ""
    if call.by_provider:
        yield "run by the provider"


def _value_lines(value: Any) -> list[str]:
    if isinstance(value, str):
        return value.removesuffix("\n").split("\n")
    if not isinstance(value, dict | list) or not value:
        return [jsontext.dump(value)]
    lines = []
    if isinstance(value, list):
        for first, *rest in map(_value_lines, value):
            lines += [f"- {first}", *(f"  {line}" for line in rest)]
        return lines
    for name, item in value.items():
        inner = _value_lines(item)
        is_block = len(inner) > 1 or (isinstance(item, dict | list) and bool(item))
        lines += [f"{name}:", *(f"  {line}" for line in inner)] if is_block else [f"{name}: {inner[0]}"]
    return lines
