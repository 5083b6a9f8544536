"""What Tether learns when an unknown server refuses a request, and what it must not learn."""

import json

import pytest

from tests.support.dialects import SIGNATURE, Say, refusal
from tests.support.encoding import request_for
from tether_tui.core import events
from tether_tui.core.messages import Attachment
from tether_tui.core.protocol import Configure, Send
from tether_tui.core.request import Options, ToolSpec
from tether_tui.llm import failures

IMAGE = Attachment("cat.png", "image/png", 3, b"PNG")
EVERYTHING = {"temperature": 0.5, "top_p": 0.9, "stop": ("END",), "effort": "low", "web_search": True}
CHAT_FIELDS = {
    "tools",
    "stream_options",
    "temperature",
    "top_p",
    "stop",
    "reasoning_effort",
    "web_search_options",
}


def error(status, message, **fields):
    return Say(raw=json.dumps({"error": {"message": message, **fields}}).encode(), status=status)


def notices(chat):
    return [notice.text for notice in chat.all(events.Notice)]


@pytest.mark.parametrize(
    ("say", "field"),
    [
        (refusal(400, "registry.ollama.ai/library/smol:latest does not support tools"), "tools"),
        (refusal(400, '"auto" tool choice requires --enable-auto-tool-choice'), "tools"),
        (refusal(500, "tools param requires --jinja flag"), "tools"),
        (refusal(404, "No endpoints found that support tool use."), "tools"),
        (refusal(400, "Unrecognized request argument supplied: stream_options"), "stream_options"),
        (refusal(400, "Unsupported value: 'temperature' does not support 0.5"), "temperature"),
        (refusal(400, "invalid temperature: only 1 is allowed for this model"), "temperature"),
        (refusal(400, "`temperature` and `top_p` cannot both be specified for this model."), "top_p"),
        (refusal(400, "Unrecognized request argument supplied: reasoning_effort"), "reasoning_effort"),
        (refusal(400, "Argument not supported on this model: stop"), "stop"),
        (refusal(400, "Web search options not supported with this model."), "web_search_options"),
        (error(400, "Dieser Wert ist mit thinking nicht erlaubt.", param="top_p"), "top_p"),
        (error(400, "Nein.", param="reasoning_effort", code="unsupported_parameter"), "reasoning_effort"),
    ],
)
async def test_only_what_was_refused_is_left_out_from_then_on(start_chat, server, say, field):
    server.plan(say)
    chat = await start_chat(options=Options("m", **EVERYTHING))
    assert [(await chat.ask()).reason, (await chat.ask()).reason] == ["stop", "stop"]
    assert [CHAT_FIELDS - one.body.keys() for one in server.exchanges] == [set(), {field}, {field}]
    assert len(notices(chat)) == (field != "stream_options")


@pytest.mark.parametrize(
    ("status", "message"),
    [
        (500, "Model kimi-k2-thinking is temporarily unavailable"),
        (400, "The thinking service is temporarily unavailable"),
        (404, "Unknown model kimi-k2-thinking"),
        (503, "reasoning_effort is not supported right now"),
        (500, "Cannot load the tool calling parser"),
        (400, "Tool call validation failed: parameters for tool t did not match schema: missing a"),
        (429, "Rate limit for thinking tokens"),
        (400, "The input image is invalid, and vision failed"),  # the request has none
    ],
)
def test_an_outage_or_a_models_name_teaches_nothing(status, message):
    request = request_for("vllm/kimi-k2-thinking", tools=(ToolSpec("t", "", "{}"),), effort="high")
    assert failures.from_response(status, {}, refusal(status, message).raw, request).refused is None


def effort_in(body):
    config = body.get("generationConfig", {}).get("thinkingConfig") or body.get("output_config") or body
    names = ("effort", "reasoning_effort", "thinking", "think", "thinkingLevel", "thinkingBudget")
    return next((config[name] for name in names if name in config), None)


NO_LEVEL = "Thinking level is not supported for this model."
BUDGET = {"type": "enabled", "budget_tokens": 2048}


