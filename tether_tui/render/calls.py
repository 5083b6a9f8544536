"""The parts that tool calls are drawn as in the transcript.

`replies` are always the assistant messages of one turn, in order, since reads fold together across them.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import groupby, takewhile
from typing import NamedTuple

from tether_tui.core.messages import FileChange, Message, ToolCall
from tether_tui.core.text import counted, one_line
from tether_tui.render.diffs import brief_diff, diff_parts, shortened
from tether_tui.render.headlines import (
    Headline,
    arguments_of,
    has_succeeded,
    headline,
    is_builtin,
    laid_out,
    line_counts,
    output_lines,
    reads_headline,
)
from tether_tui.render.parts import Label, Part
from tether_tui.render.pieces import plain_pieces
from tether_tui.render.rows import Clickable
from tether_tui.render.targets import ToggleFold

_PANE = "  │ "
_INDENT = "    "
# How much a call shows before it is opened.
_OUTPUT_LINES = 3
_FAILURE_LINES = 6
_OWN_OUTPUT_LINES = 20
# Programs pad lines to 80 columns with rules and spaces, which would wrap once they are indented.
_PADDING = re.compile(r"([-=_*─])\1{11,}|(?<=\S)( ) {30,}")
_EXIT_STATUS = re.compile(r"\[Exit status -?\d+\]\Z")


class _Placed(NamedTuple):
    call: ToolCall
    fold: str
    is_own: bool  # the user made it, with `!` or /undo


def call_parts(replies: Sequence[Message], index: int, folds: Mapping[str, bool]) -> list[Part]:
    """Of one reply's calls, and of the reads in later replies that fold into its last row."""
    parts: list[Part] = []
    for group in _groups(replies, index):
        has_gap = not parts and not _adjoins_calls(replies, index)
        if len(group) == 1:
            parts += _parts(group[0], folds.get(group[0].fold, False), has_gap)
            continue
        name = _group_fold(group)
        is_open = folds.get(name, False)
        parts.append(_label(reads_headline([one.call for one in group]), name, is_open, has_gap))
        for one in group if is_open else ():
            parts += _parts(one, folds.get(one.fold, False), False, "  ")
    return parts


def turn_ending(replies: Sequence[Message], *, is_over: bool, is_latest: bool) -> list[Part]:
    """Says which files a turn changed, once it is over. Only the latest turn offers /diff and /undo."""
    if not is_over:
        return []
    results = (call.result for reply in replies for call in reply.calls if call.result)
    paths = list(dict.fromkeys(change.path for result in results for change in result.changes))
    if not paths:
        return []
    count = f" {counted(len(paths), 'file')}:" if len(paths) > 1 else ""
    spans = (("± ", "accent"), ("Changed", "strong"), (f"{count} {one_line(', '.join(paths))}", ""))
    return [Label(spans, tail=((" · /diff · /undo", "muted"),) if is_latest else ())]


def call_folds(replies: Sequence[Message], index: int) -> dict[str, str]:
    """The text that each fold hides, by the fold's name."""
    folds = {one.fold: searchable_text(one.call) for one in _placed(replies[index])}
    # A group's fold hides the reads of every reply that it takes in, so each of those replies lists it.
    first = index
    while _continues_reads(replies, first) and (first == index or all(map(_is_read, replies[first].calls))):
        first -= 1
    for group in (group for at in {first, index} for group in _groups(replies, at) if len(group) > 1):
        if texts := [folds[one.fold] for one in group if one.fold in folds]:
            folds[_group_fold(group)] = "\n".join(texts)
    return folds


def searchable_text(call: ToolCall) -> str:
    result = call.result
    outcome = (result.content, *(change.diff for change in result.changes)) if result else ()
    return "\n".join([laid_out(arguments_of(call.arguments)), *outcome])


def change_parts(changes: Sequence[FileChange]) -> Iterator[Part]:
    """Whole diffs, each under its file's name."""
    for number, change in enumerate(changes):
        yield Label(((one_line(change.path), "strong"),), has_gap=number > 0, tail=line_counts([change]))
        yield from diff_parts(change.diff, change.path, indent=1)


def _groups(replies: Sequence[Message], index: int) -> list[list[_Placed]]:
    """The rows that a reply draws: each a single call, or a run of reads."""
    groups: list[list[_Placed]] = []
    for are_reads, run in groupby(_placed(replies[index]), lambda one: _is_read(one.call)):
        calls = list(run)
        groups += [calls] if are_reads else [[one] for one in calls]
    if _continues_reads(replies, index):
        del groups[0]
    for later in range(index + 1, len(replies)) if groups else ():
        if not _continues_reads(replies, later):
            break
        reads = list(takewhile(lambda one: _is_read(one.call), _placed(replies[later])))
        groups[-1] += reads
        if len(reads) < len(replies[later].calls):
            break
    return groups


