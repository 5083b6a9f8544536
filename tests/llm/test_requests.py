"""Requests are valid for their wire whatever came before. The `server` fixture fails a test on any refusal."""

import json
from itertools import product

import pytest

from tests.support import strictness
from tests.support.dialects import SIGNATURE, WIRES, Say, refusal, sse
from tests.support.encoding import HELLO, PRESETS, body_for, sent_to
from tether_tui.core import events
from tether_tui.core.errors import UsageError
from tether_tui.core.messages import Attachment, Message, ToolCall, ToolResult
from tether_tui.core.protocol import Configure, Continue, Open, Send
from tether_tui.core.request import Options, ToolSpec
from tether_tui.llm.wires import wire_for

LOOK = Say("Let me look.", ["Hm."], [("list_files", {}), ("no.such tool", {"a": 1})])
IMAGE = Attachment("cat.png", "image/png", 3, b"PNG")
PDF = Attachment("paper.pdf", "application/pdf", 3, b"PDF", text="its words")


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
    await chat.ask("look", (IMAGE, notes))
    wanted = ["Be brief.", "0.25", "0.75", "4321", '"high"', '"title": "Marker"', "UE5H", "notes"]
    wanted += ["THE END"] * (wire != "openai-responses")
    assert [text for text in wanted if not server.exchanges[0].mentions(text)] == []


async def test_what_a_model_cannot_take_is_refused_before_sending(start_chat, server):
    server.pages["/api/show"] = {"capabilities": ["completion"]}
    chat = await start_chat("ollama")
    with pytest.raises(UsageError, match="does not take images"):
        await chat.do(Send, "look", (IMAGE,))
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
    assert (await (await start_chat("ollama", is_attended=False)).ask("1 " * 5000)).reason == "stop"
    assert [one.body["options"]["num_ctx"] for one in server.exchanges] == [8192, 32768]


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
    messages = (
        HELLO,
        Message("2", "assistant", "hello", thinking="Hm.", model="deepseek/m", wire="openai-chat"),
        HELLO,
    )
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


@pytest.mark.parametrize(
    ("model", "as_pdf"),
    [
        ("anthropic/claude-opus-5", True),
        ("openai/gpt-6-sol", True),
        ("gemini/gemini-4-neon", True),
        ("groq/qwen/qwen3.6-27b", False),
        ("alibaba/qwen3.8-max", False),
        ("ollama/m", False),
        ("vllm/m", False),
    ],
)
def test_a_pdf_goes_as_a_pdf_only_to_a_model_known_to_take_one(model, as_pdf):
    body = json.dumps(body_for(model, (Message("1", "user", "read", attachments=(PDF,)),)))
    assert ("UERG" in body, "its words" in body) == (as_pdf, not as_pdf)


def test_old_images_do_not_follow_a_change_to_a_model_without_eyes():
    path = (Message("1", "user", "look", attachments=(IMAGE,)), Message("2", "assistant", "a cat"), HELLO)
    sent = sent_to("zai/glm-5.3", path)
    assert sent.body["messages"][0]["content"] == "[cat.png was attached, but you cannot read it.]\nlook"
    assert "cannot read some of the attachments" in sent.said[0]


def test_the_oldest_images_give_way_once_a_request_would_be_too_large():
    def asks(number):
        image = Attachment(f"{number}.png", "image/png", 6_000_000, b"PNG")
        return Message(f"u{number}", "user", "and this?", attachments=(image,))

    path = [message for n in range(4) for message in (asks(n), Message(f"a{n}", "assistant", "a cat"))]
    prompts = body_for("vllm/m", [*path, HELLO])["messages"][:-1:2]
    assert [isinstance(prompt["content"], list) for prompt in prompts] == [False, False, True, True]
    assert "0.png was attached, but it is no longer sent" in prompts[0]["content"]


def screenshot():
    call = ToolCall("c", "shoot", result=ToolResult("taken", "ok", attachments=(IMAGE,)))
    return (HELLO, Message("2", "assistant", "", calls=(call,))), (ToolSpec("shoot", "", "{}"),)


@pytest.mark.parametrize("model", ["vllm/m", "mistral/m", "openai/m", "anthropic/m", "gemini/m", "ollama/m"])
def test_a_tools_image_reaches_the_model_on_every_wire(model):
    body = body_for(model, *screenshot())
    strictness.check(PRESETS[model.partition("/")[0]].wire, body)
    assert json.dumps(body).count("UE5H") == 1


def test_a_tools_image_is_only_named_to_a_model_without_eyes():
    messages = body_for("zai/glm-5.3", *screenshot())["messages"]
    assert messages[-1]["content"] == "[cat.png was attached, but you cannot read it.]\ntaken"


def test_a_file_name_cannot_close_its_tag():
    file = Attachment('a"><b>.txt', "text/plain", 1, b"x")
    (message,) = body_for("vllm/m", (Message("1", "user", "", attachments=(file,)),))["messages"]
    assert message["content"].startswith('<file name="a&quot;&gt;&lt;b&gt;.txt">')


def test_a_command_that_the_user_ran_is_told_in_words():
    call = ToolCall("c", "run_command", result=ToolResult("3 passed", "ok"))
    (message,) = body_for("vllm/m", (Message("0", "user", "!pytest", calls=(call,)), HELLO))["messages"]
    assert message == {
        "role": "user",
        "content": "[The user ran `pytest` themselves. Result:\n3 passed]\n\nhi",
    }


def test_mistral_gets_its_thinking_back():
    reply = Message("2", "assistant", "hello", thinking="Hm.", model="mistral/m", wire="openai-chat")
    assert body_for("mistral/m", (HELLO, reply, HELLO))["messages"][1]["content"] == [
        {"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]},
        {"type": "text", "text": "hello"},
    ]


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
