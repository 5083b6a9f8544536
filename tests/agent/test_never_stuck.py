"""A conversation goes on after whatever went wrong, and nothing goes wrong in silence."""

import json

import pytest

from tests.support.chat import essence
from tests.support.dialects import WIRES, Say, refusal, sse
from tether_tui.core import events
from tether_tui.core.messages import CONTINUATION, Attachment, ToolCall, ToolResult
from tether_tui.core.protocol import Continue, Edit, Open, Send
from tether_tui.state.reducer import reduce

TOO_LONG = refusal(400, "This model's maximum context length is exceeded")
HUGE = "a log line\n" * 3000


def is_summary(exchange):
    return exchange.mentions("Summarise the conversation")


def size(exchange):
    return len(json.dumps({name: value for name, value in exchange.body.items() if name != "tools"}))


@pytest.mark.parametrize(
    "refused",
    [
        TOO_LONG,
        Say(raw=b"<html>413 Request Entity Too Large</html>", status=413),
        Say(raw=sse({"error": {"code": "context_length_exceeded", "message": "maximum context length"}})),
        refusal(400, "The prompt was filtered by the content management policy."),
        Say(raw=sse({"choices": [{"delta": {}, "finish_reason": "content_filter"}]}, "[DONE]")),
        refusal(400, "Invalid request: string too long."),
        Say(raw=b"<html>Blocked</html>", status=403),
        refusal(402, "Prompt tokens limit exceeded: 9000 > 1200"),
    ],
    ids=["400", "proxy", "in the stream", "policy", "refusal", "other words", "firewall", "credit"],
)
async def test_a_refused_message_does_not_sink_the_next(chat, server, refused):
    server.otherwise = lambda exchange: refused if exchange.mentions("a log line") else Say("fine")
    await chat.ask("hello")
    assert (await chat.ask(HUGE)).reason != "stop"
    assert (await chat.ask("never mind")).reason == "stop"
    assert [one.text for one in chat.state.messages] == ["hello", "fine", "never mind", "fine"]
    assert "refused" in chat.state.notices[0]


async def test_a_short_message_is_set_aside_at_its_second_rejection(chat, server):
    blocked = Say(raw=b"<html>Blocked</html>", status=403)
    server.otherwise = lambda exchange: blocked if exchange.mentions("DROP TABLE") else Say()
    reasons = [(await chat.ask(text)).reason for text in ("DROP TABLE?", "well?", "hello?")]
    assert reasons == ["error", "error", "stop"]


async def test_a_long_message_outlasts_an_outage(chat, server):
    server.otherwise = lambda _: refusal(500, "down")
    assert [(await chat.ask(text)).reason for text in (HUGE, "well?")] == ["error", "error"]
    server.otherwise = lambda exchange: Say("read" if exchange.mentions("a log line") else "lost")
    await chat.ask("now?")
    assert chat.state.messages[-1].text == "read"


async def test_a_refused_tool_result_does_not_sink_the_next_message(start_chat, server, folder):
    (folder / "f").write_text("FORBIDDEN")
    server.plan(Say("", calls=[("read_file", {"path": "f"})]))
    filtered = refusal(400, "The prompt was filtered by the content management policy.")
    server.otherwise = lambda exchange: filtered if exchange.mentions("FORBIDDEN") else Say("fine")
    chat = await start_chat(allow=("read_file",), is_attended=False)
    assert [(await chat.ask(text)).reason for text in ("read it", "never mind")] == ["error", "stop"]
    assert "refused" in chat.state.notices[0]


async def test_a_long_message_that_first_failed_for_another_reason_is_set_aside_too(chat, server):
    server.plan(refusal(500, "down"))
    server.otherwise = lambda exchange: TOO_LONG if size(exchange) > 20_000 else Say()
    assert [(await chat.ask(text)).reason for text in (HUGE, "well?", "hello?")] == ["error", "error", "stop"]


