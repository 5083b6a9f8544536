"""The stream inspector: every stage of the pipeline, as the runtime measures it."""

import asyncio
from collections import deque
from collections.abc import Iterator, Sequence
from math import ceil
from typing import NamedTuple

from textual import events

from tether_tui.core.errors import TetherError
from tether_tui.core.inspection import Report, Sample, Stage
from tether_tui.core.protocol import Inspect
from tether_tui.core.text import duration, one_line, quantity
from tether_tui.render.rows import Row, Span, clipped, padded, spread, wrap
from tether_tui.ui.widgets.pane import Pane, indented, rule

_STAGES: dict[Stage, str] = {
    "bytes": "Bytes", "frames": "Frames", "updates": "Updates",
    "envelopes": "Envelopes", "events": "Log events",
}  # fmt: skip
_POLL_SECONDS = 0.1
_BARS = "▁▂▃▄▅▆▇█"
_LONG_GAP = 0.05  # seconds; or the jitter of a smooth stream would fill the chart
_GAUGE = 16
_TITLE = 8
_LOWEST_SCREEN = 15  # rows, below which it would push the composer off
_MOVES = {"left": (-1, 0), "right": (1, 0), "tab": (1, 0), "up": (0, 1), "down": (0, -1)}


class _Pick(NamedTuple):
    """While one is picked, the samples stand still."""

    samples: dict[Stage, tuple[Sample, ...]]
    stage: Stage
    back: int  # from the stage's newest sample

    @property
    def sample(self) -> Sample | None:
        samples = self.samples[self.stage]
        return samples[-1 - self.back] if self.back < len(samples) else None

    def moved(self, across: int, back: int) -> "_Pick":
        stages = list(_STAGES)
        stage = stages[(stages.index(self.stage) + across) % len(stages)]
        return _Pick(self.samples, stage, max(0, min(self.back + back, len(self.samples[stage]) - 1)))