def _placed(reply: Message) -> Iterator[_Placed]:
    return (
        _Placed(call, f"{reply.id}:{number}", reply.role == "user") for number, call in enumerate(reply.calls)
    )


def _group_fold(group: Sequence[_Placed]) -> str:
    return f"{group[0].fold}:reads"


def _is_read(call: ToolCall) -> bool:
    """One that has failed or needs an answer keeps a row of its own."""
    is_untroubled = has_succeeded(call) if call.result else call.phase != "awaiting_approval"
    return call.name == "read_file" and is_builtin(call) and is_untroubled


def _adjoins_calls(replies: Sequence[Message], index: int) -> bool:
    """Whether nothing is drawn between the calls of this reply and those of the one before."""
    reply = replies[index]
    if index == 0 or reply.text.strip() or reply.thinking.strip() or reply.branch or not reply.calls:
        return False
    return bool(replies[index - 1].calls) and replies[index - 1].finish == "tool_calls"


def _continues_reads(replies: Sequence[Message], index: int) -> bool:
    return (
        _adjoins_calls(replies, index)
        and _is_read(replies[index - 1].calls[-1])
        and _is_read(replies[index].calls[0])
    )


def _label(line: Headline, fold: str, is_open: bool, has_gap: bool, indent: str = "") -> Label:
    return Label(((indent, ""), *line.spans), has_gap=has_gap, fold=fold, is_open=is_open, tail=line.tail)


@lru_cache(maxsize=256)
def _parts(placed: _Placed, is_open: bool, has_gap: bool, indent: str = "") -> tuple[Part, ...]:
    label = _label(headline(placed.call), placed.fold, is_open, has_gap, indent)
    return (label, *(_in_full(placed.call) if is_open else _in_brief(placed)))


def _in_full(call: ToolCall) -> Iterator[Part]:
    changes = call.result.changes if call.result else ()
    if len(changes) == 1 and changes[0].diff:
        yield from diff_parts(changes[0].diff, changes[0].path, indent=len(_INDENT))
        return
    if arguments := arguments_of(call.arguments):
        yield from plain_pieces(laid_out(arguments), _PANE, hanging=_PANE, roles="muted")
    if lines := output_lines(call.result.content if call.result else call.output):
        yield from plain_pieces("\n".join(lines), _PANE, hanging=_PANE, gap=_PANE if arguments else None)
    if len(changes) > 1:
        yield from change_parts(changes)


def _in_brief(placed: _Placed) -> Iterator[Part]:
    call, result = placed.call, placed.call.result
    if result and result.changes and not placed.is_own:
        yield from _start_of_diff(result.changes[0], placed.fold)
        return
    is_command = call.name == "run_command"
    if has_succeeded(call) and is_builtin(call) and not (is_command or placed.is_own):
        return  # its headline says all that matters
    output = result.content if result else call.output
    lines = output_lines(_EXIT_STATUS.sub("", output) if result and result.summary else output)
    has_failed = result is not None and result.outcome == "error"
    count = _OWN_OUTPUT_LINES if placed.is_own else _FAILURE_LINES if has_failed else _OUTPUT_LINES
    filled = [number for number, line in enumerate(lines) if line.strip()]
    count += len(filled) == count + 1  # "1 more line" would take the row of the line itself
    shown = filled[-count:] if is_command else filled[:count]
    hidden = len(lines) - len(shown) if len(shown) < len(filled) else 0
    if hidden and is_command:  # while it runs, only the end of its output is here to be counted
        yield _more(f"… {counted(hidden, 'more line')}" if result else "…", placed.fold)
    if shown:
        text = "\n".join(shortened(_PADDING.sub(r"\1\2" * 3, lines[number])) for number in shown)
        yield from plain_pieces(text, _INDENT, roles="" if has_failed or placed.is_own else "muted")
    if hidden and not is_command:
        yield _more(f"… {counted(hidden, 'more line')}", placed.fold)


def _start_of_diff(change: FileChange, fold: str) -> Iterator[Part]:
    if change.diff:
        yield (part := brief_diff(change.diff, change.path, indent=len(_INDENT)))
        if (hidden := change.added + change.removed - sum(line.is_change for line in part.lines)) > 0:
            yield _more(f"… {counted(hidden, 'more changed line')}", fold)


def _more(words: str, fold: str) -> Label:
    return Label(((_INDENT, ""), (words, Clickable("muted", ToggleFold(fold)))), has_gap=False)
