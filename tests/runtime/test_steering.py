import pytest

from tests.support.dialects import WIRES, Say
from tether_tui.core import events
from tether_tui.core.protocol import Cancel, Open, Send, Steer, Unqueue

WAIT_FOR_GO = ("run_command", {"command": "until [ -e go ]; do sleep 0.01; done"})
EDIT = ("write_file", {"path": "edited", "content": "x"})


@pytest.fixture
def working(start_chat, server):
    """A chat whose first call runs until the file `go` exists. An edit comes next."""

    async def start(wire="openai-chat"):
        server.plan(Say("", ["hm"], [WAIT_FOR_GO, EDIT]))
        chat = await start_chat(wire, allow=("run_command", "write_file"))
        await chat.do(Send, "fix it")
        await chat.until(events.ToolCallRunning)
        return chat

    return start


@pytest.mark.parametrize("wire", WIRES)
async def test_a_message_reaches_the_next_step_and_calls_not_started_are_not_run(
    working, server, folder, start_chat, wire
):
    chat = await working(wire)
    await chat.do(Steer, "do not edit")
    await chat.until_state(lambda state: state.steering == ("do not edit",))
    (folder / "go").touch()
    assert (await chat.finish()).reason == "stop"
    assert [one.outcome for one in chat.all(events.ToolCallResult)] == ["ok", "cancelled"]
    assert not (folder / "edited").exists() and len(server.exchanges) == 2
    assert server.exchanges[1].mentions("do not edit") and server.exchanges[1].mentions("a new message")
    assert (chat.state.steering, len(chat.all(events.TurnStarted))) == ((), 1)
    stored = (await start_chat(wire, Open())).state.messages
    assert [one.text for one in chat.state.messages] == [one.text for one in stored]
    assert [one.text for one in stored] == ["fix it", "", "do not edit", "ok"]


async def test_a_message_that_is_taken_back_changes_nothing(working, server, folder):
    chat = await working()
    await chat.do(Steer, "do not edit")
    assert [prompt.text for prompt in await chat.do(Unqueue)] == ["do not edit"]
    (folder / "go").touch()
    await chat.finish()
    assert (folder / "edited").exists() and not server.exchanges[1].mentions("do not edit")


async def test_send_still_waits_for_the_end_of_the_turn(working, server, folder):
    chat = await working()
    await chat.do(Send, "afterwards")
    (folder / "go").touch()
    for _ in range(2):
        await chat.finish()
    assert (folder / "edited").exists()
    assert [one.mentions("afterwards") for one in server.exchanges] == [False, False, True]


async def test_a_stop_gives_back_steering_and_queued_messages(working):
    chat = await working()
    await chat.do(Send, "later")
    await chat.do(Steer, "now")
    assert [prompt.text for prompt in await chat.do(Cancel)] == ["now", "later"]
    assert ((await chat.finish()).reason, chat.state.steering, chat.state.queue) == ("cancelled", (), ())


async def test_a_message_closes_the_question_of_a_call_that_has_not_started(chat, server, folder):
    server.plan(Say("", calls=[EDIT]))
    await chat.do(Send, "fix it")
    await chat.until(events.ApprovalRequested)
    await chat.do(Steer, "do not edit")
    assert (await chat.finish()).reason == "stop"
    assert not (folder / "edited").exists() and server.exchanges[1].mentions("do not edit")


async def test_a_message_during_the_last_reply_starts_the_next_turn_before_the_queue(chat, server):
    server.plan(Say(["slow "] * 20, interval=0.02))
    await chat.do(Steer, "one")
    await chat.until(events.TextDelta)
    await chat.do(Steer, "two")
    await chat.do(Send, "three")
    for _ in range(3):
        await chat.finish()
    assert [one.text for one in chat.state.messages if one.role == "user"] == ["one", "two", "three"]
