"""The parts that a message is drawn as."""

from collections.abc import Iterator, Mapping, Sequence
from typing import assert_never

import msgspec

from tether_tui.core.messages import Branch, Message, ToolCall
from tether_tui.core.text import counted, duration, one_line, quantity
from tether_tui.render import calls
from tether_tui.render.document import Document
from tether_tui.render.layout import Label, Part
from tether_tui.render.pieces import Piece, plain_pieces
from tether_tui.render.rows import Clickable
from tether_tui.render.targets import SwitchBranch

_PANE = "│ "
_LONG_PROMPT = 3000  # characters, past which a prompt starts folded
_SUMMARY_TITLE = "── Summary: from here on, the model sees it in place of older messages ──"
_ENDINGS = {
    "cancelled": ("■ stopped", "muted"),
    "truncated": ("■ interrupted", "warning"),
    "length": ("■ cut off at the token limit", "warning"),
    "refusal": ("⊘ refused", "warning"),
    "error": ("✗ failed", "error"),
}


class MessageView:
    """Keeps a message's parsed text between frames."""

    def __init__(self) -> None:
        self.parts: list[Part] = []
        self.is_caught_up = True
        self._text = Document(first_gap="")
        self._thinking = Document(_PANE, "muted")
        self._summary = Document(_PANE, "muted")
        self._message: Message | None = None
        self._folds: Mapping[str, bool] = {}
        self._deadline = 0.0

    def update(self, message: Message, folds: Mapping[str, bool], deadline: float) -> list[Part]:
        """`folds` says which panes the reader has opened or closed. It is replaced, never changed."""
        if message is self._message and folds is self._folds and self.is_caught_up:
            return self.parts
        self._message = message
        self._folds = folds
        self._deadline = deadline
        self.is_caught_up = True
        self.parts = []
        for run in self._runs(message):
            self.parts += run
        return self.parts

    def _runs(self, message: Message) -> Iterator[Sequence[Part]]:
        """In runs, because a long reply has thousands of parts, and this happens in every frame."""
        if message.branch:
            yield [_branch_arrows(message.branch, message.model)]
        match message.role:
            case "user":
                yield _prompt(message, self._folds)
            case "continuation":
                if message.text:  # it has none where the two replies are drawn as one
                    yield [Label((("↳ continued", "muted"),))]
            case "summary":
                name = f"{message.id}:summary"
                is_open = self._folds.get(name, False)
                yield [_fold(name, _SUMMARY_TITLE, is_open)]
                if is_open:
                    yield self._parsed(self._summary, message.text, is_finished=True)
            case "assistant":
                if message.thinking.strip():
                    yield from self._thinking_pane(message)
                is_finished = bool(message.finish or message.calls)
                yield self._parsed(self._text, message.text, is_finished=is_finished)
                for number, call in enumerate(message.calls):
                    name = f"{message.id}:{number}"
                    yield _call(call, name, self._folds.get(name, False), has_gap=not number)
                yield _ending(message)
            case _:
                assert_never(message.role)

    def _thinking_pane(self, message: Message) -> Iterator[Sequence[Part]]:
        name = f"{message.id}:thinking"
        is_live = not (message.finish or message.timing or message.text or message.calls)
        is_open = self._folds.get(name, self._folds.get("thinking", is_live))
        if is_live:
            title = "Thinking…"
        elif message.timing and message.timing.thinking:
            title = f"Thought for {duration(message.timing.thinking)}"
        else:
            title = "Thought"
        yield [_fold(name, title, is_open)]
        if is_open:
            yield self._parsed(self._thinking, message.thinking, is_finished=not is_live)

    def _parsed(self, document: Document, text: str, *, is_finished: bool) -> list[Piece]:
        self.is_caught_up &= document.update(text, is_finished=is_finished, deadline=self._deadline)
        return document.pieces


def folded_texts(message: Message) -> dict[str, str]:
    """What each of the message's folds holds, by the fold's name."""
    texts = {"thinking": message.thinking, "summary": message.text, "prompt": message.text}
    texts |= {str(number): _call_text(call) for number, call in enumerate(message.calls)}
    return {f"{message.id}:{name}": text for name, text in texts.items()}


def searchable_text(message: Message) -> str:
    if message.role == "continuation":
        return ""
    return "\n".join([message.thinking, message.text, *map(_call_text, message.calls)])


def _call_text(call: ToolCall) -> str:
    return f"{call.arguments}\n{call.result.content if call.result else ''}"


def _branch_arrows(branch: Branch, model: str) -> Label:
    position = (f"{branch.position}/{branch.count}", "muted")
    author = (f"  {one_line(model)}".rstrip(), "muted")
    earlier = ("‹ ", Clickable("accent", SwitchBranch(-1)))
    later = (" ›", Clickable("accent", SwitchBranch(1)))
    return Label((earlier, position, later, author))


def _fold(name: str, title: str, is_open: bool, *, has_gap: bool = True) -> Label:
    arrow = "▾" if is_open else "▸"
    return Label(((f"{arrow} {title}", "muted"),), has_gap=has_gap, fold=name, is_open=is_open)


def _prompt(message: Message, folds: Mapping[str, bool]) -> list[Part]:
    name = f"{message.id}:prompt"
    text = message.text.replace("\r\n", "\n")
    is_long = len(text) > _LONG_PROMPT
    is_open = folds.get(name, False)
    if is_long and not is_open:
        text = "\n".join(text[:600].split("\n")[:6])
    parts: list[Part] = [*plain_pieces(text, "› ", roles="prompt", gap=None if message.branch else "")]
    if is_long:
        parts.append(_fold(name, f"{counted(len(message.text), 'character')} in all", is_open, has_gap=False))
    files = (f"  + {one_line(file.name)} · {quantity(file.size, 'B')}" for file in message.attachments)
    return parts + [Label(((file, "muted"),), has_gap=False) for file in files]


def _call(call: ToolCall, name: str, is_open: bool, *, has_gap: bool) -> list[Part]:
    glyph, role, words = calls.look(call)
    words = f"{words} {calls.measure(call)}".rstrip()
    about = one_line(calls.subject(call.arguments))
    where = " · run by the provider" if call.by_provider else ""
    spans = ((f"{glyph} ", role), (one_line(call.name), "strong"), (f" {about}".rstrip(), ""))
    status = ((f" · {words}{where}", "muted"),)
    parts: list[Part] = [Label(spans, has_gap=has_gap, fold=name, is_open=is_open, tail=status)]
    if is_open:
        arguments = msgspec.json.format(call.arguments, indent=2)
        parts += plain_pieces(arguments, _PANE, hanging=_PANE, roles="muted")
        if output := (call.result.content if call.result else call.output):
            parts += plain_pieces(output.replace("\r\n", "\n"), _PANE, hanging=_PANE, gap=_PANE)
    elif call.result and call.result.outcome == "error" and call.result.content.strip():
        last_line = call.result.content.strip().rpartition("\n")[2]
        parts.append(Label(((f"  {one_line(last_line)}", "muted"),), has_gap=False))
    return parts


def _ending(message: Message) -> tuple[Part, ...]:
    is_empty = not (message.text.strip() or message.thinking or message.calls)
    if message.finish == "stop" and is_empty:
        return (Label((("(an empty reply)", "muted"),)),)
    if message.finish not in _ENDINGS or (is_empty and message.finish == "error"):
        return ()
    return (Label((_ENDINGS[message.finish],), has_gap=is_empty),)
