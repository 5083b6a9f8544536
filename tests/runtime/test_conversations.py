import asyncio

import pytest

from tests.support.dialects import Say, refusal
from tether_tui.core import events
from tether_tui.core.errors import UsageError
from tether_tui.core.messages import Branch
from tether_tui.core.protocol import (
    Cancel,
    Configure,
    Edit,
    History,
    ListConversations,
    New,
    Open,
    Pin,
    Regenerate,
    SaveDraft,
    Send,
    SwitchBranch,
)  # fmt: skip
from tether_tui.core.request import TOUR, Options

STALLING = Say(["partial", ""], frames=1, stalls=True)


def texts(chat):
    return [message.text for message in chat.state.messages]


async def test_editing_and_regenerating_make_branches_and_overwrite_nothing(chat, server, start_chat):
    server.plan(Say("a1"), Say("a2"), Say("b1"), Say("c1"))
    await chat.ask("first")
    await chat.ask("second")
    await chat.do(Edit, chat.state.messages[0].id, "edited")
    await chat.finish()
    await chat.do(Configure, Options("other"))
    await chat.do(Regenerate)
    await chat.finish()
    assert texts(chat) == ["edited", "c1"] and server.exchanges[-1].body["model"] == "other"
    assert [message.branch for message in chat.state.messages] == [Branch(2, 2)] * 2
    assert not server.exchanges[-1].mentions("b1")
    await chat.do(SwitchBranch, chat.state.messages[0].id, -1)
    await chat.until(events.ConversationReset)
    assert texts(chat) == texts(await start_chat(opening=Open())) == ["first", "a1", "second", "a2"]


async def test_a_regeneration_that_fails_leaves_the_old_answer_in_view(chat, server):
    server.plan(Say("the old answer"), refusal(401, "no"))
    await chat.ask()
    await chat.do(Regenerate)
    assert ((await chat.finish()).reason, texts(chat)) == ("error", ["hi", "the old answer"])


async def test_messages_sent_during_a_reply_wait_and_stop_gives_them_back(chat, server):
    server.plan(STALLING)
    for text in ("one", "two", "three"):
        await chat.do(Send, text)
    await chat.until_state(lambda state: len(state.queue) == 2 and state.streaming and state.streaming.text)
    assert chat.state.queue == ("two", "three")
    with pytest.raises(UsageError, match="still arriving"):
        await chat.do(Regenerate)
    assert [prompt.text for prompt in await chat.do(Cancel)] == ["two", "three"]
    await chat.do(Send, "at once")
    assert [(await chat.finish()).reason for _ in range(2)] == ["cancelled", "stop"]
    assert texts(chat) == ["one", "partial", "at once", "ok"]


async def test_conversations_stream_side_by_side_and_the_list_says_which_need_attention(
    launch, start_chat, server
):
    runtime = await launch()
    for say, awaited in (
        (STALLING, events.TextDelta),
        (Say("", calls=[("list_files", {})]), events.ApprovalRequested),
    ):
        server.plan(say)
        await (chat := await start_chat(runtime=runtime)).do(Send, "hi")
        await chat.until(awaited)
        await chat.envelopes.aclose()
    summaries = await runtime.call(ListConversations())
    assert [summary.status for summary in summaries] == ["approval", "busy"]
    waiting, busy = [await start_chat(opening=Open(summary.id), runtime=runtime) for summary in summaries]
    assert (waiting.state.approvals[0].name, busy.state.streaming.text) == ("list_files", "partial")


async def test_a_conversation_opens_with_its_latest_page_and_never_reuses_a_seq(chat, start_chat):
    for number in range(40):
        await chat.ask(str(number))
    reopened = await start_chat(opening=Open(chat.id[:6].upper()))
    assert (len(reopened.state.messages), reopened.state.has_older) == (50, True)
    assert reopened.seen[0].seq > chat.seen[-1].seq
    page = await reopened.do(History, reopened.state.messages[0].id)
    assert [message.text for message in page.messages + reopened.state.messages] == texts(chat)
    assert not page.has_older


async def test_an_unsent_draft_is_taken_up_only_once_its_writer_has_gone(launch):
    first, second = await launch(), await launch()
    await first.call(SaveDraft((await first.call(New())).id, "half a thought"))
    assert (await second.call(New(take_draft=True))).draft == ""
    await first.database.read(lambda _: first.database.writers.close())
    assert (await second.call(New(take_draft=True))).draft == "half a thought"


