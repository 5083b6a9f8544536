"""What the pipeline measures about itself, for the inspector."""

from collections import deque
from typing import Annotated, Literal

from msgspec import Meta, Struct

from tether_tui.core.updates import Update

Overflow = Literal["wait", "drop", "abort"]
Strategy = Literal["time", "length", "punctuation", "block", "tool"]
Stage = Literal["bytes", "frames", "updates", "envelopes", "events"]

HISTORY = 30  # of each stage
KEPT_CHARACTERS = 4000  # of each frame


class StreamSettings(Struct, frozen=True, forbid_unknown_fields=True):
    strategy: Strategy = "time"
    window_ms: Annotated[float, Meta(ge=0, le=10_000)] = 14
    length: Annotated[int, Meta(gt=0)] = 80
    capacity: Annotated[int, Meta(gt=0, le=100_000)] = 100
    overflow: Overflow = "wait"


class Pace(Struct, frozen=True):
    """How a consumer is being held back on purpose."""

    paused: bool = False
    delay: float = 0  # seconds before each envelope


class Sample(Struct, frozen=True):
    """One item that passed a stage."""

    number: int
    summary: str
    detail: str


class Report(Struct, frozen=True):
    counts: dict[Stage, int]
    samples: dict[Stage, tuple[Sample, ...]]
    gaps: tuple[float, ...]  # seconds spent waiting for each of the latest tokens
    settings: StreamSettings
    pace: Pace
    has_consumer: bool
    depth: int
    is_blocked: bool
    blocked_seconds: float
    merged: int
    dropped: int
    stop_timeline: tuple[tuple[str, float], ...]  # milliseconds after the key


class SentRequest(Struct, frozen=True):
    url: str
    headers: dict[str, str]  # secrets are already replaced
    body: bytes


class Trace:
    """Counts and the latest items of the stages before the agent. Cheap enough to be always on."""

    def __init__(self) -> None:
        self.request: SentRequest | None = None
        self.bytes = self.read_count = self.frame_count = self.update_count = 0
        self.reads: deque[tuple[int, bytes]] = deque(maxlen=HISTORY)  # each one's size and start
        self.frames: deque[tuple[str, str, list[Update]]] = deque(maxlen=HISTORY)  # event, data, updates
        self.updates: deque[Update] = deque(maxlen=HISTORY)
        self.gaps: deque[float] = deque(maxlen=100)
