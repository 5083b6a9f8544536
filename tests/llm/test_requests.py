"""Requests are valid for their wire whatever came before. The `server` fixture fails a test on any refusal."""

import json
from itertools import product

import pytest

from tests.support.dialects import SIGNATURE, WIRES, Say, refusal, sse
from tether_tui.config.providers import load_providers
from tether_tui.config.settings import Settings
from tether_tui.core import events
from tether_tui.core.errors import UsageError
from tether_tui.core.messages import Attachment, Message
from tether_tui.core.protocol import Configure, Continue, Open, Send
from tether_tui.core.request import ModelInfo, Options, Request, ToolSpec
from tether_tui.llm import failures
from tether_tui.llm.wires import wire_for

LOOK = Say("Let me look.", ["Hm."], [("list_files", {}), ("no.such tool", {"a": 1})])
IMAGE = Attachment("cat.png", "image/png", 3, b"PNG")
PDF = Attachment("paper.pdf", "application/pdf", 3, b"PDF")
PRESETS = load_providers(Settings(), {})
HELLO = Message("1", "user", "hi")


def body_for(model, messages=(HELLO,), tools=(), **options):
    preset, name = model.split("/")
    request = Request(ModelInfo(preset, name), messages, Options(**options), tools)
    return wire_for(PRESETS[preset]).encode(request)[1]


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
    schema = '{"type":"object","title":"Marker","properties":{"a":{"type":"string"}}}'
    options = Options("m", "Be brief.", 0.25, 0.75, 4321, ("THE END",), "high", schema=schema)
    server.plan(Say("{}"))
    chat = await start_chat(wire, options=options)
    notes = Attachment("a.txt", "text/plain", 5, b"notes")
    await chat.ask("look", (IMAGE, notes) if wire == "ollama" else (IMAGE, notes, PDF))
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
    assert body["messages"][-1]["content"][-1]["cache_control"] == {"type": "ephemeral"}
    assert body["max_tokens"] == 32000


async def test_a_paused_anthropic_turn_is_sent_back_and_its_open_search_dropped_later(
    start_chat, server, monkeypatch
):
    # The second request ends with the assistant.
    monkeypatch.setattr("tests.support.strictness.check", lambda *_: None)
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
        ("openai-chat", "invalid temperature: only 1 is allowed for this model", "temperature"),
        ("openai-chat", "Reasoning is mandatory for this endpoint and cannot be disabled.", "reasoning_effort"),
        ("anthropic", "`temperature` may only be set to 1 when thinking is enabled or in adaptive mode", "temperature"),
        ("gemini", "Tool call context circulation is not enabled for models/gemini-2.5-flash", "tools"),
        ("ollama", '"smol" does not support thinking', "think"),
        ("anthropic", "adaptive thinking is not supported on this model", "output_config"),
    ],
)  # fmt: skip
async def test_what_a_model_refuses_is_left_out_from_then_on(start_chat, server, wire, complaint, field):
    server.plan(refusal(400, complaint))
    chat = await start_chat(wire, options=Options("m", temperature=0.5, effort="low"))
    assert [(await chat.ask()).reason, (await chat.ask()).reason] == ["stop", "stop"]
    assert [field in one.body for one in server.exchanges] == [True, False, False]


@pytest.mark.parametrize(
    ("complaint", "feature"),
    [
        ("json mode cannot be combined with tool/function calling", "schema"),
        ("Function calling with a response mime type: 'application/json' is unsupported", "schema"),
        ("Schema is too complex", "schema"),
        ("Corrupted thought signature.", "thinking"),
        ("The encrypted content for item rs_1 could not be verified.", "thinking"),
        ('To turn thinking off on this model, send "thinking": {"type": "between_tools"}', "thinking"),
    ],
)
def test_a_complaint_is_laid_to_the_feature_that_caused_it(complaint, feature):
    assert failures.from_response(400, {}, refusal(400, complaint).raw).refused == feature


@pytest.mark.parametrize("status", [413, 429])
def test_a_request_above_a_minutes_allowance_is_to_be_shortened_and_not_repeated(status):
    failure = failures.from_response(status, {}, b"Request too large for m on tokens per minute (TPM)")
    assert (failure.kind, failure.retryable) == ("context", False)


async def test_thinking_that_anthropic_no_longer_accepts_does_not_end_the_conversation(start_chat, server):
    complaint = "Invalid `signature` in `thinking` block. The block is bound to a different conversation."
    server.plan(Say("answer", ["thought"]), refusal(400, complaint))
    chat = await start_chat("anthropic")
    assert [(await chat.ask()).reason, (await chat.ask()).reason] == ["stop", "stop"]
    assert [one.mentions(SIGNATURE) for one in server.exchanges] == [False, True, False]


