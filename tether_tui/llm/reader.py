"""Passes a response's bytes through its wire's framer and decoder, and notes each stage in the trace."""

from itertools import chain

from tether_tui.core import limits
from tether_tui.core.errors import Failure
from tether_tui.core.inspection import HISTORY, KEPT_CHARACTERS, Trace
from tether_tui.core.updates import Update
from tether_tui.llm import failures
from tether_tui.llm.framing import Frame
from tether_tui.llm.route import ERROR_BODY_BYTES
from tether_tui.llm.wires.wire import Wire

_STREAM_OPENINGS = (b":", b"data", b"event", b"id:", b'{"model')


class ResponseReader:
    def __init__(self, wire: Wire, trace: Trace) -> None:
        self.decoder = type(wire).decoder()
        self._framer = type(wire).framer()
        self._trace = trace
        # The body is kept until its first frame, in case it is one JSON document or an error page.
        self._unframed: bytearray | None = bytearray()

    def feed(self, data: bytes) -> list[Update]:
        self._trace.bytes += len(data)
        self._trace.read_count += 1
        self._trace.reads.append((len(data), data[:KEPT_CHARACTERS]))
        if self._unframed is not None and len(self._unframed) < limits.FRAME_BYTES:
            self._unframed += data
        return self._decode(self._framer.feed(data))

    def close(self, interruption: Failure | None) -> list[Update]:
        """The last updates, which end with the `Finish`."""
        updates = self._decode(self._framer.close())
        if body := bytes(self._unframed or b"").strip():
            updates += self.decoder.feed_whole(body)
            if not interruption and not body.startswith(_STREAM_OPENINGS):
                interruption = failures.not_a_stream(body[:ERROR_BODY_BYTES])
        return updates + self.decoder.close(interruption)

    def _decode(self, frames: list[Frame]) -> list[Update]:
        decoded = list(map(self.decoder.feed, frames))
        if frames:
            self._unframed = None
            self._trace.frame_count += len(frames)
            for frame, updates in zip(frames[-HISTORY:], decoded[-HISTORY:], strict=True):
                self._trace.frames.append((frame.event, frame.data[:KEPT_CHARACTERS], updates))
        return list(chain.from_iterable(decoded))
