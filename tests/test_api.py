import asyncio
import subprocess
import sys
from itertools import repeat

import pytest

from tests.support.chat import eventually
from tests.support.dialects import Say, refusal
from tests.support.terminal import PATIENCE, environment
from tether_tui.api import (
    Attachment,
    Chat,
    Launch,
    Options,
    TetherError,
    TextDelta,
    ToolCallResult,
    TurnCompleted,
    TurnStarted,
    UsageError,
)


@pytest.fixture
def open_chat(server, home, folder):
    def make(**named):
        return Chat("m", launch=Launch(home, server.url(), retries=0, folder=folder, environ={}), **named)

    return make


async def test_a_turn_is_typed_events_from_its_start_to_its_end(open_chat, server):
    server.plan(Say(["one ", "two"]))
    async with open_chat(system="Be brief.") as chat:
        events = [event async for event in chat.send("hi")]
        assert await chat.ask("again") == "ok"
    assert (type(events[0]), events[-1]) == (TurnStarted, TurnCompleted("stop"))
    assert "".join(event.content for event in events if isinstance(event, TextDelta)) == "one two"
    sent = [message["content"] for message in server.exchanges[1].body["messages"]]
    assert sent == ["Be brief.", "hi", "one two", "again"] and "tools" not in server.exchanges[1].body


async def test_resuming_needs_no_launch_and_goes_on_saving(server, tmp_path, monkeypatch):
    for name in ("HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"):
        monkeypatch.setenv(name, str(tmp_path))
    (settings := Launch().paths.settings).parent.mkdir(parents=True)
    settings.write_text(f'model = "mine/m"\n[providers.mine]\nurl = "{server.url()}"')
    async with Chat(launch=Launch()) as first:
        await first.ask("one")
    async with Chat(resume=first.id) as chat:
        await chat.ask("two")
    async with Chat(resume=first.id) as chat:
        assert [message.text for message in await chat.messages()] == ["one", "ok", "two", "ok"]
    with pytest.raises(UsageError, match="nothing to resume"):
        Chat(resume=first.id, launch=Launch(save=False))
    with pytest.raises(UsageError, match="no conversation"):
        await Chat(resume="").__aenter__()


def test_a_launch_takes_strings_for_paths_and_patterns(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    written = Launch("~/h", record="~/r", folder=str(tmp_path), allow="read_file", replies=tmp_path)
    assert written == Launch(
        tmp_path / "h", record=tmp_path / "r", folder=tmp_path, allow=("read_file",), replies=str(tmp_path)
    )


@pytest.mark.parametrize(
    "given", [{"base_url": ""}, {"options": Options("")}, {"options": Options(temperature=float("nan"))}]
)
def test_a_launch_refuses_what_the_flags_refuse(given):
    with pytest.raises(UsageError):
        Launch(**given)


async def test_an_attachment_is_a_name_a_path_or_ready_made(open_chat, server, folder):
    for name in "abc":
        (folder / f"{name}.md").write_text(f"inside {name}")
    async with open_chat() as chat:
        with pytest.raises(TetherError, match="no file or folder absent"):
            await chat.ask("see", ["absent"])
        await chat.ask("see", ["a.md", folder / "b.md", Attachment("d", "text/plain", 8, b"inside d")])
        await chat.ask("and", "c.md")
    assert len(server.exchanges) == 2 and all(server.exchanges[1].mentions(f"inside {one}") for one in "abcd")


async def test_leaving_the_loop_closes_the_socket_and_keeps_the_words(open_chat, server):
    server.plan(Say(repeat("word "), interval=0.01))
    async with open_chat() as chat:
        async for event in chat.send("hi"):
            if isinstance(event, TextDelta):
                break
        await eventually(server.exchanges[0].hung_up.is_set)
        _, reply = await chat.messages()
        assert (reply.finish, reply.text[:5]) == ("cancelled", "word ")


async def test_a_stream_that_is_still_held_is_stopped_by_the_next_send(open_chat, server):
    server.plan(Say(repeat("word "), interval=0.001))
    async with asyncio.timeout(PATIENCE), open_chat() as chat:
        held = chat.send("hi")
        while not isinstance(await anext(held), TextDelta):
            pass
        assert await chat.ask("never mind") == "ok"


async def test_a_timeout_stops_the_reply_and_the_chat_goes_on(open_chat, server):
    server.plan(Say(mute=True))
    async with open_chat() as chat:
        asking = asyncio.create_task(chat.ask("hi"))
        await eventually(lambda: server.exchanges)
        asking.cancel()
        assert await chat.ask("again") == "ok"


async def test_a_function_is_a_tool_and_the_only_one(open_chat, server):
    def weather(city: str) -> dict:
        """Today's weather."""
        return {"city": city, "degrees": 21}

    server.plan(Say("", calls=[("weather", {"city": "Oslo"})]), Say("Mild."))
    async with open_chat(tools=[weather]) as chat:
        (result,) = [event async for event in chat.send("hi") if isinstance(event, ToolCallResult)]
    assert result.content == '{"city":"Oslo","degrees":21}'
    assert [tool["function"]["name"] for tool in server.exchanges[0].body["tools"]] == ["weather"]


async def test_a_failure_is_raised_and_a_saved_chat_can_be_resumed(open_chat, server):
    server.plan(Say("first"), refusal(401, "bad key"))
    async with open_chat() as chat:
        await chat.ask("one")
        with pytest.raises(TetherError, match="bad key") as raised:
            await chat.ask("two")
    assert raised.value.failure.kind == "auth"
    async with open_chat(resume=chat.id) as later:
        assert [message.text for message in await later.messages()] == ["one", "first", "two"]


async def test_questions_asked_at_once_are_answered_in_turn(open_chat, server):
    server.plan(Say("a"), Say("b"))
    async with open_chat() as chat:
        assert await asyncio.gather(chat.ask("one"), chat.ask("two")) == ["a", "b"]


def test_quitting_does_not_wait_for_a_thread_that_is_stuck():
    program = """
import asyncio, threading
from tether_tui.core.event_loop import run

async def main():
    asyncio.get_running_loop().run_in_executor(None, threading.Event().wait)
    return await asyncio.to_thread(int, "7")

print(run(main()))
"""
    command = [sys.executable, "-c", program]
    assert subprocess.check_output(command, env=environment(), timeout=PATIENCE) == b"7\n"
