"""Replay scripts: replies in a JSON file, written by hand or by `--record`."""

from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct

from tether_tui.config.files import convert, read_json
from tether_tui.config.paths import shipped
from tether_tui.core.errors import UsageError
from tether_tui.core.messages import FinishReason, Timing, ToolResult, Usage

Duration = Annotated[float, Meta(ge=0)]


class _ScriptEntry(
    Struct, frozen=True, kw_only=True, tag_field="kind", forbid_unknown_fields=True, omit_defaults=True
):
    delay: Duration = 0  # before this step


class _StreamedStep(_ScriptEntry, frozen=True):
    text: str
    chunk: Annotated[int, Meta(gt=0)] | None = None  # characters in each update; by default, all
    interval: Duration = 0  # between those updates


class TextStep(_StreamedStep, frozen=True, tag="text"):
    pass


class ThinkingStep(_StreamedStep, frozen=True, tag="thinking"):
    pass


class ToolCallStep(_ScriptEntry, frozen=True, tag="tool_call"):
    name: str
    arguments: dict[str, Any] = {}
    id: str | None = None
    duration: Duration = 0  # how long the arguments take to arrive
    result: ToolResult | None = None  # if given, the tool is not run
    by_provider: bool = False


class CitationStep(_ScriptEntry, frozen=True, tag="citation"):
    url: str | None = None
    title: str = ""


class StallStep(_ScriptEntry, frozen=True, tag="stall"):
    seconds: Duration | None = None  # by default, until stopped


class ErrorStep(_ScriptEntry, frozen=True, tag="error"):
    message: str
    hint: str = ""
    retryable: bool = False


class CutOffStep(_ScriptEntry, frozen=True, tag="cutoff"):
    pass


ScriptStep = TextStep | ThinkingStep | ToolCallStep | CitationStep | StallStep | ErrorStep | CutOffStep


class ScriptedReply(_ScriptEntry, frozen=True, tag="reply"):
    """Several steps in answer to one request."""

    steps: tuple[ScriptStep, ...]
    prompt: str | None = None  # what the app sends by itself to get this reply
    finish: FinishReason | None = None
    usage: Usage | None = None
    timing: Timing | None = None
    column: Annotated[int, Meta(ge=0)] | None = None  # its place in a comparison
    compared: tuple[str, ...] = ()  # the labels of that comparison's columns
    kept: Annotated[int, Meta(ge=0)] | None = None  # the column that was kept just before this reply


def load_script(name: str) -> tuple[ScriptedReply, ...]:
    """`name` is a path, or the bare name of a shipped script."""
    path = Path(name)
    if path.name == name and not path.suffix:
        path = shipped("replies") / f"{name}.json"
        if not path.exists():
            names = ", ".join(sorted(script.stem for script in shipped("replies").glob("*.json")))
            raise UsageError(f"There is no shipped script called {name}.", f"There are: {names}.")
    entries = convert(read_json(path), list[Any], str(path))
    return tuple(_reply(entry, f"{path}, entry {number}") for number, entry in enumerate(entries, 1))


def _reply(written: Any, place: str) -> ScriptedReply:
    entry: ScriptedReply | ScriptStep = convert(written, ScriptedReply | ScriptStep, place)  # type: ignore[arg-type]
    return entry if isinstance(entry, ScriptedReply) else ScriptedReply((entry,))
