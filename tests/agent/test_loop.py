import json

import pytest

from tests.support.chat import assert_provenance_is_exact
from tests.support.dialects import WIRES, Say, refusal, sse
from tether_tui.core import events
from tether_tui.core.protocol import Compact, Configure, Continue, Open, Send
from tether_tui.core.request import Options

SCHEMA = json.dumps({"type": "object", "properties": {"names": {"type": "array"}}, "required": ["names"]})


@pytest.mark.parametrize("wire", WIRES)
async def test_a_tool_turn_goes_through_every_stage_in_order(start_chat, server, folder, wire):
    (folder / "a.txt").write_text("the secret word")
    server.plan(Say("Reading.", ["Hm."], [("read_file", {"path": "a.txt"})]), Say("Done."))
    chat = await start_chat(wire)
    await chat.do(Send, "read it")
    await chat.answer("once")
    assert (await chat.finish()).reason == "stop"
    kinds = list(dict.fromkeys(envelope.type for envelope in chat.seen))
    order = ["turn.started", "message.delta", "tool_call.started", "tool_call.finished", "message.completed"]
    order += ["approval.requested", "tool_call.running", "tool_call.result", "turn.completed"]
    assert [kind for kind in kinds if kind in order] == order
    assert [envelope.seq for envelope in chat.seen] == list(range(len(chat.seen)))
    assert server.exchanges[1].mentions("the secret word")
    assert (chat.state.messages[-1].usage.input, chat.state.messages[-1].usage.output) == (11, 7)
    assert_provenance_is_exact(await chat.log())


async def test_the_step_limit_ends_a_turn_that_can_then_be_continued(start_chat, server):
    server.plan(*[Say("", calls=[("list_files", {})])] * 2)
    chat = await start_chat(max_steps=2, allow=("list_files",))
    assert (await chat.ask()).reason == "step_limit"
    assert [result.outcome for result in chat.all(events.ToolCallResult)] == ["ok", "cancelled"]
    await chat.do(Continue)
    assert (await chat.finish()).reason == "stop"


async def test_a_passing_fault_is_retried_visibly_a_bounded_number_of_times(start_chat, server):
    server.otherwise = lambda _: refusal(429, "slow down", retry_after="0.01")
    chat = await start_chat(retries=2)
    assert (await chat.ask()).error.kind == "rate_limit"
    assert [(one.attempt, one.delay) for one in chat.all(events.RequestRetrying)] == [(1, 0.01), (2, 0.01)]
    assert len(server.exchanges) == 3


@pytest.mark.parametrize(
    ("say", "words"),
    [
        (refusal(400, "bad"), "Change the request"),
        (refusal(429, "insufficient_quota"), "Add credit"),
        (refusal(503, "down", x_should_retry="false"), "down"),
        (refusal(429, "later", retry_after="3000"), "Try again in 50 min"),
        (Say(["shown", "lost"], frames=1), "closed before"),
    ],
)
async def test_some_failures_are_not_retried(start_chat, server, say, words):
    server.plan(say)
    assert words in str((await (await start_chat(retries=3)).ask()).error)
    assert len(server.exchanges) == 1


async def test_an_error_in_a_stream_before_any_output_is_retried(start_chat, server):
    server.plan(Say(raw=sse({"error": {"type": "overloaded_error", "message": "Overloaded"}})))
    chat = await start_chat(retries=1)
    assert (await chat.ask()).reason == "stop"
    assert [one.finish for one in chat.all(events.MessageCompleted)] == ["error", "stop"]


async def test_a_stop_ends_the_countdown(start_chat, server):
    server.plan(refusal(429, "later", retry_after="59"))
    chat = await start_chat(retries=1)
    await chat.do(Send, "hi")
    await chat.until(events.RequestRetrying)
    assert ((await chat.stop()).reason, len(server.exchanges)) == ("cancelled", 1)


async def test_structured_output_grows_live_is_checked_and_is_there_on_reopening(start_chat, server):
    server.plan(Say(['```json\n{"names": ["A', 'da", "Gr', 'ace"]}\n```']), Say('{"names": 7}'), Say("no"))
    chat = await start_chat(options=Options("m", schema=SCHEMA))
    assert (await chat.ask()).reason == "stop"
    assert [one.value["names"] for one in chat.all(events.StructuredUpdated)][:2] == [["A"], ["Ada", "Gr"]]
    assert chat.state.data == (await start_chat(opening=Open())).state.data == {"names": ["Ada", "Grace"]}
    assert "at $.names, 7 is not of type 'array'" in (await chat.ask()).error.message
    assert "not JSON" in (await chat.ask()).error.message


