"""`--send`: one turn, to standard output."""

import asyncio
import signal
import sys
from contextlib import aclosing

from tether_tui.cli import output
from tether_tui.cli.invocation import Invocation, on_signals
from tether_tui.config.files import decode
from tether_tui.core import events, jsontext, limits
from tether_tui.core.conversation import Prompt
from tether_tui.core.errors import UsageError
from tether_tui.core.protocol import Cancel, Configure, FindModel, New, Open, Runtime, Send
from tether_tui.core.request import Options
from tether_tui.core.text import one_line
from tether_tui.sources.attachments import mentioned_files

_REASONS = {"length": "The reply stopped at the token limit.", "refusal": "The model refused to answer."}


def send(invocation: Invocation, text: str, *, as_json: bool) -> int:
    """Returns the exit status."""
    attachments = invocation.attachments + mentioned_files(text, invocation.launch.folder, is_trusted=False)
    prompt = Prompt("\n\n".join(filter(str.strip, [text, _piped_input()])), attachments)
    if not prompt.text and not attachments:
        raise UsageError("There is nothing to send.")
    opening = invocation.opening if isinstance(invocation.opening, Open) else New()
    ending = invocation.run(lambda runtime: _one_turn(runtime, opening, prompt, as_json))
    if ending.reason == "stop":
        return 0
    if ending.reason == "cancelled":
        return 128 + signal.SIGINT
    output.complain(f"tether: {ending.error or _REASONS.get(ending.reason, ending.reason)}")
    return 2 if ending.error and ending.error.kind == "usage" else 1


def _piped_input() -> str:
    if sys.stdin is None or sys.stdin.isatty():
        return ""
    data = sys.stdin.buffer.read(limits.ATTACHMENT_BYTES + 1)
    if len(data) > limits.ATTACHMENT_BYTES:
        raise UsageError(limits.too_large("The piped input", limits.ATTACHMENT_BYTES))
    return decode(data, "The piped input")


async def with_a_model(runtime: Runtime, conversation: str, options: Options) -> str:
    if options.model:
        return options.model
    if (model := (await runtime.call(FindModel())).model) is None:
        raise UsageError(
            "No model is named, and no local server is running.",
            "Name one with --model: `tether models` lists them.",
        )
    await runtime.call(Configure(conversation, options.overlaid(Options(model=model))))
    return model


def source_line(citation: events.CitationAdded) -> str:
    return one_line(f"Source: {citation.title} {citation.url or ''}", 2000)


async def _one_turn(
    runtime: Runtime, opening: New | Open, prompt: Prompt, as_json: bool
) -> events.TurnCompleted:
    conversation = (await runtime.call(opening)).id
    stops: list[asyncio.Task[object]] = []  # the event loop keeps only weak references to tasks

    def stop() -> None:
        stops.append(asyncio.create_task(runtime.call(Cancel(conversation))))

    async with aclosing(runtime.subscribe(conversation)) as envelopes:
        reset = (await anext(envelopes)).data
        assert isinstance(reset, events.ConversationReset)
        await with_a_model(runtime, conversation, reset.options)
        printer = _printer(reset.options, as_json)
        sources: dict[str, None] = {}  # in order, without repeats
        with on_signals(stop, "SIGINT", "SIGTERM", "SIGHUP"):
            await runtime.call(Send(conversation, prompt.text, prompt.attachments))
            async for envelope in envelopes:
                if text := printer.text_for(envelope):
                    # On a thread, so that a reader who stalls holds up the reply but not a stop.
                    await asyncio.to_thread(printer.write, text)
                if isinstance(envelope.data, events.Notice) and not as_json:
                    output.complain(f"tether: {envelope.data.text}")
                if isinstance(envelope.data, events.CitationAdded) and not as_json:
                    sources[source_line(envelope.data)] = None
                if isinstance(envelope.data, events.TurnCompleted):
                    for source in sources:
                        output.complain(source)
                    return envelope.data
    raise AssertionError("a turn always completes")


def _printer(options: Options, as_json: bool) -> "_JsonLines | _Value | _Text":
    if as_json:
        return _JsonLines()
    return _Value() if options.schema else _Text()


class _JsonLines:
    write = staticmethod(output.write_json)

    def __init__(self) -> None:
        self._has_started = False

    def text_for(self, envelope: events.Envelope) -> str:
        self._has_started |= isinstance(envelope.data, events.TurnStarted)
        return jsontext.dump(envelope) + "\n" if self._has_started else ""


class _Text:
    write = staticmethod(output.write)

    def __init__(self) -> None:
        self._message = ""
        self._is_mid_line = False

    def text_for(self, envelope: events.Envelope) -> str:
        match envelope.data:
            case events.TextDelta(message, content):
                gap = "\n" * (1 + self._is_mid_line) if self._message not in ("", message) else ""
                self._message, self._is_mid_line = message, not content.endswith("\n")
                return gap + content
            case events.TurnCompleted() if self._is_mid_line:
                return "\n"
        return ""


class _Value:
    """The checked JSON. If there is none, the text as it came, so that nothing is lost."""

    write = staticmethod(output.write_json)

    def __init__(self) -> None:
        self._value: object = None
        self._text = ""

    def text_for(self, envelope: events.Envelope) -> str:
        match envelope.data:
            case events.StructuredUpdated(value):
                self._value = value
            case events.MessageCompleted(text=text):
                self._text = text
            case events.TurnCompleted(reason) if self._text:
                return (jsontext.dump(self._value) if reason == "stop" else self._text) + "\n"
        return ""
