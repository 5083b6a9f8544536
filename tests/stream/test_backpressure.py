import asyncio
from itertools import pairwise

import pytest

from tests.support.chat import eventually
from tests.support.dialects import Say
from tether_tui.core import events
from tether_tui.core.inspection import Pace
from tether_tui.core.protocol import Inspect, Send, Tune
from tether_tui.stream.router import RETAINED, Router

WORDS = [f"{number} " for number in range(200)]


@pytest.fixture
def overflowing(start_chat, server, configure):
    async def start(policy, **flags):
        configure(f'[stream]\ncapacity = 10\nwindow_ms = 0\noverflow = "{policy}"')
        server.plan(Say(WORDS))
        chat = await start_chat(**flags)
        await chat.do(Send, "hi")
        conversation = await chat.runtime.conversation(chat.id)
        await eventually(lambda: conversation.outlet.is_blocked or not conversation.is_busy)
        return chat

    return start


def streamed(chat):
    return "".join(delta.content for delta in chat.all(events.TextDelta))


@pytest.mark.parametrize(("policy", "is_attended"), [("wait", True), ("drop", False)])
async def test_waiting_stops_the_producer_and_loses_nothing(overflowing, policy, is_attended):
    chat = await overflowing(policy, is_attended=is_attended)
    report = await chat.do(Inspect)
    assert report.depth == 10 and report.counts["updates"] <= 12
    assert ((await chat.finish()).reason, streamed(chat)) == ("stop", "".join(WORDS))


async def test_dropping_is_counted_reported_and_healed(overflowing):
    chat = await overflowing("drop")
    assert (await chat.finish()).reason == "stop"
    dropped = len(WORDS) - len(chat.all(events.TextDelta))
    assert sum(gap.dropped for gap in chat.all(events.Gap)) == (await chat.do(Inspect)).dropped == dropped > 0
    assert all(
        after.seq == before.seq + 1 or after.type == "stream.gap" for before, after in pairwise(chat.seen)
    )
    assert chat.state.messages[-1].text == "".join(WORDS)


async def test_aborting_ends_the_request_and_its_closing_envelopes_get_through(overflowing):
    chat = await overflowing("abort")
    assert (await chat.finish()).error.kind == "overflow"
    assert streamed(chat) == chat.state.messages[-1].text != "".join(WORDS)


async def test_a_conversation_whose_consumer_leaves_keeps_draining(overflowing):
    chat = await overflowing("wait")
    await chat.envelopes.aclose()
    await (await chat.runtime.conversation(chat.id)).until_idle()
    assert (await chat.log())[-2]["data"]["text"] == "".join(WORDS)


async def test_a_paused_consumer_gets_one_envelope_for_each_step(overflowing):
    chat = await overflowing("wait")
    await chat.do(Tune, pace=Pace(paused=True))
    reading, before = asyncio.create_task(chat.finish()), len(chat.seen)
    for steps in (1, 2):
        await chat.do(Tune, step=True)
        await chat.do(Inspect)
        assert len(chat.seen) == before + steps
    await chat.do(Tune, pace=Pace())
    assert (await reading).reason == "stop"


@pytest.mark.parametrize(
    ("after", "first"), [(RETAINED + 5, "notice"), (3, "conversation.reset"), (10**9, "conversation.reset")]
)
async def test_a_viewer_outside_the_retained_range_gets_a_reset(after, first):
    router = Router(0, events.ConversationReset)
    for _ in range(RETAINED + 10):
        router.route(events.Notice("n"))
    router.close()
    seen = [envelope async for envelope in router.follow(after)]
    assert (seen[0].type, seen[-1].seq) == (first, RETAINED + 10)
