import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from tests.support.dialects import WIRES, Say, frames, sse
from tether_tui.config.providers import Provider
from tether_tui.core.messages import Usage
from tether_tui.core.updates import (
    CallFragment,
    CallReady,
    CallStarted,
    Cited,
    Counted,
    Finish,
    ProviderCall,
    Text,
    Thinking,
)
from tether_tui.llm.wires import wire_for

RICH = Say(["He", "llo 你好 👋"], ["Hm", "m."], [("read_file", {"path": "é.txt"}), ("list_files", {})])


def decode(*reads, wire="openai-chat"):
    kind = type(wire_for(Provider("", wire=wire)))
    framer, decoder = kind.framer(), kind.decoder()
    found = [frame for data in reads for frame in framer.feed(data)] + framer.close()
    return [update for frame in found for update in decoder.feed(frame)] + decoder.close()


def deltas(*fields, finish="stop"):
    chunks = ({"choices": [{"delta": one}]} for one in fields)
    return decode(sse(*chunks, {"choices": [{"finish_reason": finish}]}))


def said(updates, kind=Text):
    return "".join(update.text for update in updates if isinstance(update, kind))


def calls(updates):
    return [(one.call.name, json.loads(one.call.arguments)) for one in updates if isinstance(one, CallReady)]


def fragment(arguments, name=None, **place):
    return {"tool_calls": [{**place, "function": {"name": name, "arguments": arguments}}]}


def test_two_text_deltas_and_done_give_two_text_updates_and_one_finish():
    stream = sse(*({"choices": [{"delta": {"content": text}}]} for text in ("a", "b")), "[DONE]")
    assert decode(stream) == [Text("a"), Text("b"), Finish("stop")]


@pytest.mark.parametrize("wire", WIRES)
def test_each_wire_gives_text_thinking_and_calls(wire):
    updates = decode(*frames(wire, RICH), wire=wire)
    assert (said(updates), said(updates, Thinking)) == ("Hello 你好 👋", "Hmm.")
    assert calls(updates) == list(RICH.calls)
    assert updates[-1].reason == "tool_calls"


@given(st.sampled_from(WIRES), st.lists(st.integers(0, 2500), max_size=30))
def test_how_bytes_are_split_never_changes_the_updates(wire, cuts):
    def without_made_up_ids(updates):
        updates = [
            replace(one, id="") if isinstance(one, CallStarted | CallFragment) else one for one in updates
        ]
        return [CallReady(replace(one.call, id="")) if isinstance(one, CallReady) else one for one in updates]

    data, places = b"".join(frames(wire, RICH)), sorted(cuts)
    reads = [data[start:stop] for start, stop in zip([0, *places], [*places, len(data)], strict=True)]
    assert without_made_up_ids(decode(*reads, wire=wire)) == without_made_up_ids(decode(data, wire=wire))


CALL_QUIRKS = {
    "interleaved": [("{", "a", 0, "1"), ('{"n"', "b", 1, "2"), ('"n":', None, 0, None), (":2}", None, 1, None), ("1}", None, 0, None)],
    "no index": [('{"n":', "a", None, "1"), ("1}", None, None, None), ('{"n":2}', "b", None, "2")],
    "one index for both": [('{"n":1}', "a", 0, "1"), ('{"n":', "b", 0, "2"), ("2}", None, 0, None)],
    "one id for both": [('{"n":', "a", 0, "1"), ('{"n":2}', "b", 1, "1"), ("1}", None, 0, None)],
    "one id, repeated on every fragment": [('{"n":', "a", 0, "1"), ('{"n":', "b", 1, "1"), ("1}", None, 0, "1"), ("2}", None, 1, "1")],
    "name and id repeated": [('{"n":', "a", 0, "1"), ("1}", "a", 0, "1"), ('{"n":2}', "b", 1, "2")],
    "interleaved by id alone": [('{"n":', "a", -1, "1"), ('{"n":', "b", -1, "2"), ("1}", "a", -1, "1"), ("2}", None, -1, "2")],
    "empty id and name": [("", "a", 0, "1"), ('{"n":1}', "", 0, ""), ({"n": 2}, "b", 1, "")],
    "a new id on every fragment": [('{"n":', "a", 0, "1"), ("1}", None, 0, "x"), ('{"n":2}', "b", 1, "2")],
}  # fmt: skip


