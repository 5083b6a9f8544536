"""Frames to updates: the bookkeeping that all wires share."""

import re
from abc import ABC, abstractmethod
from typing import Any
lazy import base64

import msgspec

from tether_tui.core import jsontext, limits
from tether_tui.core.errors import Failure, TetherError
from tether_tui.core.messages import Attachment, Citation, FinishReason, ToolCall, ToolResult, Usage, new_id
from tether_tui.core.text import one_line
from tether_tui.core.updates import (
    CallFragment,
    CallReady,
    CallStarted,
    Cited,
    Counted,
    Finish,
    ProviderCall,
    Text,
    Thinking,
    Update,
)
from tether_tui.llm import failures
from tether_tui.llm.framing import Frame
from tether_tui.llm.wires.pending_call import PendingCall
from tether_tui.llm.wires.think_tags import ThinkTags

Json = dict[str, Any]

CUT_OFF = Failure(
    "connection",
    "The connection closed before the reply was complete.",
    "Continue it, or try again.",
    retryable=True,
)
_ESCAPE = re.compile(r"\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w|(\\ud[89ab]\w\w)|(\\ud[c-f]\w\w)", re.I)


class Decoder(ABC):
    """Reads one response. A wire implements `read`, and reports what it finds to the other methods."""

    def __init__(self) -> None:
        self.is_over = False  # nothing more is to be read
        self.reason: FinishReason | None = None
        self.is_paused = False  # the provider wants to be asked again, to go on with its own tools
        self.has_refused = False
        self.calls: list[PendingCall] = []
        self.images: list[Attachment] = []  # that the model made, until the client has saved them
        self.explanation: str | None = None  # of a refusal
        self._error: Failure | None = None
        self._updates: list[Update] = []
        self._tags = ThinkTags()
        self._cited: set[str] = set()
        self._usage: Usage | None = None
        self._half_pair = ""  # the first half of a UTF-16 pair, whose second is in the next frame

    @abstractmethod
    def read(self, payload: Json) -> None: ...

    def native(self, calls: list[ToolCall]) -> list[Json] | None:
        """The finished reply in the wire's own form, if the model must get it back unchanged."""
        return None

    def feed(self, frame: Frame) -> list[Update]:
        updates = self._updates = []
        if self.is_over or not frame.data or frame.data.isspace():
            return updates
        try:
            payload = self._parse(frame)
            if frame.event == "error" or (isinstance(payload, dict) and payload.get("error")):
                self._read_beside_error(payload)
                self.fail(failures.from_stream(payload))
            elif payload is not None:
                self.read(payload)
        except msgspec.DecodeError, RecursionError:
            problem = f"The server sent a frame that is not JSON: {one_line(frame.data)}"
            self.fail(Failure("protocol", problem))
        except AttributeError, LookupError, OverflowError, TypeError, ValueError:
            problem = f"The server sent a frame of an unknown shape: {one_line(frame.data)}"
            self.fail(Failure("protocol", problem, "Check that the wire is the right one for this server."))
        except TetherError as error:
            self.fail(error.failure)
        return updates

    def feed_whole(self, body: bytes) -> list[Update]:
        """Reads an answer that came as one JSON document, or as a list of what would have been frames."""
        try:
            document = jsontext.parse(body)
        except ValueError:
            return []
        payloads = document if isinstance(document, list) else [document]
        updates = [update for payload in payloads for update in self.feed(Frame(jsontext.dump(payload)))]
        if any(not isinstance(update, Counted) for update in updates) or self.images:
            self.end()
        return updates

    def close(self, interruption: Failure | None = None) -> list[Update]:
        """The last updates. `interruption` says why the connection ended, if it did not end cleanly."""
        error = self._error or (None if self.reason else interruption or CUT_OFF)
        was_cut = error is not None or self.reason in ("length", "refusal")
        self._updates = self._tags.flush()
        calls = self._complete_calls(was_cut=was_cut)
        updates = [*self._updates, *map(CallReady, calls)]
        if error:
            is_cut_off = error.kind in ("connection", "timeout")
            return [*updates, Finish("truncated" if is_cut_off else "error", error)]
        reason = "tool_calls" if calls else "refusal" if self.has_refused else self.reason or "stop"
        native = self.native(calls)
        kept = jsontext.dump(native) if native else None
        refusal = (
            Failure("provider", f"The model refused: {one_line(self.explanation, 1000)}")
            if self.explanation
            else None
        )
        return [*updates, Finish(reason, refusal, native=kept, paused=self.is_paused)]

    def text(self, text: str | None) -> None:
        if text:
            if self._tags.is_past:
                self._updates.append(Text(text))
            else:
                self._updates += self._tags.feed(text)

    def thinking(self, text: str | None) -> None:
        if text:
            self._updates.append(Thinking(text))

    def start_call(self, call_id: object, name: str) -> PendingCall:
        """Servers leave ids out and repeat them. Each call gets one of its own."""
        if len(self.calls) >= limits.CALLS_PER_REPLY:
            raise TetherError("limit", f"The reply makes more than {limits.CALLS_PER_REPLY} tool calls.")
        is_repeat = any(call_id and call.given_id == call_id for call in self.calls)
        call = PendingCall(str(call_id) if call_id and not is_repeat else new_id()[:9], str(name), call_id)
        self.calls.append(call)
        # A call under an old id stays unannounced until its arguments show that it is not the same call.
        if not is_repeat:
            self._announce(call)
        return call

    def arguments(self, call: PendingCall, fragment: str | Json | None) -> None:
        if fragment:
            text = fragment if isinstance(fragment, str) else jsontext.dump(fragment)
            call.add(text)
            if call.is_announced:
                self._updates.append(CallFragment(call.id, text))

    def whole_call(self, call_id: object, name: str, arguments: str | Json | None) -> PendingCall:
        call = self.start_call(call_id, name)
        self.arguments(call, arguments)
        call.is_closed = True
        return call

    def is_repeat(self, call: PendingCall) -> bool:
        return not call.is_announced and any(map(call.repeats, self.calls[: self.calls.index(call)]))

    def image(self, media_type: str, encoded: str) -> None:
        data = base64.b64decode(encoded)
        self.images.append(Attachment("", str(media_type), len(data), data))

    def provider_call(self, call_id: str, name: str, arguments: object, ok: bool | None) -> None:
        """A tool that the provider runs. `ok` is None until it has finished."""
        result = None if ok is None else ToolResult("", "ok" if ok else "error")
        given = jsontext.dump(arguments if isinstance(arguments, dict) else {})
        call = ToolCall(str(call_id), str(name), given, by_provider=True, result=result, phase="running")
        self._updates.append(ProviderCall(call))

    def cite(self, url: str | None, title: str | None) -> None:
        if (name := url or title) and name not in self._cited:
            self._cited.add(name)
            self._updates.append(Cited(msgspec.convert({"url": url or None, "title": title or ""}, Citation)))

    def count(self, sent: Any, received: Any, *, read: Any = 0, written: Any = 0, cost: Any = None) -> None:
        dollars = float(cost) if isinstance(cost, int | float) else None
        usage = Usage(int(sent or 0), int(received or 0), int(read or 0), int(written or 0), dollars)
        if usage != self._usage and (usage.input or usage.output):
            self._usage = usage
            self._updates.append(Counted(usage))

    def end(self) -> None:
        """A wire calls this when it meets its end marker."""
        self.is_over = True
        self.reason = self.reason or "stop"

    def fail(self, failure: Failure) -> None:
        self.is_over = True
        self._error = self._error or failure

    def _announce(self, call: PendingCall) -> None:
        call.is_announced = True
        self._updates.append(CallStarted(call.id, call.name))

    def _complete_calls(self, *, was_cut: bool) -> list[ToolCall]:
        calls = []
        for pending in self.calls:
            if pending.name and not self.is_repeat(pending) and (call := pending.complete(was_cut=was_cut)):
                calls.append(call)
                if not pending.is_announced:
                    self._announce(pending)
        return calls

    def _read_beside_error(self, payload: Any) -> None:
        """Some servers put the last text or the token counts in the same frame as an error."""
        if isinstance(payload, dict) and (payload.get("choices") or payload.get("usage")):
            self.read({**payload, "error": None})

    def _parse(self, frame: Frame) -> Any:
        try:
            return msgspec.json.decode(frame.data)
        except msgspec.DecodeError:
            if frame.data.strip() == "[DONE]":
                self.end()
                return None
            if frame.event == "error":
                return frame.data
            return msgspec.json.decode(_ESCAPE.sub(self._rejoin, frame.data))

    def _rejoin(self, escape: re.Match[str]) -> str:
        """Gateways written in JavaScript can cut an emoji between its two UTF-16 halves."""
        if escape[1]:
            self._half_pair = escape[1]
            return ""
        if escape[2]:
            first, self._half_pair = self._half_pair, ""
            return first + escape[2] if first else "\ufffd"
        return escape[0]