class Inspector(Pane):
    def __init__(self) -> None:
        super().__init__()
        self.is_open = False
        self.report: Report | None = None
        self._picked: _Pick | None = None
        self._counts: deque[tuple[float, dict[Stage, int]]] = deque(maxlen=10)
        self._polling: asyncio.Task[None] | None = None

    def set_open(self, is_open: bool) -> None:
        self.is_open = is_open
        self._picked = self.report = None
        if self._polling:
            self._polling.cancel()
        self._polling = asyncio.create_task(self.tether.guarded(self._poll())) if is_open else None
        self.invalidate()

    def on_unmount(self) -> None:
        if self._polling:
            self._polling.cancel()

    def show(self, report: Report) -> None:
        self.report = report
        self._counts.append((self.tether.clock(), report.counts))
        self.invalidate()

    def take_key(self, key: str) -> bool:
        """Tab starts picking; then the arrows move between stages and samples, and any other key ends it."""
        if self._picked is None:
            if self.report and key == "tab":
                self._picked = _Pick(self.report.samples, "frames", back=0)
            return self._picked is not None
        self._picked = self._picked.moved(*_MOVES[key]) if key in _MOVES else None
        return key in _MOVES or key == "escape"

    def rows(self, width: int, height: int) -> Sequence[Row]:
        if (
            not self.is_open
            or not (report := self.report)
            or self.tether.tray.sheet
            or height < _LOWEST_SCREEN
        ):
            return []
        samples = (self._picked or report).samples
        inner = width - 2
        count = max(2, min(height // 4 - 3, 10))
        hints = self.tether.preferences.keymap.hints(
            pause="resume" if report.pace.paused else "pause", step="step", slow="slow",
            policy=report.settings.overflow, strategy=report.settings.strategy, curl="curl",
        )  # fmt: skip
        body = [
            *self._stages(samples, inner, count),
            *(_detail(self._picked.sample, inner, count + 2) if self._picked else _flow(report, inner)),
            Row(clipped([(f"{hints} · tab select", "muted")], inner)),
        ]
        return [rule([("Inspector", "strong"), ("  ", ""), self._verdict(report)], width), *indented(body)]

    async def _poll(self) -> None:
        self._counts.clear()
        while True:
            try:
                self.show(await self.tether.session.call(Inspect(self.tether.session.id)))
            except TetherError:  # a lost connection, which the transcript reports; old figures would mislead
                self.report = None
                self._counts.clear()
                self.invalidate()
            await asyncio.sleep(_POLL_SECONDS)

    def _verdict(self, report: Report) -> Span:
        if not report.has_consumer:
            return "a remote viewer cannot slow the stream", "muted"
        if report.is_blocked:
            return "we are slow: the channel is full, so the agent is not reading", "warning"
        if report.pace.paused or report.depth > report.settings.capacity // 2:
            return f"we are slow: the consumer is {'paused' if report.pace.paused else 'behind'}", "warning"
        if self.state.activity and self.state.activity.kind not in ("approval", "tool", "retry"):
            return "the provider sets the pace: we keep up", "success"
        return "no stream now", "muted"

    def _column(self, stage: Stage, samples: tuple[Sample, ...], count: int) -> Iterator[list[Span]]:
        (then, before), (now, counts) = self._counts[0], self._counts[-1]
        rate = max(0, counts[stage] - before[stage]) / (now - then) if now > then else 0
        yield [(_STAGES[stage], "strong"), ("" if stage == "events" else " →", "faint")]
        yield [(quantity(counts[stage]), "accent"), (f" {quantity(rate)}/s", "muted")]
        picked = self._picked.back if self._picked and self._picked.stage == stage else None
        newest = max(0, (picked or 0) - count + 1)
        visible = range(newest, min(newest + count, len(samples)))
        for back in reversed(visible):
            roles = f"{'cursor' if back == picked else 'muted'} sample={stage}:{back}"
            yield [(one_line(samples[-1 - back].summary), roles)]
        yield from [[]] * (count - len(visible))

    def _stages(self, samples: dict[Stage, tuple[Sample, ...]], width: int, count: int) -> Iterator[Row]:
        size = width // len(_STAGES) - 1
        for cells in zip(*(self._column(stage, samples[stage], count) for stage in _STAGES), strict=True):
            yield Row(tuple(span for cell in cells for span in (*spread(cell, [], size).spans, (" ", ""))))

    def on_click(self, event: events.Click) -> None:
        name, _, back = (self.clicked(event.x, event.y, "sample") or "").partition(":")
        stage = next((stage for stage in _STAGES if stage == name), None)
        shown = self._picked or self.report
        self._picked = _Pick(shown.samples, stage, int(back)) if shown and stage else None
        self.invalidate()


def _detail(sample: Sample | None, width: int, height: int) -> list[Row]:
    text = f"#{sample.number} {sample.detail}" if sample else "Nothing has passed this stage."
    rows = wrap([(text, "")], width - 2, at_words=False)
    return indented(padded(rows, height), ("│ ", "accent"))


def _flow(report: Report, width: int) -> Iterator[Row]:
    def line(title: str, *spans: Span) -> Row:
        return Row(clipped([(title.ljust(_TITLE), "strong"), *spans], width))

    capacity = report.settings.capacity
    filled = min(_GAUGE, ceil(report.depth * _GAUGE / capacity))
    yield line(
        "Channel",
        ("█" * filled, "warning" if filled == _GAUGE else "accent"),
        ("░" * (_GAUGE - filled), "faint"),
        (f" {report.depth}/{capacity}", ""),
        (f"  blocked {report.blocked_seconds:.1f} s", "muted"),
        (f" · merged {quantity(report.merged)} · dropped {quantity(report.dropped)}", "muted"),
    )
    gaps = report.gaps[-min(max(width - 30, 1), 80) :]
    longest = max(gaps, default=0)
    bars = "".join(_BARS[round(gap / max(longest, _LONG_GAP) * (len(_BARS) - 1))] for gap in gaps)
    yield line("Gaps", (bars, "accent"), (f" up to {duration(longest)}" if gaps else "none yet", "muted"))
    if report.pace.delay:
        yield line("Slowed", (f"{duration(report.pace.delay)} before each envelope", "warning"))
    if report.stop_timeline:
        (first, _), *others = report.stop_timeline
        steps = " → ".join([first, *(f"{stage} {milliseconds:.1f}" for stage, milliseconds in others)])
        for number, row in enumerate(wrap([(steps, "")], width - _TITLE)):
            yield line("" if number else "Stop ms", *row.spans)
