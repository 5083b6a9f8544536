"""The parts that a message is drawn as."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import PurePath
from typing import NamedTuple, assert_never

from tether_tui.core.messages import Branch, Message
from tether_tui.core.text import counted, duration, one_line, quantity
from tether_tui.render import calls
from tether_tui.render.parts import Label, Part, Picture
from tether_tui.render.pieces import plain_pieces
from tether_tui.render.rows import Clickable, with_target
from tether_tui.render.targets import OpenImage, StepBranch
lazy from tether_tui.render.body import Body

_PANE = "│ "
_BAR = "▌ "
_LONG_PROMPT = 3000  # characters, past which a prompt starts folded
_SUMMARY_TITLE = "── Summary: from here on, the model sees it in place of older messages ──"
_SAVED_IMAGE = re.compile(r"Image saved as `([^`\n]{1,1000})`")  # as the client notes a generated one
_MOST_SAVED_IMAGES = 20
_ENDINGS = {
    "cancelled": ("■ stopped", "muted"),
    "truncated": ("■ interrupted", "warning"),
    "length": ("■ cut off at the token limit", "warning"),
    "refusal": ("⊘ refused", "warning"),
    "error": ("✗ failed", "error"),
}


class TurnPosition(NamedTuple):
    """A message among the replies that follow one another, whose tool calls are drawn together."""

    replies: tuple[Message, ...]
    position: int = 0
    is_over: bool = False
    is_latest: bool = False  # no message follows these replies

    @property
    def message(self) -> Message:
        return self.replies[self.position]


class MessageView:
    """Keeps a message's parsed text between frames."""

    def __init__(self) -> None:
        self.parts: list[Part] = []
        self.is_caught_up = True
        self._bodies = {
            "text": Body(first_gap=""),
            "thinking": Body(_PANE, "muted"),
            "summary": Body(_PANE, "muted"),
        }
        self._turn: TurnPosition | None = None
        self._folds: Mapping[str, bool] = {}
        self._deadline = 0.0

    def update(
        self, message: TurnPosition | Message, folds: Mapping[str, bool], deadline: float
    ) -> list[Part]:
        """`folds` says which panes the reader has opened or closed. It is replaced, never changed."""
        turn = message if isinstance(message, TurnPosition) else TurnPosition((message,))
        if turn is self._turn and folds is self._folds and self.is_caught_up:
            return self.parts
        self._turn = turn
        self._folds = folds
        self._deadline = deadline
        self.is_caught_up = True
        self.parts = []
        for run in self._runs(turn):
            self.parts += run
        return self.parts

    def _runs(self, turn: TurnPosition) -> Iterator[Sequence[Part]]:
        """In runs, because a long reply has thousands of parts, and this happens in every frame."""
        message = turn.message
        if message.branch:
            yield [_branch_arrows(message.branch, message.model)]
        match message.role:
            case "user":
                yield prompt_parts(message, self._folds)
                yield calls.call_parts(turn.replies, turn.position, self._folds)
            case "continuation":
                if message.text:  # it has none where the two replies are drawn as one
                    yield [Label((("↳ continued", "muted"),))]
            case "summary":
                name = f"{message.id}:summary"
                is_open = self._folds.get(name, False)
                yield [_fold(name, _SUMMARY_TITLE, is_open)]
                if is_open:
                    yield from self._parsed(message.id, "summary", message.text, is_finished=True)
            case "assistant":
                if message.thinking and not message.thinking.isspace():
                    yield from self._thinking_pane(message)
                is_finished = bool(message.finish or message.calls)
                yield from self._parsed(message.id, "text", message.text, is_finished=is_finished)
                yield _saved_images(message) if message.finish else ()
                yield calls.call_parts(turn.replies, turn.position, self._folds)
                yield _ending(message)
                yield (
                    calls.turn_ending(turn.replies, is_over=turn.is_over, is_latest=turn.is_latest)
                    if message is turn.replies[-1]
                    else ()
                )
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
            yield from self._parsed(message.id, "thinking", message.thinking, is_finished=not is_live)

    def _parsed(
        self, message_id: str, pane: str, text: str, *, is_finished: bool
    ) -> Iterator[Sequence[Part]]:
        body = self._bodies[pane]
        self.is_caught_up &= body.update(text, is_finished=is_finished, deadline=self._deadline)
        return body.runs(f"{_markdown_folds(message_id)}{pane}:", self._folds)


