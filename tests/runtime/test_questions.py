import asyncio

import pytest

from tests.support.dialects import Say, sse
from tether_tui.core import events
from tether_tui.core.errors import NotFoundError
from tether_tui.core.protocol import AnswerForm, Approve, Send
from tether_tui.core.questions import Form, FormAnswer

FORM = Form("f", "notes", "Which one?", "{}")


def running_as_call_0(command):
    call = {
        "index": 0,
        "id": "call_0",
        "function": {"name": "run_command", "arguments": f'{{"command": "{command}"}}'},
    }
    return Say(
        raw=sse({"choices": [{"delta": {"tool_calls": [call]}, "finish_reason": "tool_calls"}]}, "[DONE]")
    )


async def asking(chat, question):
    conversation = await chat.runtime.conversation(chat.id)
    return asyncio.create_task(conversation.questions.ask(conversation.runs[0].lane, [], question))


async def test_an_answer_that_is_repeated_approves_no_other_call(chat, server, folder):
    server.plan(running_as_call_0("touch first"), running_as_call_0("touch second"))
    await chat.do(Send, "go")
    first = await chat.answer("once")
    second = await chat.until(events.ApprovalRequested)
    for stale in (first.id, first.call):
        with pytest.raises(NotFoundError):
            await chat.do(Approve, stale, "once")
    await chat.do(Approve, second.id, "deny")
    await chat.finish()
    assert [path.name for path in folder.iterdir()] == ["first"]


async def test_each_kind_of_question_takes_only_its_own_kind_of_answer(chat):
    form = await asking(chat, FORM)
    await chat.until_state(lambda state: state.questions == (FORM,))
    with pytest.raises(NotFoundError):
        await chat.do(Approve, FORM.id, "once")
    await chat.do(AnswerForm, FORM.id, "accept", {"which": 2})
    assert await form == FormAnswer("accept", {"which": 2})
    await chat.until_state(lambda state: not state.questions)


async def test_a_question_is_withdrawn_when_its_asker_is_stopped(chat):
    form = await asking(chat, FORM)
    await chat.until(events.QuestionAsked)
    form.cancel()
    assert (await chat.until(events.QuestionClosed), chat.state.questions) == (events.QuestionClosed("f"), ())


async def test_with_nobody_there_a_question_is_declined_at_once(start_chat):
    chat = await start_chat(is_attended=False)
    assert await (await asking(chat, FORM)) == FormAnswer("decline")
