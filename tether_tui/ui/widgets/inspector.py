"""The stream inspector: every stage of the pipeline, as the runtime measures it."""

import asyncio
from collections import deque
from collections.abc import Iterator, Sequence
from math import ceil

from textual import events

from tether_tui.core.inspection import Report, Sample, Stage
from tether_tui.core.protocol import Inspect
from tether_tui.core.text import duration, one_line, quantity
from tether_tui.render.rows import Row, Span, clipped, spread, wrap
from tether_tui.ui.widgets.pane import Pane, indented, rule

_STAGES: dict[Stage, str] = {
    "bytes": "Bytes", "frames": "Frames", "updates": "Updates",
    "envelopes": "Envelopes", "events": "Log events",
}  # fmt: skip
_POLL_SECONDS = 0.1
_BARS = "▁▂▃▄▅▆▇█"
_GAUGE = 16
_TITLE = 8


class Inspector(Pane):
    def __init__(self) -> None:
        super().__init__()
        self.is_open = False
        self.report: Report | None = None
        self.picked: tuple[Stage, int] | None = None  # a stage, and how far back from its newest sample
        self._held: Report | None = None  # while something is picked, the samples stand still
        self._counts: deque[tuple[float, dict[Stage, int]]] = deque(maxlen=10)
        self._polling: asyncio.Task[None] | None = None

    def set_open(self, is_open: bool) -> None:
        self.is_open, self.picked, self.report = is_open, None, None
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
        """Tab starts picking; then the arrows move between stages and samples."""
        if not self.report or (self.picked is None and key != "tab"):
            return False
        if self.picked is None:
            self.picked, self._held = ("frames", 0), self.report
            return True
        stages, (stage, back) = list(_STAGES), self.picked
        across, along = {"left": -1, "right": 1, "tab": 1}.get(key, 0), {"up": 1, "down": -1}.get(key, 0)
        stage = stages[(stages.index(stage) + across) % len(stages)]
        back = max(0, min(back + along, len((self._held or self.report).samples[stage]) - 1))
        self.picked = (stage, back) if across or along else None
        return bool(across or along) or key == "escape"

    def rows(self, width: int, height: int) -> Sequence[Row]:
        if not self.is_open or not (report := self.report) or self.tether.tray.sheet:
            return []
        samples = (self._held if self.picked and self._held else report).samples
        count = max(2, min(height // 4 - 3, 10))
        hints = self.tether.preferences.keymap.hints(
            pause="resume" if report.pace.paused else "pause", step="step", slow="slow",
            policy=report.settings.overflow, strategy=report.settings.strategy, curl="curl",
        )  # fmt: skip
        below = self._detail(samples, width - 2, count + 2) if self.picked else list(_flow(report, width - 2))
        body = [
            *self._stages(samples, width - 2, count),
            *below,
            Row(clipped([(f"{hints} · tab select", "muted")], width - 2)),
        ]
        return [rule([("Inspector", "strong"), ("  ", ""), self._verdict(report)], width), *indented(body)]

    async def _poll(self) -> None:
        self._counts.clear()
        while True:
            self.show(await self.tether.session.call(Inspect(self.tether.session.id)))
            await asyncio.sleep(_POLL_SECONDS)

    def _verdict(self, report: Report) -> Span:
        if not report.has_consumer:
            return "a remote viewer cannot slow the stream", "muted"
        if report.is_blocked:
            return "we are slow: the channel is full, so the agent is not reading", "warning"
        if report.pace.paused or report.depth > report.settings.capacity // 2:
            return f"we are slow: the consumer is {'paused' if report.pace.paused else 'behind'}", "warning"
        is_reading = self.state.activity and self.state.activity.kind not in ("approval", "tool", "retry")
        return (
            ("the provider sets the pace: we keep up", "success")
            if is_reading
            else ("no stream now", "muted")
        )

    def _column(self, stage: Stage, samples: tuple[Sample, ...], count: int) -> Iterator[list[Span]]:
        (then, before), (now, counts) = self._counts[0], self._counts[-1]
        rate = max(0, counts[stage] - before[stage]) / (now - then) if now > then else 0
        yield [(_STAGES[stage], "strong"), ("" if stage == "events" else " →", "faint")]
        yield [(quantity(counts[stage]), "accent"), (f" {quantity(rate)}/s", "muted")]
        picked = self.picked[1] if self.picked and self.picked[0] == stage else None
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

    def _detail(self, samples: dict[Stage, tuple[Sample, ...]], width: int, count: int) -> list[Row]:
        stage, back = self.picked or ("frames", 0)
        text = (
            f"#{samples[stage][-1 - back].number} {samples[stage][-1 - back].detail}"
            if samples[stage]
            else "Nothing has passed this stage."
        )
        rows = wrap([(text, "")], width - 2, at_words=False)[:count]
        return indented([*rows, *[Row()] * (count - len(rows))], ("│ ", "accent"))

    def on_click(self, event: events.Click) -> None:
        name, _, back = (self.clicked(event.x, event.y, "sample") or "").partition(":")
        self._held = self._held if self.picked else self.report
        self.picked = next(((stage, int(back)) for stage in _STAGES if stage == name), None)
        self.invalidate()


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
    bars = "".join(_BARS[round(gap / max(longest, 0.001) * (len(_BARS) - 1))] for gap in gaps)
    yield line("Gaps", (bars, "accent"), (f" up to {duration(longest)}" if gaps else "none yet", "muted"))
    if report.pace.delay:
        yield line("Slowed", (f"{duration(report.pace.delay)} before each envelope", "warning"))
    if report.stop_timeline:
        steps = " → ".join(f"{stage} {milliseconds:.1f}" for stage, milliseconds in report.stop_timeline)
        for number, row in enumerate(wrap([(f"{steps} ms", "")], width - _TITLE)):
            yield line("" if number else "Stop", *row.spans)