def summarising(limit):
    def respond(exchange):
        if len(json.dumps(exchange.body["messages"])) > limit:
            return refusal(400, "This model's maximum context length is exceeded")
        return Say("THE GIST" if exchange.mentions("Summarise the conversation") else "reply " * 100)

    return respond


async def test_compacting_replaces_older_turns_for_the_model_and_keeps_them_in_the_log(chat, server):
    server.otherwise = summarising(10**6)
    for number in range(8):
        await chat.ask(f"question {number}")
    await chat.do(Compact)
    await chat.finish()
    await chat.ask("afterwards")
    last = server.exchanges[-1]
    assert [last.mentions(text) for text in ("THE GIST", "question 0", "question 7")] == [True, False, True]
    assert [message.role for message in chat.state.messages].count("summary") == 1
    assert "question 0" in str(await chat.log())


@pytest.mark.parametrize(
    ("finish", "is_used", "words"), [("content_filter", False, "refused"), ("length", True, "token limit")]
)
async def test_a_refusal_is_no_summary_and_one_cut_short_is_owned_up_to(chat, server, finish, is_used, words):
    for number in range(8):
        await chat.ask(f"question {number}")
    choice = {"delta": {"content": "I"}, "finish_reason": finish}
    server.plan(Say(raw=f"data: {json.dumps({'choices': [choice]})}\n\ndata: [DONE]\n\n".encode()))
    await chat.do(Compact)
    ending = await chat.finish()
    assert words in f"{ending.error} {chat.state.notices}"
    await chat.ask("afterwards")
    assert server.exchanges[-1].mentions("question 0") != is_used


async def test_an_overflow_error_compacts_in_pieces_that_fit(chat, server):
    server.otherwise = summarising(10**6)
    for number in range(20):
        await chat.ask(f"question {number}")
    assert not chat.all(events.CompactionFinished), "with no known limit, nothing is guessed"
    server.otherwise = summarising(5000)
    assert (await chat.ask("one more")).reason == "stop"
    summarised = [
        one
        for one in server.exchanges
        if one.mentions("Summarise") and len(json.dumps(one.body["messages"])) <= 5000
    ]
    assert len(summarised) > 1 and summarised[0].mentions("question 0") and summarised[1].mentions("THE GIST")


async def test_it_compacts_by_itself_near_a_known_limit(start_chat, server):
    server.pages["/v1/models"] = {"data": [{"id": "m", "context_length": 1500}]}
    server.otherwise = summarising(10**6)
    chat = await start_chat(is_attended=False)
    for _ in range(16):
        assert (await chat.ask()).reason == "stop"
    assert len(chat.all(events.CompactionFinished)) == 1


async def test_a_refused_feature_is_tried_again_once_the_options_change(chat, server):
    server.plan(refusal(400, "This model does not support tools"))
    await chat.ask()
    await chat.ask()
    await chat.do(Configure, Options("m", system="Be brief."))
    await chat.ask()
    assert ["tools" in exchange.body for exchange in server.exchanges] == [True, False, False, True]


async def test_a_reply_cut_inside_a_call_is_continued_with_a_valid_request(chat, server):
    start = {"index": 0, "id": "c1", "function": {"name": "read_file", "arguments": '{"pa'}}
    deltas = ({"content": "Let me look."}, {"tool_calls": [start]})
    server.plan(Say(raw=sse(*({"choices": [{"delta": delta}]} for delta in deltas))))
    assert (await chat.ask()).reason == "truncated"
    await chat.do(Continue)
    assert (await chat.finish()).reason == "stop"


async def test_a_turn_goes_on_after_its_calls_when_tools_are_no_longer_offered(start_chat, server):
    server.plan(Say("", calls=[("list_files", {})]), refusal(400, "This model does not support tools"))
    chat = await start_chat(allow=("list_files",))
    assert (await chat.ask()).reason == "stop"


@pytest.mark.parametrize("schema", ['{"type": "strng"}', '{"$ref": "#"}', '{"pattern": "("}'])
async def test_a_schema_that_cannot_be_applied_does_not_cost_the_reply(start_chat, server, schema):
    server.plan(Say('"the reply"'))
    chat = await start_chat(options=Options("m", schema=schema))
    assert (await chat.ask()).error.kind == "schema"
    assert chat.state.messages[-1].text == '"the reply"'
    assert_provenance_is_exact(await chat.log())
