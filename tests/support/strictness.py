"""What the real servers refuse. Each check raises AssertionError with the reason."""

import re
from itertools import cycle, islice, pairwise
from typing import Any

from tests.support.dialects import SIGNATURE


def _paired(messages: list[Any], field: str) -> None:
    waiting: list[str] = []
    for message in messages:
        if message["role"] == "tool":
            assert waiting and message[field] == waiting.pop(0), "a tool message answers no call"
            continue
        assert not waiting, "a call has no result"
        waiting = [call["id"] for call in message.get("tool_calls", ())]
        assert message["content"] or waiting or message.get("images"), "a message is empty"
    assert not waiting and messages[-1]["role"] in ("user", "tool"), "it must end with the user or a tool"


def _chat(body: Any) -> None:
    _paired(body["messages"], "tool_call_id")
    roles = [message["role"] for message in body["messages"]]
    assert all(one != other or one == "tool" for one, other in pairwise(roles)), "roles must alternate"
    calls = [call for message in body["messages"] for call in message.get("tool_calls", ())]
    assert len({call["id"] for call in calls}) == len(calls), "ids are repeated"
    assert all(re.fullmatch(r"[\w-]{1,64}", call["function"]["name"]) for call in calls), "bad name"


def _responses(body: Any) -> None:
    items = body["input"]
    asked, answered = (
        [item["call_id"] for item in items if item["type"] == kind]
        for kind in ("function_call", "function_call_output")
    )
    assert asked == answered, "no tool output found for a call"
    for item, following in zip(items, [*items[1:], {}], strict=True):
        if item["type"] == "reasoning":
            assert item["encrypted_content"] == SIGNATURE, "encrypted content could not be verified"
            leads_on = following.get("type") == "function_call" or following.get("role") == "assistant"
            assert leads_on, "lone reasoning"
        assert item["type"] != "message" or item["content"], "a message is empty"


def _enforceable(schema: Any) -> None:
    assert not schema.keys() & {"minimum", "maximum", "maxItems", "maxLength", "oneOf"}, "unsupported keyword"
    assert schema.get("minItems", 0) <= 1, "minItems is above 1"
    assert schema.get("type") != "object" or schema.get("additionalProperties") is False, "an object is open"
    named = [*schema.get("properties", {}).values(), *schema.get("$defs", {}).values()]
    for child in filter(None, [*named, *schema.get("anyOf", ()), schema.get("items")]):
        _enforceable(child)


def _anthropic(body: Any) -> None:
    messages, waiting, seen = body["messages"], list[str](), set[str]()
    assert body["max_tokens"], "max_tokens is mandatory"
    roles = [message["role"] for message in messages]
    assert roles == list(islice(cycle(["user", "assistant"]), len(roles))), "roles must alternate"
    if output := body.get("output_config", {}).get("format"):
        _enforceable(output["schema"])
    for message in messages:
        blocks = message["content"]
        assert blocks and blocks[-1]["type"] != "thinking", "a message is empty, or ends in thinking"
        answered = [block.get("tool_use_id") for block in blocks[: len(waiting)]]
        assert answered == waiting, "a call has no result"
        assert sum(block["type"] == "tool_result" for block in blocks) == len(waiting), "a result has no call"
        waiting = [block["id"] for block in blocks if block["type"] == "tool_use"]
        assert all(re.fullmatch(r"[\w-]+", one) and one not in seen for one in waiting), "bad or repeated id"
        assert not waiting or body.get("tools"), "calls need `tools`"
        seen.update(waiting)
        for block in blocks:
            assert block["type"] != "text" or block["text"].strip(), "a text block is empty"
            assert block["type"] != "thinking" or block["signature"] == SIGNATURE, "invalid signature"
    assert messages[-1]["role"] == "user"


def _gemini(body: Any) -> None:
    waiting: list[str] = []
    for turn in body["contents"]:
        assert turn["parts"], "a turn has no parts"
        answered = [part["functionResponse"]["name"] for part in turn["parts"] if "functionResponse" in part]
        assert answered == waiting, "responses do not match calls"
        assert not (answered and any("text" in part for part in turn["parts"])), "a result is mixed with text"
        calls = [part for part in turn["parts"] if "functionCall" in part]
        accepted = (SIGNATURE, "skip_thought_signature_validator")
        assert not calls or calls[0].get("thoughtSignature") in accepted, "a call has no signature"
        waiting = [part["functionCall"]["name"] for part in calls]
    assert body["contents"][-1]["role"] == "user"


def check(wire: str, body: Any) -> None:
    checks = {
        "openai-chat": _chat,
        "openai-responses": _responses,
        "anthropic": _anthropic,
        "gemini": _gemini,
    }
    checks.get(wire, lambda body: _paired(body["messages"], "tool_call_id"))(body)
