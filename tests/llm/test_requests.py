"""Requests are valid for their wire whatever came before. The `server` fixture fails a test on any refusal."""

import json
from itertools import product

import pytest

from tests.support.dialects import SIGNATURE, WIRES, Say, refusal, sse
from tether_tui.core import events
from tether_tui.core.errors import UsageError
from tether_tui.core.messages import Attachment
from tether_tui.core.protocol import Configure, Continue, Open, Send
from tether_tui.core.request import Options

LOOK = Say("Let me look.", ["Hm."], [("list_files", {}), ("no.such tool", {"a": 1})])
IMAGE = Attachment("cat.png", "image/png", 3, b"PNG")
PDF = Attachment("paper.pdf", "application/pdf", 3, b"PDF")


@pytest.mark.parametrize(("first", "then"), list(product(WIRES, WIRES)))
async def test_any_history_is_valid_on_any_wire(start_chat, server, first, then):
    chat = await start_chat(first)
    server.plan(Say(thinking=["a", "b", "c"], frames=3, stalls=True))
    await chat.do(Send, "stopped while thinking")
    await chat.until(events.ThinkingDelta)
    await chat.stop()
    for decision in ("once", None, "once"):
        server.plan(LOOK)
        await chat.do(Send, "with calls")
        if decision:
            await chat.answer(decision)
            await chat.finish()
        else:
            await chat.until(events.ApprovalRequested)
            await chat.stop()
    server.plan(Say(""), Say("", ["only thinking"]), Say(" \n"), refusal(500, "down"))
    for _ in range(4):
        await chat.ask("for nothing")
    for is_attended in (True, False):  # with tools on offer, and without
        later = await start_chat(then, Open(chat.id), is_attended=is_attended)
        assert (await later.ask()).reason == "stop"
        assert server.exchanges[-1].mentions("Let me look.")


@pytest.mark.parametrize("wire", WIRES[:4])
async def test_signed_reasoning_goes_back_to_its_own_model_only_and_to_no_viewer(start_chat, server, wire):
    server.plan(Say("answer", ["thought"]))
    await (chat := await start_chat(wire)).ask()
    for model, gets_it in (("m", True), ("other", False)):
        restarted = await start_chat(wire, Open(chat.id), options=Options(model))
        await restarted.ask()
        assert server.exchanges[-1].mentions(SIGNATURE) == gets_it
        assert SIGNATURE not in str(chat.seen + restarted.seen)


@pytest.mark.parametrize("wire", WIRES)
async def test_options_and_attachments_reach_each_wire(start_chat, server, wire):
    schema = '{"type":"object","title":"Marker"}'
    options = Options("m", "Be brief.", 0.25, 0.75, 4321, ("THE END",), "high", schema=schema)
    server.plan(Say("{}"))
    chat = await start_chat(wire, options=options)
    await chat.ask(
        "look", (IMAGE, Attachment("a.txt", "text/plain", 5, b"notes"), *[PDF] * (wire != "ollama"))
    )
    wanted = ["Be brief.", "0.25", "0.75", "4321", '"high"', '"title": "Marker"', "UE5H", "notes"]
    wanted += ["THE END"] * (wire != "openai-responses") + ["UERG"] * (wire != "ollama")
    assert [text for text in wanted if not server.exchanges[0].mentions(text)] == []


async def test_what_a_model_cannot_take_is_refused_before_sending(start_chat, server):
    server.pages["/api/show"] = {"capabilities": ["completion"]}
    chat = await start_chat("ollama")
    for attachment, kind in ((IMAGE, "images"), (PDF, "PDFs")):
        with pytest.raises(UsageError, match=f"does not take {kind}"):
            await chat.do(Send, "look", (attachment,))
    assert (server.exchanges, await chat.log()) == ([], [])


async def test_anthropic_is_asked_to_cache_and_given_the_models_own_output_limit(start_chat, server):
    server.pages["/v1/models/m"] = {"max_tokens": 32000}
    await (await start_chat("anthropic")).ask()
    body = server.exchanges[0].body
    assert (body["messages"][-1]["content"][-1]["cache_control"], body["max_tokens"]) == (
        {"type": "ephemeral"},
        32000,
    )


async def test_a_paused_anthropic_turn_is_sent_back_and_its_open_search_dropped_later(
    start_chat, server, monkeypatch
):
    monkeypatch.setattr(
        "tests.support.strictness.check", lambda *_: None
    )  # this request ends with the assistant
    search = {"type": "server_tool_use", "id": "srv", "name": "web_search", "input": {}}
    start = {"type": "content_block_start", "index": 0, "content_block": search}
    server.plan(Say(raw=sse(start, {"type": "message_delta", "delta": {"stop_reason": "pause_turn"}})))
    chat = await start_chat("anthropic")
    await chat.ask()
    await chat.ask()
    assert [one.mentions("server_tool_use") for one in server.exchanges] == [False, True, False]


async def test_ollama_gets_a_context_that_doubles_up_to_the_models_own(start_chat, server):
    server.pages["/api/show"] = {"model_info": {"llama.context_length": 50_000}}
    for size in (10, 20_000, 60_000, 120_000):
        await (await start_chat("ollama")).ask("x" * size)
    assert [one.body["options"]["num_ctx"] for one in server.exchanges] == [8192, 16384, 32768, 50_000]
    assert not any(one.body["truncate"] for one in server.exchanges)


async def test_ollama_gets_more_context_if_the_estimate_was_too_low(start_chat, server):
    server.plan(refusal(400, "the input length exceeds the context length"))
    assert (await (await start_chat("ollama")).ask("1 " * 5000)).reason == "stop"
    assert [one.body["options"]["num_ctx"] for one in server.exchanges] == [8192, 32768]


@pytest.mark.parametrize(
    ("wire", "complaint", "field"),
    [
        ("openai-chat", "registry.ollama.ai/library/smol:latest does not support tools", "tools"),
        ("openai-chat", '"auto" tool choice requires --enable-auto-tool-choice', "tools"),
        ("openai-chat", "Unrecognized request argument supplied: stream_options", "stream_options"),
        ("openai-chat", "Unsupported value: 'temperature' does not support 0.5", "temperature"),
        ("ollama", '"smol" does not support thinking', "think"),
        ("anthropic", "adaptive thinking is not supported on this model", "output_config"),
    ],
)
async def test_what_a_model_refuses_is_left_out_from_then_on(start_chat, server, wire, complaint, field):
    server.plan(refusal(400, complaint))
    chat = await start_chat(wire, options=Options("m", temperature=0.5, effort="low"))
    assert [(await chat.ask()).reason, (await chat.ask()).reason] == ["stop", "stop"]
    assert [field in one.body for one in server.exchanges] == [True, False, False]


async def test_a_tool_that_is_switched_off_is_neither_offered_nor_run(chat, server):
    await chat.do(Configure, Options("m", tools_off=("list_files",)))
    server.plan(Say("", calls=[("list_files", {})]))
    await chat.ask()
    assert "list_files" not in json.dumps(server.exchanges[0].body["tools"])
    assert chat.all(events.ToolCallResult)[0].outcome == "error"


@pytest.mark.parametrize("wire", WIRES)
async def test_continuing_sends_the_text_so_far_and_asks_for_the_rest(start_chat, server, wire):
    server.plan(Say(["half ", "a "], frames=4 if wire == "anthropic" else 2))
    chat = await start_chat(wire)
    assert (await chat.ask()).reason == "truncated"
    await chat.do(Continue)
    assert (await chat.finish()).reason == "stop"
    assert server.exchanges[1].mentions("half a") and server.exchanges[1].mentions("Continue your last reply")