@pytest.mark.parametrize(
    ("wire", "effort", "complaints", "settings"),
    [
        ("openai-chat", "minimal", ["'reasoning_effort' does not support 'minimal'. Supported values are: 'low' and 'high'."], ["minimal", "low"]),
        ("openai-chat", "none", ["Reasoning is mandatory for this endpoint and cannot be disabled."], ["none", "low"]),
        ("openai-chat", "max", ["reasoning_effort: Input should be 'low', 'medium' or 'high'"], ["max", "high"]),
        ("openai-chat", "high", ["`reasoning_effort` must be one of `none` or `default`"], ["high", None]),
        ("anthropic", "xhigh", ["This model does not support effort level 'xhigh'. Supported levels: high, low, max."], ["xhigh", "max"]),
        ("anthropic", "none", ['"thinking.type.disabled" is not supported. Use "thinking.type.adaptive"'], [{"type": "disabled"}, "low"]),
        ("anthropic", "none", ['To turn thinking off, send {"type": "between_tools"}'], [{"type": "disabled"}, {"type": "between_tools"}]),
        ("anthropic", "low", ["adaptive thinking is not supported on this model"], ["low", BUDGET]),
        ("gemini", "minimal", ["Thinking level MINIMAL is not supported for this model"], ["minimal", "low"]),
        ("gemini", "low", [NO_LEVEL, NO_LEVEL], ["low", 2048, None]),
        ("ollama", "low", ['think value "low" is not supported for this model'], ["low", True]),
        ("ollama", "low", ['"m" does not support thinking'], ["low", None]),
    ],
)  # fmt: skip
async def test_a_refused_effort_becomes_the_nearest(start_chat, server, wire, effort, complaints, settings):
    server.plan(*(refusal(400, complaint) for complaint in complaints))
    chat = await start_chat(wire, options=Options("m", effort=effort))
    assert (await chat.ask()).reason == "stop"
    assert [effort_in(one.body) for one in server.exchanges] == settings


async def test_a_refused_effort_keeps_the_summaries(start_chat, server):
    server.plan(error(400, "'none' is not supported.", param="reasoning.effort", code="unsupported_value"))
    chat = await start_chat("openai-responses", options=Options("m", effort="none"))
    await chat.ask()
    assert server.exchanges[1].body["reasoning"] == {"effort": "low", "summary": "auto"}
    assert notices(chat) == ["custom/m cannot stop thinking, so Tether uses low."]


@pytest.mark.parametrize("wire", ["openai-chat", "openai-responses", "anthropic", "gemini", "ollama"])
async def test_a_server_that_refuses_everything_is_given_up_on(start_chat, server, wire):
    complaint = "Unsupported: signature, tools[0].parameters, effort. Supported values are: low, high, max."
    server.plan(Say("answer", ["thought"]))
    server.otherwise = lambda _: refusal(400, complaint)
    chat = await start_chat(wire, options=Options("m", **EVERYTHING))
    assert [(await chat.ask()).reason, (await chat.ask()).reason] == ["stop", "error"]


async def test_claude_is_asked_to_drop_only_its_stale_thinking(start_chat, server):
    complaint = "Invalid `signature` in `thinking` block. The block is bound to a different conversation."
    server.plan(Say("answer", ["thought"]), refusal(400, complaint))
    chat = await start_chat("anthropic", options=Options("claude-opus-5-5", effort="high"))
    await chat.ask()
    await chat.do(Configure, Options("claude-opus-5-5", "Be brief.", effort="high"))
    assert (await chat.ask()).reason == "stop"
    last = server.exchanges[-1]
    assert last.body["thinking"]["block_binding"] == {"prefix_mismatch_behavior": "drop_block"}
    assert last.headers["anthropic-beta"] == "thinking-binding-controls-2026-08-01"
    assert last.mentions(SIGNATURE) and effort_in(last.body) == "high"


@pytest.mark.parametrize(
    ("wire", "complaint"),
    [
        ("anthropic", "messages.1.content.0: Invalid `signature` in `thinking` block"),
        ("gemini", "Corrupted thought signature."),
        ("openai-responses", "The encrypted content for item rs_1 could not be verified."),
    ],
)
async def test_refused_signatures_are_dropped_but_later_ones_are_kept(start_chat, server, wire, complaint):
    server.plan(Say("first", ["thought"]), refusal(400, complaint), Say("second", ["thought"]))
    chat = await start_chat(wire, options=Options("m", effort="high"))
    assert [(await chat.ask()).reason for _ in range(3)] == ["stop"] * 3
    assert [json.dumps(one.body).count(SIGNATURE) for one in server.exchanges] == [0, 1, 0, 1]
    assert all(one.mentions('"high"') for one in server.exchanges)


async def test_roles_alternate_for_a_template_that_insists(chat, server):
    server.plan(Say("", calls=[("run_command", {"command": "touch x"})]))
    server.plan(refusal(500, "Jinja Exception: conversation roles must alternate user and assistant"))
    await chat.do(Send, "hi")
    await chat.until(events.ApprovalRequested)
    await chat.stop()
    assert (await chat.ask()).reason == "stop"
    roles = [message["role"] for message in server.exchanges[-1].body["messages"]]
    assert roles[-3:] == ["tool", "assistant", "user"]