async def test_a_stop_reaches_a_turn_that_is_still_being_prepared(chat, server):
    await chat.ask()
    await asyncio.gather(chat.do(Regenerate), chat.do(Cancel))
    assert ((await chat.finish()).reason, len(server.exchanges)) == ("cancelled", 1)


async def test_a_stop_reaches_a_message_that_is_waiting_for_a_model_to_be_found(start_chat, server):
    server.pages["/v1/models"] = {"data": [{"id": "m"}]}
    chat = await start_chat(options=Options())
    await asyncio.gather(chat.do(Send, "hi"), chat.do(Cancel))
    assert ((await chat.finish()).reason, texts(chat), server.exchanges) == ("cancelled", ["hi"], [])


async def test_a_failure_is_still_shown_after_reopening_and_a_message_too_long_is_not_sent_again(
    start_chat, server
):
    server.plan(Say(), refusal(401, "bad key"), refusal(400, "context length"))
    chat = await start_chat()
    await chat.ask("first")
    await chat.ask("unlucky")
    chat = await start_chat(opening=Open())
    assert chat.state.outcome.error.kind == "auth"

    chat = await start_chat()
    await chat.ask("far too long")
    chat = await start_chat(opening=Open())
    await chat.ask("shorter")
    assert server.exchanges[-1].body["messages"][1:] == [{"role": "user", "content": "shorter"}]
    assert chat.state.messages[0].branch == Branch(2, 2)
    assert (await start_chat(opening=Open())).state.outcome is None


async def test_a_message_too_long_for_one_model_is_still_sent_to_another(chat, server):
    server.plan(refusal(400, "context length"))
    await chat.ask("far too long")
    await chat.do(Configure, Options("larger"))
    await chat.ask("try again")
    assert server.exchanges[-1].mentions("far too long")


async def test_a_conversation_never_moves_to_another_provider_unasked(chat, start_chat, server, configure):
    await chat.ask("private")
    configure(f'model = "paid/m"\n[providers.paid]\nurl = "{server.url()}"')
    chat = await start_chat(opening=Open(), base_url=None, options=Options())
    with pytest.raises(UsageError, match="--base-url"):
        await chat.ask()
    assert len(server.exchanges) == 1
    await chat.do(Configure, Options("paid/m"))
    assert (await chat.ask()).reason == "stop"


async def test_a_viewer_that_stops_waiting_cannot_leave_a_turn_half_started(chat, monkeypatch):
    database = chat.runtime.database
    write = database.write

    async def write_then_leave(change, *arguments):
        await write(change, *arguments)
        if arguments[0]:
            sending.cancel()
            await asyncio.sleep(0)

    monkeypatch.setattr(database, "write", write_then_leave)
    sending = asyncio.create_task(chat.do(Send, "one"))
    await asyncio.wait([sending])
    await chat.do(Send, "two")
    assert [(await chat.finish()).reason for _ in range(2)] == ["stop", "stop"]
    assert texts(chat) == ["one", "ok", "two", "ok"]


async def test_a_conversation_that_leaves_the_tour_unplayed_is_saved(chat):
    await chat.do(Configure, Options(TOUR))
    await chat.do(Configure, Options("m"))
    await chat.ask("keep this")
    assert [one.title for one in await chat.runtime.call(ListConversations())] == ["keep this"]


async def test_a_programs_one_question_is_marked_until_someone_goes_on_with_it(start_chat):
    script = await start_chat(is_attended=False)
    await script.ask()
    (before,) = await script.runtime.call(ListConversations())
    await script.do(Pin, True)
    await (await start_chat(opening=Open())).ask()
    (after,) = await script.runtime.call(ListConversations(limit=1))
    assert [(one.is_one_shot, one.is_pinned) for one in (before, after)] == [(True, False), (False, True)]


async def test_a_messages_own_options_hold_for_its_turn_alone(chat, server, start_chat):
    await chat.do(Send, "one", options=Options("other", system="Once."))
    await chat.finish()
    await chat.ask("two")
    assert [(one.body["model"], one.mentions("Once.")) for one in server.exchanges] == [
        ("other", True),
        ("m", False),
    ]
    assert (await start_chat(opening=Open(), options=Options())).state.options == Options("custom/m")