def folded_texts(turn: TurnPosition) -> dict[str, str]:
    """What each of the message's panes and calls holds, by the name of its fold."""
    message = turn.message
    texts = {"thinking": message.thinking, "summary": message.text, "prompt": message.text}
    return {f"{message.id}:{name}": text for name, text in texts.items()} | calls.call_folds(
        turn.replies, turn.position
    )


def opened_where(
    turn: TurnPosition, folds: Mapping[str, bool], has_match: Callable[[str], bool]
) -> dict[str, bool]:
    """`folds`, with those of this message open that hide a text that `has_match`."""
    details = _markdown_folds(turn.message.id)  # these are open unless the reader has closed them
    kept = {name: is_open for name, is_open in folds.items() if is_open or not name.startswith(details)}
    return kept | {name: True for name, text in folded_texts(turn).items() if has_match(text)}


def searchable_text(message: Message) -> str:
    if message.role == "continuation":
        return ""
    return "\n".join([message.thinking, message.text, *map(calls.searchable_text, message.calls)])


def prompt_parts(message: Message, folds: Mapping[str, bool]) -> list[Part]:
    """On a band, with a bar at its side, so that it is found at a glance."""
    name = f"{message.id}:prompt"
    is_long = len(message.text) > _LONG_PROMPT
    is_open = folds.get(name, False)
    text = "\n".join(message.text[:600].split("\n")[:6]) if is_long and not is_open else message.text
    text, gap = text.replace("\r\n", "\n"), None if message.branch else ""
    parts: list[Part] = []
    parts += plain_pieces(
        text, _BAR, hanging=_BAR, roles="prompt", gap=gap, margin_roles="accent", fill="band"
    )
    if is_long:
        parts.append(_fold(name, f"{counted(len(message.text), 'character')} in all", is_open, has_gap=False))
    for index, file in enumerate(message.attachments):
        facts = (one_line(file.name), one_line(file.detail), quantity(file.size, "B"))
        title = "  + " + " · ".join(filter(None, facts))
        image = OpenImage(message.id, index)
        parts.append(_picture(title, image) if file.is_image else Label(((title, "muted"),), has_gap=False))
    return parts


def _saved_images(message: Message) -> list[Picture]:
    paths = dict.fromkeys(_SAVED_IMAGE.findall(message.text)[:_MOST_SAVED_IMAGES])
    return [
        _picture(f"  {one_line(PurePath(path).name)}", OpenImage(message.id, path=path)) for path in paths
    ]


def _picture(title: str, image: OpenImage) -> Picture:
    return Picture(with_target([(title, "muted")], image), has_gap=False, image=image)


def _markdown_folds(message_id: str) -> str:
    """What the names of the folds inside a message's Markdown start with."""
    return f"{message_id}:markdown:"


def _branch_arrows(branch: Branch, model: str) -> Label:
    position = (f"{branch.position}/{branch.count}", "muted")
    author = (f"  {one_line(model)}".rstrip(), "muted")
    earlier = ("‹ ", Clickable("accent", StepBranch(-1)))
    later = (" ›", Clickable("accent", StepBranch(1)))
    return Label((earlier, position, later, author))


def _fold(name: str, title: str, is_open: bool, *, has_gap: bool = True) -> Label:
    arrow = "▾" if is_open else "▸"
    return Label(((f"{arrow} {title}", "muted"),), has_gap=has_gap, fold=name, is_open=is_open)


def _ending(message: Message) -> tuple[Part, ...]:
    if message.finish is None:
        return ()
    is_empty = not (message.text.strip() or message.thinking or message.calls)
    if message.finish == "stop" and is_empty:
        return (Label((("(an empty reply)", "muted"),)),)
    if message.finish not in _ENDINGS or (is_empty and message.finish == "error"):
        return ()
    return (Label((_ENDINGS[message.finish],), has_gap=is_empty),)