@pytest.mark.parametrize("quirk", CALL_QUIRKS)
def test_parallel_calls_stay_apart_and_their_fragments_join(quirk):
    fragments = (fragment(text, name, index=index, id=id_) for text, name, index, id_ in CALL_QUIRKS[quirk])
    updates = deltas(*fragments)
    assert calls(updates) == [("a", {"n": 1}), ("b", {"n": 2})]
    assert len({one.call.id for one in updates if isinstance(one, CallReady)}) == 2


def test_whole_calls_to_one_tool_with_nothing_to_tell_them_apart_are_two_calls():
    updates = deltas(fragment('{"n":1}', "a"), fragment('{"n":2}', "a"))
    assert calls(updates) == [("a", {"n": 1}), ("a", {"n": 2})]


@pytest.mark.parametrize("arguments", ["", "null", "{}"])
def test_empty_arguments_are_an_empty_object(arguments):
    assert calls(deltas(fragment(arguments, "a"))) == [("a", {})]


def test_a_call_cut_off_by_the_token_limit_is_no_call_but_a_malformed_one_is_reported():
    cut = deltas(fragment('{"n":', "a"), finish="length")
    assert (calls(cut), cut[-1].reason) == ([], "length")
    assert '{"n":' in deltas(fragment('{"n":', "a"))[-2].call.fault


@pytest.mark.parametrize(
    ("text", "thinking", "answer"),
    [
        ("\n<think>a < b</think>yes", "a < b", "yes"),
        ("<think>open</th", "open</th", ""),
        ("<thin ice <think>", "", "<thin ice <think>"),
    ],
)
def test_a_leading_think_block_is_thinking_wherever_its_tags_are_split(text, thinking, answer):
    for pieces in [list(text), *([text[:at], text[at:]] for at in range(len(text)))]:
        updates = deltas(*({"content": piece} for piece in pieces))
        assert (said(updates, Thinking), said(updates)) == (thinking, answer)


def test_reasoning_sent_in_two_fields_is_shown_once_and_kept_whole_for_its_signature():
    def detail(**fields):
        return {
            "reasoning": fields.get("text"),
            "reasoning_details": [{"type": "reasoning.text", "index": 0, **fields}],
        }

    updates = deltas(detail(text="a"), detail(text="b"), detail(signature="S"))
    assert said(updates, Thinking) == "ab"
    assert json.loads(updates[-1].native)[0]["reasoning_details"] == [
        {"type": "reasoning.text", "index": 0, "text": "ab", "signature": "S"}
    ]


def test_an_emoji_split_between_its_two_halves_is_joined():
    halves = (json.dumps({"choices": [{"delta": {"content": text}}]}) for text in ("a\ud83d", "\ude00b"))
    assert said(decode(sse(*halves, "[DONE]"))) == "a😀b"


def test_a_frame_with_nothing_in_it_is_skipped():
    empty = ({}, {"choices": []}, {"choices": None}, "", "null", {"choices": [{"delta": None}]})
    assert decode(sse(*empty, "[DONE]")) == [Finish("stop")]


SEARCH = {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {}}
SOURCE = {"url": "https://example.org", "title": "T"}
GROUNDING = {"webSearchQueries": ["q"], "groundingChunks": [{"web": {"uri": SOURCE["url"], "title": "T"}}]}
CITING = {
    "openai-chat": [{"choices": [{"delta": {"annotations": [{"url_citation": SOURCE}] * 2}}]}],
    "openai-responses": [
        {"type": "response.output_item.done", "item": {"type": "web_search_call", "id": "s"}},
        {"type": "response.output_text.annotation.added", "annotation": SOURCE},
    ],
    "anthropic": [
        {"type": "content_block_start", "index": 0, "content_block": SEARCH},
        {"type": "content_block_delta", "index": 0, "delta": {"type": "citations_delta", "citation": SOURCE}},
    ],
    "gemini": [{"candidates": [{"groundingMetadata": GROUNDING}]}],
}


@pytest.mark.parametrize("wire", CITING)
def test_a_source_is_cited_once_and_a_search_by_the_provider_is_no_call(wire):
    updates = decode(sse(*CITING[wire], "[DONE]"), wire=wire)
    cited = [(one.citation.url, one.citation.title) for one in updates if isinstance(one, Cited)]
    assert cited == [tuple(SOURCE.values())]
    assert any(isinstance(one, ProviderCall) for one in updates) == (wire != "openai-chat")
    assert updates[-1].reason == "stop"