@pytest.mark.parametrize("wire", WIRES)
async def test_compaction_keeps_the_running_prompt_and_the_newest_results(start_chat, server, folder, wire):
    steps = []

    def model(exchange):
        if size(exchange) > 25_000:
            return TOO_LONG
        if is_summary(exchange):
            return Say("THE GIST")
        steps.append(exchange)
        (folder / "f").write_text(f"result {len(steps)}, " + "some code\n" * 700)
        return Say("", calls=[("read_file", {"path": "f"})]) if len(steps) < 8 else Say("done")

    server.otherwise = model
    chat = await start_chat(wire, allow=("read_file",), is_attended=False)
    assert (await chat.ask("THE TASK")).reason == "stop" and len(chat.all(events.CompactionFinished)) > 1
    assert all(step.mentions("THE TASK") for step in steps)
    assert all(step.mentions(f"result {number},") for number, step in enumerate(steps[1:], 1))


async def test_results_that_are_too_long_by_themselves_are_summarised(start_chat, server, folder):
    (folder / "f").write_text(HUGE)
    server.plan(Say("", calls=[("read_file", {"path": "f"})]))
    server.otherwise = lambda exchange: TOO_LONG if size(exchange) > 10_000 else Say("short")
    chat = await start_chat(allow=("read_file",), is_attended=False)
    assert (await chat.ask("THE TASK")).reason == "stop"
    assert server.exchanges[-1].mentions("THE TASK") and not is_summary(server.exchanges[-1])


@pytest.mark.parametrize("say", [Say(""), Say("\n\n"), Say("", ["hm"])])
async def test_a_reply_with_no_answer_says_so_and_can_be_continued(chat, server, say):
    server.plan(say)
    await chat.ask()
    assert "without an answer" in chat.state.notices[0] and chat.state.can_continue
    await chat.do(Continue)
    await chat.finish()
    assert (chat.state.messages[-1].text, chat.state.notices) == ("ok", ())


def test_a_finished_web_search_is_no_longer_running():
    state = reduce(events.ConversationReset(), events.MessageStarted("m", None, "model"))
    seen = []
    for result in (None, ToolResult("3 results", "ok")):
        call = ToolCall("s", "web_search", by_provider=True, result=result, phase="running")
        state = reduce(state, events.ProviderToolUpdated(call))
        seen.append((state.activity.kind, state.streaming.calls[0].phase))
    assert seen == [("tool", "running"), ("waiting", "ready")]


async def test_an_edit_sends_no_file_whose_name_was_deleted(chat, server):
    files = [Attachment(name, "text/plain", 9, f"in {name}".encode()) for name in ("gone", "kept", "flagged")]
    await chat.ask("see @gone and @kept", tuple(files))
    await chat.do(Edit, chat.state.messages[0].id, "see only @kept")
    await chat.finish()
    assert [server.exchanges[1].mentions(f"in {file.name}") for file in files] == [False, True, True]


async def test_typing_the_words_of_a_continuation_is_still_a_message(chat):
    await chat.ask(CONTINUATION)
    assert chat.state.messages[0].role == "user"


async def test_viewers_and_the_log_have_the_same_message(chat, server, start_chat):
    calls = [
        {"index": 0, "id": "whole", "function": {"name": "read_file", "arguments": '{"path": "a"}'}},
        {"index": 1, "id": "cut", "function": {"name": "read_file", "arguments": '{"pa'}},
    ]
    deltas = [{"reasoning_content": "hm"}, {"content": "Look."}, *({"tool_calls": [call]} for call in calls)]
    server.plan(Say(raw=sse(*({"choices": [{"delta": delta}]} for delta in deltas))))
    await chat.do(Send, "go")
    await chat.finish()
    live, stored = chat.state.messages[-1], (await start_chat(opening=Open())).state.messages[-1]
    assert essence(live) == essence(stored) and [call.id for call in live.calls] == ["whole"]