CANNOT_STOP = '"thinking.type.disabled" is not supported for this model. Use "thinking.type.adaptive"'
NO_LEVEL = "Thinking level is not supported for this model."
NO_ZERO = "Budget 0 is invalid. This model only works in thinking mode."


@pytest.mark.parametrize(
    ("wire", "model", "effort", "complaints", "settings"),
    [
        ("anthropic", "m", "none", [CANNOT_STOP], [{"type": "disabled"}, None]),
        ("gemini", "gemini-3", "none", [NO_LEVEL, NO_LEVEL], ["minimal", "low", None]),
        ("gemini", "gemini-2.5-pro", "none", [NO_ZERO], [0, 2048]),
        ("ollama", "m", "low", ['think value "low" is not supported for this model'], ["low", True]),
    ],
)
async def test_a_refused_effort_gives_way_to_a_plainer_one(
    start_chat, server, wire, model, effort, complaints, settings
):
    def setting(body):
        config = body.get("generationConfig", {}).get("thinkingConfig", body)
        names = ("thinking", "think", "thinkingLevel", "thinkingBudget")
        return next((config[name] for name in names if name in config), None)

    server.plan(*(refusal(400, complaint) for complaint in complaints))
    chat = await start_chat(wire, options=Options(model, effort=effort))
    assert (await chat.ask()).reason == "stop"
    assert [setting(one.body) for one in server.exchanges] == settings


async def test_anthropic_gets_the_part_of_a_schema_that_it_can_enforce(start_chat, server):
    pet = {"type": "object", "properties": {"minimum": {"type": "integer", "minimum": 0}}}
    pets = {"type": "array", "minItems": 2, "items": {"oneOf": [{"$ref": "#/$defs/pet"}, {"type": "null"}]}}
    schema = {"type": "object", "properties": {"pets": pets}, "required": ["pets"], "$defs": {"pet": pet}}
    server.plan(Say('{"pets": [null, null]}'), Say('{"pets": [null]}'))
    chat = await start_chat("anthropic", options=Options("m", schema=json.dumps(schema)))
    assert (await chat.ask()).reason == "stop"
    assert (await chat.ask()).error.kind == "schema"
    sent = server.exchanges[0].body["output_config"]["format"]["schema"]
    assert sent["$defs"]["pet"]["properties"] == {"minimum": {"type": "integer"}}


@pytest.mark.parametrize(
    "schema",
    [
        {"type": "object"},
        {"type": "object", "properties": {"a": {"type": "string"}}, "required": ["b"]},
        {"type": "array", "items": {"type": "object", "additionalProperties": {"type": "integer"}}},
        {"type": "object", "properties": {"anything": {}}},
        {"allOf": [{"type": "object", "properties": {name: {"type": "string"}}} for name in "ab"]},
    ],
)
def test_anthropic_is_not_held_to_a_schema_that_closing_would_spoil(schema):
    assert "output_config" not in body_for("anthropic/m", schema=json.dumps(schema))


async def test_a_retired_anthropic_model_is_not_offered():
    async def fetch(path, body):
        return {"data": [{"id": "old", "lifecycle": "retired"}, {"id": "new", "lifecycle": "active"}]}

    models = await wire_for(PRESETS["anthropic"]).list_models(fetch)
    assert [model.name for model in models if model.chats] == ["new"]


def test_deepseek_gets_all_its_reasoning_back_while_tools_are_on_offer():
    messages = (HELLO, Message("2", "assistant", "hello", thinking="Hm."), HELLO)
    for tools, reasoning in (((ToolSpec("t", "", "{}"),), "Hm."), ((), None)):
        assert body_for("deepseek/m", messages, tools)["messages"][1].get("reasoning_content") == reasoning


@pytest.mark.parametrize(
    ("model", "kind", "effort"),
    [
        ("deepseek/deepseek-flash", "json_object", "low"),
        ("zai/glm-5", "json_object", None),
        ("moonshot/kimi-k2.6", "json_schema", None),
    ],
)
def test_the_providers_of_one_dialect_each_get_the_format_and_effort_that_they_take(model, kind, effort):
    body = body_for(model, schema='{"type":"object"}', effort="low")
    assert (body["response_format"]["type"], body.get("reasoning_effort")) == (kind, effort)
    assert body["thinking"] == {"type": "enabled"}


def test_mistral_gets_a_pdf_as_a_document_url():
    (message,) = body_for("mistral/m", (Message("1", "user", "", attachments=(PDF,)),))["messages"]
    assert message["content"][0]["document_url"] == "data:application/pdf;base64,UERG"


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
