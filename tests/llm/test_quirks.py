"""Servers that do not stream as their wire says they should."""

import base64
import json
import stat
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.llm.test_decoders import calls, decode, deltas, said
from tests.support.dialects import Say, sse
from tether_tui.agent.misplaced import split_thinking
from tether_tui.core import events
from tether_tui.core.protocol import Delete
from tether_tui.core.updates import CallReady, CallStarted

ARGUMENTS = '{"path": "a.txt"}'
READ = ("read_file", {"path": "a.txt"})
CHAT_ANSWER = {"choices": [{"message": {"content": "whole }", "reasoning": "Hm."}, "finish_reason": "stop"}]}
WHOLE = {
    "openai-chat": CHAT_ANSWER,
    "openai-responses": {
        "status": "completed",
        "output": [
            {"type": "reasoning", "summary": [{"text": "Hm."}]},
            {"type": "message", "content": [{"type": "output_text", "text": "whole }"}]},
        ],
    },
    "anthropic": {
        "type": "message",
        "content": [{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": "whole }"}],
        "stop_reason": "end_turn",
    },
    "gemini": [
        {"candidates": [{"content": {"parts": [{"text": "Hm.", "thought": True}]}}]},
        {"candidates": [{"content": {"parts": [{"text": "whole }"}]}, "finishReason": "STOP"}]},
    ],
    "ollama": {"message": {"thinking": "Hm.", "content": "whole }"}, "done": True},
}


@pytest.mark.parametrize(
    ("wire", "body"),
    [
        *((wire, json.dumps(answer).encode()) for wire, answer in WHOLE.items()),
        ("openai-chat", json.dumps(CHAT_ANSWER, indent=2).encode()),
        ("openai-chat", sse(CHAT_ANSWER, "[DONE]")),
        ("openai-responses", sse({"type": "response.completed", "response": WHOLE["openai-responses"]})),
        ("anthropic", sse(WHOLE["anthropic"])),
    ],
)
async def test_an_answer_in_one_piece_is_read(start_chat, server, wire, body):
    server.plan(Say(raw=body))
    chat = await start_chat(wire)
    assert (await chat.ask()).reason == "stop"
    assert (chat.state.messages[-1].text, chat.state.messages[-1].thinking) == ("whole }", "Hm.")


def test_an_answer_that_is_streamed_and_then_repeated_whole_is_read_once():
    first = {"choices": [{"delta": {"content": "a"}, "message": {"content": "a"}}]}
    last = {"choices": [{"delta": {"content": "b"}, "message": {"content": "ab"}, "finish_reason": "stop"}]}
    assert said(decode(sse(first, last))) == "ab"


def fragments(*pieces, **fields):
    start = {"index": 0, "id": "c", "function": {"name": "read_file", "arguments": ""}}
    rest = ({"index": 0, **fields, "function": {"arguments": piece}} for piece in pieces)
    return deltas(*({"tool_calls": [one]} for one in (start, *rest)))


@pytest.mark.parametrize(
    "pieces",
    [
        [ARGUMENTS, ARGUMENTS],
        ['{"pa', '{"path": "a', ARGUMENTS],
        ['{"path": ""}', '{"path": "a."}', ARGUMENTS],
        ['{"path"', ': "a.txt"}', '{"path":"a.txt"}'],
        ['{"path"', ': "a.txt"}', '{"path"', ': "a.txt"}'],
        ["{}", '{"path"', ': "a.txt"}'],
    ],
)
def test_arguments_that_repeat_or_grow_are_read_once(pieces):
    assert calls(fragments(*pieces)) == [READ]


@pytest.mark.parametrize("pieces", [['{"path": "b.txt"}', ARGUMENTS], ['{"outer": ', ARGUMENTS]])
def test_arguments_that_disagree_are_not_guessed_at(pieces):
    (ready,) = (update for update in fragments(*pieces) if isinstance(update, CallReady))
    assert ready.call.fault


@given(
    st.dictionaries(
        st.sampled_from("ab"),
        st.recursive(st.text("{}a"), lambda inner: st.dictionaries(st.just("a"), inner)),
    ),
    st.integers(1, 9),
)
def test_arguments_that_simply_go_on_are_never_taken_for_a_repeat(arguments, size):
    text = json.dumps(arguments)
    assert calls(fragments(*(text[at : at + size] for at in range(0, len(text), size)))) == [
        ("read_file", arguments)
    ]


def one_call_twice(wire, second):
    def chat(index, text):
        call = {"index": index, "id": "c", "function": {"name": "read_file", "arguments": text}}
        return {"choices": [{"delta": {"tool_calls": [call]}, "finish_reason": "tool_calls"}]}

    def responses(index, text):
        item = {"type": "function_call", "call_id": "c", "name": "read_file", "arguments": text}
        return {"type": "response.output_item.done", "output_index": index, "item": item}

    def anthropic(index, text):
        block = {"type": "tool_use", "id": "c", "name": "read_file", "input": json.loads(text)}
        return {"type": "message", "content": [block], "stop_reason": "tool_use"}

    def gemini(_, text):
        part = {
            "functionCall": {"id": "c", "name": "read_file", "args": json.loads(text)},
            "thoughtSignature": "s",
        }
        return {"candidates": [{"content": {"parts": [part]}, "finishReason": "STOP"}]}

    if wire == "ollama":
        both = [
            {"id": "c", "function": {"name": "read_file", "arguments": json.loads(one)}}
            for one in (ARGUMENTS, second)
        ]
        return decode(json.dumps({"message": {"tool_calls": both}, "done": True}).encode(), wire=wire)
    make = {"openai-chat": chat, "openai-responses": responses, "anthropic": anthropic, "gemini": gemini}[
        wire
    ]
    return decode(sse(make(0, ARGUMENTS), make(1, second), "[DONE]"), wire=wire)


@pytest.mark.parametrize("wire", WHOLE)
def test_a_call_that_is_repeated_under_one_id_is_one_call(wire):
    updates = one_call_twice(wire, '{"path":"a.txt"}')
    assert calls(updates) == [READ]
    assert sum(isinstance(update, CallStarted) for update in updates) == 1
    assert (updates[-1].native or "read_file").count("read_file") == 1


@pytest.mark.parametrize("wire", WHOLE)
def test_different_calls_under_one_id_are_two_calls(wire):
    updates = one_call_twice(wire, '{"path": "b.txt"}')
    assert calls(updates) == [READ, ("read_file", {"path": "b.txt"})]
    assert len({update.id for update in updates if isinstance(update, CallStarted)}) == 2


async def test_a_lone_closing_tag_ends_the_thinking(chat, server):
    server.plan(Say(["They greet me.", "\n</thi", "nk>\n\n", "Hello!"]))
    await chat.ask()
    assert (chat.state.messages[-1].text, chat.state.messages[-1].thinking) == ("Hello!", "They greet me.")
    await chat.ask()
    assert server.exchanges[1].body["messages"][-2]["content"] == "Hello!"


@pytest.mark.parametrize(
    "text", ["It ends with `</think>`.", "```\nHm.\n</think>\n```", "So:\n<think>\nHm.\n</think>\n"]
)
def test_an_answer_about_the_tag_is_left_whole(text):
    assert split_thinking(text, "") == (text, "")


@pytest.mark.parametrize(
    ("text", "is_a_call"),
    [
        ('<tool_call>\n{"name": "list_files", "arguments": {}}\n</tool_call>', True),
        ("Let me look.\n<tool_call>\n<function=list_files>\n</function>", True),
        ('[TOOL_CALLS][{"name": "list_files", "arguments": {}}]', True),
        ('```json\n{"name": "list_files", "parameters": {}}\n```', True),
        ('{"name": "Ada"}', False),
        ("I could use list_files for that.", False),
        pytest.param("```\n" + "\n" * 1_000_000, False, id="a million blank lines"),
    ],
)
async def test_a_call_that_is_written_as_text_is_explained_and_not_run(start_chat, server, text, is_a_call):
    server.plan(Say(text))
    chat = await start_chat(allow=("list_files",))
    await chat.ask()
    assert ["as text, so nothing was run" in one.text for one in chat.all(events.Notice)] == [
        True
    ] * is_a_call
    assert len(server.exchanges) == 1


PNG = base64.b64encode(b"\x89PNG picture").decode()
INLINE = {"inlineData": {"mimeType": "image/png", "data": PNG}}
IMAGES = {
    "gemini": {"candidates": [{"content": {"parts": [INLINE]}, "finishReason": "STOP"}]},
    "openai-chat": {
        "choices": [{"delta": {"images": [{"image_url": {"url": f"data:image/png;base64,{PNG}"}}]}}]
    },
    "openai-responses": {
        "type": "response.output_item.done",
        "item": {"type": "image_generation_call", "action": "generate", "result": PNG},
    },
}


@pytest.mark.parametrize("wire", IMAGES)
async def test_a_generated_image_is_saved_and_its_path_shown(start_chat, server, home, wire):
    server.plan(Say(raw=sse(IMAGES[wire], "[DONE]")))
    chat = await start_chat(wire)
    assert (await chat.ask()).reason == "stop"
    path = Path(chat.state.messages[-1].text.split("`")[1])
    assert (path.parent, path.suffix, path.read_bytes()) == (home / "images", ".png", b"\x89PNG picture")
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


async def test_deleting_a_conversation_removes_its_images_and_no_others(start_chat, server, home, tether):
    chats, paths = [await start_chat("gemini") for _ in range(3)], []
    for chat in chats:
        server.plan(Say(raw=sse(IMAGES["gemini"])))
        await chat.ask()
        paths.append(Path(chat.state.messages[-1].text.split("`")[1]))
    await chats[0].runtime.call(Delete(chats[0].state.id))
    tether("delete", "--yes", chats[1].state.id)
    assert list((home / "images").iterdir()) == paths[2:]


async def test_an_image_that_cannot_be_saved_is_an_error(start_chat, server, home):
    server.plan(Say(raw=sse(IMAGES["gemini"])))
    chat = await start_chat("gemini")
    (home / "images").write_text("in the way")
    assert "could not be saved" in (await chat.ask()).error.message


async def test_claudes_reason_for_refusing_is_shown(start_chat, server):
    stop = {"stop_reason": "refusal", "stop_details": {"type": "refusal", "explanation": "It could do harm."}}
    server.plan(Say(raw=sse({"type": "message_delta", "delta": stop})))
    ending = await (await start_chat("anthropic")).ask()
    assert (ending.reason, ending.error.message) == ("refusal", "The model refused: It could do harm.")
