"""Builds the inspector's report from a running conversation. Nothing here runs until it is asked for."""

import shlex
from collections.abc import Callable, Sequence
from itertools import islice
from sqlite3 import Connection

import msgspec

from tether_tui.core import jsontext
from tether_tui.core.events import Envelope
from tether_tui.core.inspection import HISTORY, KEPT_CHARACTERS, Pace, Report, Sample, SentRequest, Stage
from tether_tui.core.text import quantity
from tether_tui.core.updates import Update
from tether_tui.runtime.conversation import Conversation
from tether_tui.runtime.run import Run
from tether_tui.sessions import log
from tether_tui.sessions.entries import AssistantChunk, AssistantMessage

_CHUNKS_SHOWN = 100


async def report(conversation: Conversation, run: Run, redact: Callable[[str], str]) -> Report:
    event_count, events = await conversation.database.read(_latest_events, conversation.id)
    trace, outlet = run.trace, conversation.outlet
    channel = outlet.channel
    envelopes = (one for one in reversed(outlet.router.recent) if one.run in (None, run.id))
    counts: dict[Stage, int] = {
        "bytes": trace.bytes,
        "frames": trace.frame_count,
        "updates": trace.update_count,
        "envelopes": outlet.router.seq - outlet.router.first_seq,
        "events": event_count,
    }
    samples: dict[Stage, list[Sample]] = {
        "bytes": _sampled(trace.reads, trace.read_count, lambda read: _read(*read)),
        "frames": _sampled(trace.frames, trace.frame_count, lambda frame: _frame(*frame)),
        "updates": _sampled(trace.updates, trace.update_count, lambda update: (_update(update),) * 2),
        "envelopes": [
            Sample(one.seq or 0, *_envelope(one)) for one in reversed(list(islice(envelopes, HISTORY)))
        ],
        "events": events,
    }

    def redacted(sample: Sample) -> Sample:
        return Sample(sample.number, redact(sample.summary), redact(sample.detail))

    timeline = run.cancellation.timeline
    return Report(
        counts=counts,
        samples={stage: tuple(map(redacted, found)) for stage, found in samples.items()},
        gaps=tuple(trace.gaps),
        settings=outlet.settings,
        pace=run.lane.pace if run.lane.pace != Pace() or channel is None else channel.pace,
        has_consumer=channel is not None,
        depth=len(channel or ()),
        is_blocked=run.lane.is_blocked,
        blocked_seconds=run.lane.blocked_seconds,
        merged=run.lane.aggregator.merged,
        dropped=outlet.dropped,
        stop_timeline=tuple((stage, (at - timeline[0][1]) * 1000) for stage, at in timeline),
    )


def as_curl(request: SentRequest) -> str:
    headers = (
        shlex.quote(f"{name}: {value}").replace("$API_KEY", "'\"$API_KEY\"'")
        for name, value in request.headers.items()
    )
    lines = [f"curl -N {shlex.quote(request.url)}", *(f"-H {header}" for header in headers)]
    return " \\\n  ".join([*lines, f"--data-raw {shlex.quote(request.body.decode())}"])


def _sampled[T](
    items: Sequence[T], last_number: int, describe: Callable[[T], tuple[str, str]]
) -> list[Sample]:
    return [
        Sample(last_number + 1 + place, *describe(items[place]))
        for place in range(-min(HISTORY, len(items)), 0)
    ]


def _read(size: int, start: bytes) -> tuple[str, str]:
    return quantity(size, "B"), repr(start)


def _frame(event: str, data: str, made: list[Update]) -> tuple[str, str]:
    became = "\n".join(f"→ {_update(update)}" for update in made) or "→ no update"
    summary = "→ " + (" ".join(type(update).__name__ for update in made) or "nothing")
    return summary, f"{became}\nevent: {event}\ndata: {data}"


def _update(update: Update) -> str:
    fields = (
        jsontext.dump(value)
        for name, value in msgspec.structs.asdict(update).items()
        if value and name != "native"
    )
    return f"{type(update).__name__} {' '.join(fields)}"[:KEPT_CHARACTERS]


def _envelope(envelope: Envelope) -> tuple[str, str]:
    return envelope.type, msgspec.json.encode(envelope)[:KEPT_CHARACTERS].decode(errors="ignore")


def _latest_events(db: Connection, conversation: str) -> tuple[int, list[Sample]]:
    events = log.latest(db, conversation, HISTORY)
    samples = [Sample(event.seq, event.type, _described(db, conversation, event)) for event in events]
    return (events[-1].seq if events else 0), samples


def _described(db: Connection, conversation: str, event: log.SessionEvent) -> str:
    """A finished reply is shown as the chunks that it came from."""
    if event.type != AssistantMessage.type:
        return bytes(event.data)[:KEPT_CHARACTERS].decode(errors="ignore")
    message = msgspec.json.decode(event.data, type=AssistantMessage).id
    chunks = log.chunks_of(db, conversation, message)
    lines = (
        f"← {chunk.seq} {jsontext.dump(msgspec.json.decode(chunk.data, type=AssistantChunk).content)[:200]}"
        for chunk in chunks[:_CHUNKS_SHOWN]
    )
    return "\n".join([f"Message {message}, from {len(chunks)} chunks:", *lines])
