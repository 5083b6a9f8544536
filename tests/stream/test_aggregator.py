import asyncio
from itertools import groupby
from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tether_tui.core.events import Delta, Notice, TextDelta, ThinkingDelta, ToolCallDelta, ToolCallStarted
from tether_tui.core.inspection import Strategy, StreamSettings
from tether_tui.stream.aggregator import BUFFER_CHARACTERS, Aggregator

DELTAS = st.builds(
    lambda kind, owner, text: kind(owner, text),
    st.sampled_from([TextDelta, TextDelta, ThinkingDelta, ToolCallDelta]),
    st.sampled_from("aab"),
    st.text("x .\n`", min_size=1, max_size=6),
)


def aggregate(events, **settings):
    async def run():
        aggregator = Aggregator(StreamSettings(**settings), (sent := []).append)
        for event in events:
            aggregator.push(event)
        aggregator.flush()
        return sent

    return asyncio.run(run())


def joined(events):
    runs = groupby(events, lambda one: (type(one), getattr(one, one.__struct_fields__[0])))
    return [
        (key, "".join(one.content if isinstance(one, Delta) else "!" for one in run)) for key, run in runs
    ]


@given(st.lists(DELTAS | st.just(Notice("n")), max_size=60), st.sampled_from(get_args(Strategy)))
def test_aggregation_never_changes_text_or_order(events, strategy):
    assert joined(aggregate(events, strategy=strategy, length=5)) == joined(events)


@pytest.mark.parametrize(
    ("strategy", "expected"),
    [
        ("time", ["One", " two, three\n\nfour"]),
        ("length", ["One", " two,", " three", "\n\nfour"]),
        ("punctuation", ["One", " two,", " three\n", "\n", "four"]),
        ("block", ["One", " two, three\n\n", "four"]),
        ("tool", ["One", " two, three\n\nfour"]),
    ],
)
def test_the_first_delta_goes_at_once_and_a_tool_call_flushes_the_rest(strategy, expected):
    deltas = [TextDelta("m", text) for text in ("One", " two", ",", " three", "\n", "\n", "four")]
    *texts, last = aggregate([*deltas, ToolCallStarted("c", "t")], strategy=strategy, length=5)
    assert ([one.content for one in texts], last) == (expected, ToolCallStarted("c", "t"))


async def test_the_time_window_flushes_without_waiting_for_another_delta():
    aggregator = Aggregator(StreamSettings(), (sent := asyncio.Queue()).put_nowait)
    for text in "abc":
        aggregator.push(TextDelta("m", text))
    assert [(await sent.get()).content for _ in range(2)] == ["a", "bc"]


async def test_deltas_that_arrive_together_after_a_pause_go_as_one_without_waiting_for_the_window():
    aggregator = Aggregator(StreamSettings(window_ms=20), (sent := []).append)
    aggregator.push(TextDelta("m", "a"))
    await asyncio.sleep(0.03)
    for text in "bcd":
        aggregator.push(TextDelta("m", text))
    await asyncio.sleep(0)
    assert [one.content for one in sent] == ["a", "bcd"]


def test_its_buffer_is_bounded():
    sent = aggregate([TextDelta("m", "x" * 64)] * 1000, strategy="tool")
    assert max(len(one.content) for one in sent) == BUFFER_CHARACTERS
