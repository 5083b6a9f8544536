"""The stream inspector: each stage that a reply passes through, as the runtime measures it."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from math import ceil
from typing import ClassVar, NamedTuple

from textual import events
from textual.binding import Binding, BindingType
from textual.reactive import reactive

from tether_tui.core.conversation import Activity
from tether_tui.core.inspection import Report, Sample, Stage
from tether_tui.core.text import duration, one_line, quantity
from tether_tui.render.rows import Row, Span, clipped, padded, spread, with_target, wrap
from tether_tui.ui.keymap import Keymap
from tether_tui.ui.widgets.rows import RowsWidget, indented, rule

_STAGES: dict[Stage, str] = {
    "bytes": "Bytes in", "frames": "Events", "updates": "Decoded",
    "envelopes": "To screen", "events": "Saved",
}  # fmt: skip
_BARS = "▁▂▃▄▅▆▇█"
_LONG_GAP = 0.05  # seconds; or the jitter of a smooth stream would fill the chart
_GAUGE = 16
_TITLE = 9
_LOWEST_SCREEN = 15  # rows, below which it would push the composer off


class _Pick(NamedTuple):
    """While one is picked, the samples stand still."""

    samples: dict[Stage, tuple[Sample, ...]]
    stage: Stage
    back: int  # from the stage's newest sample

    @property
    def sample(self) -> Sample | None:
        samples = self.samples[self.stage]
        return samples[-1 - self.back] if self.back < len(samples) else None

    def moved(self, across: int, back: int) -> _Pick:
        stages = list(_STAGES)
        stage = stages[(stages.index(self.stage) + across) % len(stages)]
        return _Pick(self.samples, stage, max(0, min(self.back + back, len(self.samples[stage]) - 1)))


class _SampleTarget(NamedTuple):
    stage: Stage
    back: int


class Inspector(RowsWidget, can_focus=True):
    """While it has the focus, the arrows move between stages and samples."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("left", "move(-1, 0)"),
        Binding("right,tab", "move(1, 0)"),
        Binding("up", "move(0, 1)"),
        Binding("down", "move(0, -1)"),
    ]
    FOCUS_ON_CLICK = False

    report: reactive[Report | None] = reactive(None, always_update=True)  # None takes no room
    activity: reactive[Activity | None] = reactive(None)
    picked: reactive[_Pick | None] = reactive(None)

    def __init__(self, keymap: Keymap, clock: Callable[[], float]) -> None:
        super().__init__()
        self._keymap = keymap
        self._clock = clock
        self._counts: deque[tuple[float, dict[Stage, int]]] = deque(maxlen=10)

    def watch_report(self, report: Report | None) -> None:
        if report:
            self._counts.append((self._clock(), report.counts))
        else:
            self._counts.clear()

    def pick(self, stage: Stage = "frames", back: int = 0) -> None:
        if shown := self.picked or self.report:
            self.picked = _Pick(shown.samples, stage, back)
            self.focus()

    def action_move(self, across: int, back: int) -> None:
        self.picked = self.picked and self.picked.moved(across, back)

    def on_blur(self) -> None:
        self.picked = None

    def on_click(self, event: events.Click) -> None:
        if isinstance(target := self.target_under(event), _SampleTarget):
            self.pick(*target)

    def rows(self, width: int, height: int) -> Sequence[Row]:
        if (report := self.report) is None or height < _LOWEST_SCREEN:
            return []
        samples = (self.picked or report).samples
        inner = width - 2
        count = max(2, min(height // 4 - 3, 10))
        hints = self._keymap.hints(
            pause="resume" if report.pace.paused else "pause", step="step", slow="slow",
            policy="if full", strategy="merge",
            curl="curl", pick_sample="select",
        )  # fmt: skip
        body = [
            *self._stages(samples, inner, count),
            *(_detail(self.picked.sample, inner, count + 2) if self.picked else _flow(report, inner)),
            Row(clipped([(hints, "muted")], inner)),
        ]
        return [rule([("Inspector", "strong"), ("  ", ""), self._verdict(report)], width), *indented(body)]

    def _verdict(self, report: Report) -> Span:
        if not report.has_consumer:
            return "attached: this window cannot slow the reply", "muted"
        if report.is_blocked:
            return "the queue is full, so Tether has stopped reading from the server", "warning"
        if report.pace.paused or report.depth > report.settings.capacity // 2:
            return (
                f"the screen is {'paused' if report.pace.paused else 'behind'}, so the queue is filling",
                "warning",
            )
        if self.activity and self.activity.kind not in ("pending", "approval", "tool", "retry"):
            return "Tether is keeping up with the server", "success"
        return "no reply is arriving", "muted"

    def _column(self, stage: Stage, samples: tuple[Sample, ...], count: int) -> Iterator[Sequence[Span]]:
        (then, before), (now, counts) = self._counts[0], self._counts[-1]
        rate = max(0, counts[stage] - before[stage]) / (now - then) if now > then else 0
        yield [(_STAGES[stage], "strong"), ("" if stage == "events" else " →", "faint")]
        yield [(quantity(counts[stage]), "accent"), (f" {quantity(rate)}/s", "muted")]
        picked = self.picked.back if self.picked and self.picked.stage == stage else None
        newest = max(0, (picked or 0) - count + 1)
        visible = range(newest, min(newest + count, len(samples)))
        for back in reversed(visible):
            summary = (one_line(samples[-1 - back].summary), "cursor" if back == picked else "muted")
            yield with_target([summary], _SampleTarget(stage, back))
        yield from [[]] * (count - len(visible))

    def _stages(self, samples: dict[Stage, tuple[Sample, ...]], width: int, count: int) -> Iterator[Row]:
        size = width // len(_STAGES) - 1
        for cells in zip(*(self._column(stage, samples[stage], count) for stage in _STAGES), strict=True):
            yield Row(tuple(span for cell in cells for span in (*spread(cell, [], size).spans, (" ", ""))))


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
        "Queue",
        ("█" * filled, "warning" if filled == _GAUGE else "accent"),
        ("░" * (_GAUGE - filled), "faint"),
        (f" {report.depth}/{capacity}", ""),
        (f" · if full: {report.settings.overflow}", "muted"),
        (f" {report.blocked_seconds:.1f} s" if report.blocked_seconds else "", "warning"),
        (f" · skipped {quantity(report.dropped)}" if report.dropped else "", "warning"),
        (f" · {quantity(report.merged)} merged ({report.settings.strategy})", "muted"),
    )
    gaps = report.gaps[-min(max(width - 40, 1), 80) :]
    longest = max(gaps, default=0)
    bars = "".join(_BARS[round(gap / max(longest, _LONG_GAP) * (len(_BARS) - 1))] for gap in gaps)
    yield line(
        "Gaps",
        (bars, "accent"),
        (f" up to {duration(longest)} between tokens" if gaps else "none yet", "muted"),
    )
    if report.pace.delay:
        yield line("Slowed", (f"{duration(report.pace.delay)} before each update of the screen", "warning"))
    if report.stop_timeline:
        (first, _), *others = report.stop_timeline
        steps = " → ".join([first, *(f"{stage} {milliseconds:.1f}" for stage, milliseconds in others)])
        for number, row in enumerate(wrap([(steps, "")], width - _TITLE)):
            yield line("" if number else "Stop, ms", *row.spans)