REFUSING = {
    "openai-chat": {"choices": [{"delta": {"refusal": "No."}, "finish_reason": "stop"}]},
    "openai-responses": {
        "type": "response.incomplete",
        "response": {"incomplete_details": {"reason": "content_filter"}},
    },
    "anthropic": {"type": "message_delta", "delta": {"stop_reason": "refusal"}},
    "gemini": {"promptFeedback": {"blockReason": "SAFETY"}},
}


@pytest.mark.parametrize("wire", REFUSING)
def test_a_refusal_is_named(wire):
    assert decode(sse(REFUSING[wire]), wire=wire)[-1].reason == "refusal"


def test_a_reply_that_anthropic_could_not_keep_to_its_schema_is_an_error():
    ending = {"type": "message_delta", "delta": {"stop_reason": "schema_enforcement_failed"}}
    assert decode(sse(ending), wire="anthropic")[-1].error.kind == "schema"


def test_gemini_stopping_for_its_own_reasons_is_told_apart():
    def finish(reason):
        return decode(sse({"candidates": [{"finishReason": reason}]}), wire="gemini")[-1]

    assert (finish("CONTINUATION").reason, finish("ESCALATION").reason) == ("length", "refusal")
    assert finish("MALFORMED_FUNCTION_CALL").error.retryable
    assert not finish("OTHER").error.retryable


def responses_usage(**fields):
    usage = {"input_tokens": 9, "output_tokens": 2, **fields}
    return "openai-responses", sse({"type": "response.completed", "response": {"usage": usage}})


TOKENS = {"prompt_tokens": 9, "completion_tokens": 2}
USAGES = {
    "openai": (*responses_usage(input_tokens_details={"cached_tokens": 4, "cache_write_tokens": 3}), Usage(9, 2, 4, 3)),
    "xai": (*responses_usage(cost_in_usd_ticks=5 * 10**9), Usage(9, 2, cost=0.5)),
    "xai through azure": (*responses_usage(cost_in_usd_ticks=0), Usage(9, 2)),
    "openrouter, free": ("openai-chat", sse({"usage": TOKENS | {"cost": 0}}), Usage(9, 2, cost=0.0)),
    "moonshot": ("openai-chat", sse({"choices": [{"finish_reason": "stop", "usage": TOKENS | {"cached_tokens": 4}}]}), Usage(9, 2, 4)),
    "ollama": ("ollama", b'{"done":true,"prompt_eval_count":9,"eval_count":2,"prompt_eval_cached_count":4}\n', Usage(9, 2, 4)),
}  # fmt: skip


@pytest.mark.parametrize("provider", USAGES)
def test_cached_tokens_and_cost_are_read_where_each_provider_puts_them(provider):
    wire, stream, usage = USAGES[provider]
    assert Counted(usage) in decode(stream, wire=wire)


@pytest.mark.parametrize("wire", WIRES)
def test_a_stream_cut_at_any_byte_never_passes_for_a_whole_one(wire):
    data = b"".join(frames(wire, RICH))
    for at in range(len(data)):
        updates = decode(data[:at], wire=wire)
        is_whole = said(updates) == "Hello 你好 👋" and calls(updates) == list(RICH.calls)
        assert updates[-1].reason == "truncated" or (is_whole and updates[-1].reason == "tool_calls")


def mutated(value, rng):
    if isinstance(value, dict | list) and value and rng.random() < 0.8:
        key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
        value[key] = mutated(value[key], rng)
        return value
    return rng.choice([None, 7, 1.5, True, "", "x", [], [None], [{}], {}, {"type": 1}, 10**30])


@given(st.sampled_from(WIRES), st.integers())
def test_frames_of_any_shape_end_in_exactly_one_finish(wire, seed):
    rng = random.Random(seed)
    for _ in range(20):
        sent = list(frames(wire, RICH))
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(sent) - (wire == "openai-chat"))
            text = json.dumps(mutated(json.loads(sent[at].removeprefix(b"data: ")), rng))
            sent[at] = f"{text}\n".encode() if wire == "ollama" else sse(text)
        updates = decode(*sent, wire=wire)
        assert [one for one in updates if isinstance(one, Finish)] == updates[-1:]
        assert all(isinstance(one.call.name, str) for one in updates if isinstance(one, CallReady))
