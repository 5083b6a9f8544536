"""The parts that a message is drawn as."""

from collections.abc import Iterator, Mapping
from typing import assert_never

import msgspec

from tether_tui.core.messages import Message, ToolCall
from tether_tui.core.text import counted, duration, one_line, quantity
from tether_tui.render import calls
from tether_tui.render.document import Document
from tether_tui.render.layout import Label, Part
from tether_tui.render.pieces import plain_pieces

_PANE = "│ "
_LONG_PROMPT = 3000  # characters, past which a prompt starts folded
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
        self._drawn: tuple[Message, object] | None = None

    def update(self, message: Message, folds: Mapping[str, bool], deadline: float) -> list[Part]:
        """`folds` says which panes the reader has opened or closed. It is replaced, never changed."""
        if not (self.is_caught_up and self._drawn and self._drawn[0] is message and self._drawn[1] is folds):
            self.is_caught_up, self._drawn = True, (message, folds)
            self.parts = [part for run in self._runs(message, folds, deadline) for part in run]
        return self.parts

    def _runs(
        self, message: Message, folds: Mapping[str, bool], deadline: float
    ) -> Iterator[list[Part] | tuple[Part, ...]]:
        def parsed(document: Document, text: str, is_finished: bool) -> list[Part]:
            self.is_caught_up &= document.update(text, is_finished=is_finished, deadline=deadline)
            return document.pieces  # type: ignore[return-value]

        if branch := message.branch:
            arrows = (
                ("‹ ", "accent branch=-1"),
                (f"{branch.position}/{branch.count}", "muted"),
                (" ›", "accent branch=1"),
            )
            yield (Label(arrows),)
        match message.role:
            case "user":
                yield _prompt(message, folds)
            case "continuation":
                yield (Label((("↳ continued", "muted"),)),)
            case "summary":
                name = f"{message.id}:summary"
                yield (
                    _fold(
                        name,
                        "── Summary: from here on, the model sees it in place of older messages ──",
                        folds.get(name, False),
                    ),
                )
                if folds.get(name):
                    yield parsed(self._summary, message.text, True)
            case "assistant":
                if message.thinking.strip():
                    name = f"{message.id}:thinking"
                    is_live = not (message.finish or message.timing or message.text or message.calls)
                    is_open = folds.get(name, folds.get("thinking", is_live))
                    seconds = message.timing.thinking if message.timing else 0
                    title = (
                        "Thinking…"
                        if is_live
                        else f"Thought for {duration(seconds)}"
                        if seconds
                        else "Thought"
                    )
                    yield (_fold(name, title, is_open),)
                    if is_open:
                        yield parsed(self._thinking, message.thinking, not is_live)
                yield parsed(self._text, message.text, bool(message.finish or message.calls))
                for number, call in enumerate(message.calls):
                    name = f"{message.id}:{number}"
                    yield _call(call, name, folds.get(name, False), has_gap=not number)
                yield _ending(message)
            case _:
                assert_never(message.role)


def folded_texts(message: Message) -> dict[str, str]:
    """What each of the message's folds holds, by the fold's name."""
    texts = {"thinking": message.thinking, "summary": message.text, "prompt": message.text}
    return {
        f"{message.id}:{name}": text
        for name, text in (*texts.items(), *enumerate(map(_call_text, message.calls)))
    }


def searchable_text(message: Message) -> str:
    return (
        ""
        if message.role == "continuation"
        else "\n".join([message.thinking, message.text, *map(_call_text, message.calls)])
    )


def _call_text(call: ToolCall) -> str:
    return f"{call.arguments}\n{call.result.content if call.result else ''}"


def _fold(name: str, title: str, is_open: bool, has_gap: bool = True) -> Label:
    return Label(((f"{'▾' if is_open else '▸'} {title}", "muted"),), has_gap, name, is_open)


def _prompt(message: Message, folds: Mapping[str, bool]) -> list[Part]:
    name, text = f"{message.id}:prompt", message.text.replace("\r\n", "\n")
    is_long, is_open = len(text) > _LONG_PROMPT, folds.get(name, False)
    if is_long and not is_open:
        text = "\n".join(text[:600].split("\n")[:6])
    parts: list[Part] = [*plain_pieces(text, "› ", "  ", "prompt", None if message.branch else "")]
    if is_long:
        parts.append(_fold(name, f"{counted(len(message.text), 'character')} in all", is_open, has_gap=False))
    files = (f"  + {one_line(file.name)} · {quantity(file.size, 'B')}" for file in message.attachments)
    return parts + [Label(((file, "muted"),), has_gap=False) for file in files]


def _call(call: ToolCall, name: str, is_open: bool, *, has_gap: bool) -> list[Part]:
    glyph, role, words = calls.look(call)
    words = f"{words} {calls.measure(call)}".rstrip()
    about = one_line(calls.subject(call.arguments), 48)
    where = " · run by the provider" if call.by_provider else ""
    spans = (
        (f"{glyph} ", role),
        (one_line(call.name), "strong"),
        (f" {about}".rstrip(), ""),
        (f" · {words}{where}", "muted"),
    )
    parts: list[Part] = [Label(spans, has_gap, name, is_open)]
    if is_open:
        parts += plain_pieces(msgspec.json.format(call.arguments, indent=2), _PANE, _PANE, "muted", None)
        if output := (call.result.content if call.result else call.output):
            parts += plain_pieces(output.replace("\r\n", "\n"), _PANE, _PANE, "", _PANE)
    return parts


def _ending(message: Message) -> tuple[Part, ...]:
    is_empty = not (message.text.strip() or message.thinking or message.calls)
    if message.finish == "stop" and is_empty:
        return (Label((("(an empty reply)", "muted"),)),)
    if message.finish not in _ENDINGS or (is_empty and message.finish == "error"):
        return ()
    return (Label((_ENDINGS[message.finish],), has_gap=is_empty),)
