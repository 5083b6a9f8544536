"""What `--send` writes to standard output, in each of its forms that is plain text."""

from typing import Protocol

from tether_tui.cli import output
from tether_tui.cli.writer import Writer
from tether_tui.core import events, jsontext
from tether_tui.core.errors import TetherError
from tether_tui.core.text import with_plain_newlines
lazy from tether_tui.render.markdown.blocks import ParsedBlocks


class Printer(Protocol):
    def show(self, envelope: events.Envelope) -> None:
        """Never waits."""

    async def settle(self) -> None:
        """Prints whatever it has held back, once a reply has ended."""


class TextPrinter:
    """The exact text, as it arrives, with an empty line between messages."""

    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._message = ""
        self._is_mid_line = False

    def show(self, envelope: events.Envelope) -> None:
        if isinstance(delta := envelope.data, events.TextDelta):
            gap = "\n" * (1 + self._is_mid_line) if self._message not in ("", delta.message_id) else ""
            self._message, self._is_mid_line = delta.message_id, not delta.content.endswith("\n")
            self._writer.write(gap + delta.content)

    async def settle(self) -> None:
        self._writer.write("\n" * self._is_mid_line)
        self._message, self._is_mid_line = "", False


class EnvelopePrinter:
    """One envelope a line, from the start of the turn."""

    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._has_started = False

    def show(self, envelope: events.Envelope) -> None:
        self._has_started |= isinstance(envelope.data, events.TurnStarted)
        if self._has_started:
            _write_json(self._writer, jsontext.dump(envelope))

    async def settle(self) -> None:
        pass


class ValuePrinter:
    """The checked JSON. If there is none, the text as it came, so that nothing is lost."""

    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._value: object = None
        self._text = ""

    def show(self, envelope: events.Envelope) -> None:
        match envelope.data:
            case events.StructuredUpdated(value):
                self._value = value
            case events.MessageCompleted(text=text):
                self._text = text
            case events.TurnCompleted("stop") | events.RunCompleted("stop") if self._text:
                self._text = jsontext.dump(self._value)

    async def settle(self) -> None:
        if self._text:
            _write_json(self._writer, self._text)
        self._text = ""


class CodePrinter:
    """The answer's first fenced code block. The output may be run, so it is never prose or half a script."""

    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._texts: list[str] = []
        self._has_finished = False

    def show(self, envelope: events.Envelope) -> None:
        match envelope.data:
            case events.MessageCompleted(text=text):
                self._texts.append(text)
            case events.TurnCompleted(reason) | events.RunCompleted(reason):
                self._has_finished = reason == "stop"

    async def settle(self) -> None:
        texts, self._texts = self._texts, []
        reply = "\n\n".join(filter(None, texts))
        if not self._has_finished:
            if reply:
                raise TetherError("provider", "The reply is unfinished, so its code was not printed.", reply)
            return
        # The last message is the answer. Those before it led up to tool calls.
        code = next((code for code in map(_first_code_block, reversed(texts)) if code is not None), None)
        if code is not None:
            self._writer.write(code.removesuffix("\n") + "\n")
        elif texts:
            raise TetherError("provider", "The reply has no code block.", reply)


def _first_code_block(markdown: str) -> str | None:
    leaves = ParsedBlocks(with_plain_newlines(markdown), (), 0).leaves
    # The renderer also takes indented text, and text that looks like code, for code. That is only a guess.
    return next((leaf.text for leaf in leaves if leaf.kind == "code" and leaf.token.type == "fence"), None)


def _write_json(writer: Writer, text: str) -> None:
    writer.write(f"{output.json_for_terminal(text) if writer.is_terminal else text}\n")