async def test_a_refused_image_fails_its_own_message_and_no_later_one(chat, server):
    server.plan(refusal(400, "messages[0]: unknown variant `image_url`, expected `text`"))
    assert (await chat.ask("look", (IMAGE,))).reason == "error"
    assert (await chat.ask("never mind")).reason == "stop"
    assert [one.mentions("UE5H") for one in server.exchanges] == [True, False]


async def test_a_refused_system_prompt_goes_into_the_first_message(start_chat, server):
    server.plan(refusal(500, "Jinja Exception: System role not supported"))
    await (await start_chat(options=Options("m", "Be brief."))).ask("hi")
    (message,) = server.exchanges[1].body["messages"]
    assert message["role"] == "user" and message["content"].endswith("Be brief.\n\nhi")


@pytest.mark.parametrize(
    ("wire", "complaint"),
    [
        ("openai-chat", lambda name: refusal(400, f"Invalid schema for function '{name}': no.")),
        ("openai-responses", lambda _: error(400, "Invalid.", param="tools[1].parameters")),
        ("anthropic", lambda _: refusal(400, "tools.1.custom.input_schema: JSON schema is invalid.")),
        (
            "gemini",
            lambda _: refusal(400, "tools[0].function_declarations[1].parameters.type: missing field"),
        ),
    ],
)
async def test_a_refused_schema_costs_only_its_tool(start_chat, server, wire, complaint):
    chat = await start_chat(wire)
    names = list(await chat.runtime.services.toolbox.offered())
    server.plan(complaint(names[1]))
    assert (await chat.ask()).reason == "stop"
    offered = json.dumps(server.exchanges[1].body["tools"])
    assert [name for name in names if f'"name": "{name}"' not in offered] == [names[1]]
    assert notices(chat) == [f"custom/m refuses the schema of {names[1]}, so that tool is left out."]


async def test_an_output_limit_that_is_too_high_for_an_unknown_model_is_lowered(start_chat, server):
    server.plan(refusal(400, "max_tokens: 32000 > 8192, which is the maximum allowed"))
    assert (await (await start_chat("anthropic")).ask()).reason == "stop"
    assert [one.body["max_tokens"] for one in server.exchanges] == [32000, 8192]


@pytest.mark.parametrize(
    ("model", "status", "paths"),
    [
        ("gpt-6-sol", None, ["openai-responses"] * 2),
        ("gpt-6-sol", 404, ["openai-responses", "openai-chat", "openai-chat"]),
        ("llama", None, ["openai-chat"] * 2),
        ("my-deployment", 400, ["openai-chat", "openai-responses", "openai-responses"]),
    ],
)
async def test_a_moved_openai_gets_the_wire_that_its_model_needs(
    start_chat, server, configure, model, status, paths
):
    configure()
    if status:
        words = "Function tools with reasoning_effort are not supported. Use /v1/responses."
        server.plan(refusal(status, words if status == 400 else "Not Found"))
    server.otherwise = lambda _: Say("answer", ["thought"])
    flags = {"base_url": None, "environ": {"OPENAI_BASE_URL": server.url()}}
    chat = await start_chat(options=Options(f"openai/{model}", effort="low"), **flags)
    assert [(await chat.ask()).reason, (await chat.ask()).reason] == ["stop", "stop"]
    assert [one.wire for one in server.exchanges] == paths


@pytest.mark.parametrize(
    "fields",
    [
        {"code": "project_spend_limit_exceeded"},
        {"type": "rate_limit_error", "details": {"error_code": "enforced_spend_limit_reached"}},
        {"details": [{"violations": [{"quotaId": "GenerateRequestsPerDayPerProjectPerModel-FreeTier"}]}]},
        {"code": "1308"},
        {"type": "exceeded_current_quota_error"},
        {"code": "insufficient_quota"},
    ],
)
def test_a_quota_or_spend_limit_is_not_retried(fields):
    assert not failures.from_response(429, {}, error(429, "No.", **fields).raw).retryable


@pytest.mark.parametrize(
    "fields", [{"code": "1302"}, {"details": [{"violations": [{"quotaId": "RequestsPerMinute"}]}]}]
)
def test_a_rate_limit_is_retried(fields):
    assert failures.from_response(429, {}, error(429, "Slow down.", **fields).raw).retryable


@pytest.mark.parametrize(
    ("status", "body"),
    [
        (413, b"<html><title>413 Payload Too Large</title></html>"),
        (413, b""),
        (429, b"Request too large for m on tokens per minute (TPM)"),
        (400, b'{"error": {"code": "1261", "message": "Prompt exceeds max length"}}'),
        (400, b'{"error": {"message": "The total length of all messages is too long."}}'),
    ],
)
def test_these_all_mean_too_long(status, body):
    failure = failures.from_response(status, {}, body)
    assert (failure.kind, failure.retryable) == ("context", False)
