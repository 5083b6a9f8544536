import json

import pytest

from tests.support.dialects import Say, refusal
from tether_tui.core import events
from tether_tui.core.errors import UsageError
from tether_tui.core.protocol import Play, Send
from tether_tui.core.request import ModelInfo, Options, Request
from tether_tui.core.updates import Text
from tether_tui.llm.replay import ReplayClient
from tether_tui.llm.script import ScriptedReply, TextStep

KEY = "sk-secret-0123456789"


@pytest.fixture
def play(start_chat, tmp_path):
    async def start(*entries):
        (script := tmp_path / "script.json").write_text(json.dumps(entries))
        return await start_chat(base_url=None, options=Options(), replies=str(script))

    return start


async def test_a_script_can_think_cite_call_and_pace_and_then_is_used_up(play):
    steps = [
        {"kind": "thinking", "text": "hm"},
        {"kind": "citation", "url": "https://example.org"},
        {"kind": "tool_call", "name": "list_files"},
    ]
    chat = await play(
        {"kind": "reply", "steps": steps}, {"kind": "text", "text": "abcde", "chunk": 2, "interval": 0.01}
    )
    await chat.do(Send, "hi")
    await chat.answer("once")
    await chat.finish()
    _, first, second = chat.state.messages
    assert (first.thinking, first.citations[0].url, first.calls[0].result.outcome) == (
        "hm",
        "https://example.org",
        "ok",
    )
    assert second.text == "abcde"
    assert "used up" in (await chat.ask()).error.message


async def test_a_script_can_fail_be_cut_off_and_stall(play):
    chat = await play({"kind": "error", "message": "no"}, {"kind": "cutoff"}, {"kind": "stall"})
    assert [(await chat.ask()).reason for _ in range(2)] == ["error", "truncated"]
    await chat.do(Send, "hi")
    await chat.until(events.MessageStarted)
    assert (await chat.stop()).reason == "cancelled"


@pytest.mark.parametrize("entry", [{"kind": "txet"}, {"kind": "text"}, {"kind": "text", "text": 7}, "text"])
async def test_a_malformed_script_is_refused_with_its_place(play, entry):
    with pytest.raises(UsageError, match=r"script\.json, entry 2: "):
        await play({"kind": "text", "text": ""}, entry)


async def test_a_recording_plays_back_to_the_same_conversation_and_runs_nothing(
    start_chat, server, folder, tmp_path
):
    recording = tmp_path / "recording.json"
    server.plan(
        refusal(400, "stream_options is not supported"),
        Say("Writing.", ["Hm."], [("write_file", {"path": "a", "content": "b"})]),
        Say(["Do", "ne."], interval=0.02),
        Say(["cut ", "short"], frames=1),
    )
    live = await start_chat(record=recording, allow=("write_file",))
    await live.ask("first")
    await live.ask("second")
    (folder / "a").unlink()
    replay = await start_chat(base_url=None, options=Options(), replies=str(recording), speed=50)
    await replay.do(Play)
    await replay.finish()
    await replay.finish()

    def shown(chat):
        return [
            (one.text, one.thinking, one.calls, one.finish, one.usage) for one in chat.state.messages
        ], chat.state.outcome.reason

    assert shown(replay) == shown(live)
    assert not (folder / "a").exists()


async def test_a_stop_at_a_tool_ends_its_turn_in_the_replay_too(start_chat, server, tmp_path):
    server.plan(Say("", calls=[("list_files", {})]))
    live = await start_chat(record=tmp_path / "r.json")
    await live.do(Send, "first")
    await live.until(events.ApprovalRequested)
    await live.stop()
    await live.ask("next")
    replay = await start_chat(base_url=None, options=Options(), replies=str(tmp_path / "r.json"), speed=50)
    await replay.do(Play)
    assert [(await replay.finish()).reason for _ in range(2)] == ["cancelled", "stop"]
    assert [message.text for message in replay.state.messages] == ["first", "", "next", "ok"]


def test_a_file_that_is_no_recording_is_not_recorded_over(tether, flags, folder):
    (folder / "notes").write_text("precious")
    assert tether(*flags, "--record", "notes", "--send", "hi").returncode == 2
    assert (folder / "notes").read_text() == "precious"


async def test_a_recording_holds_no_key_even_if_the_model_repeats_it(start_chat, server, tmp_path):
    server.plan(Say([KEY[:9], KEY[9:]]))
    await (await start_chat(record=tmp_path / "r.json", environ={"TETHER_API_KEY": KEY})).ask()
    assert [step["text"] for step in json.loads((tmp_path / "r.json").read_text())[0]["steps"]] == ["[key]"]


def test_a_script_can_be_recorded_over_itself_and_through_a_link(tether, folder):
    (folder / "script.json").write_text('[{"kind": "text", "text": "kept"}]')
    (folder / "link.json").symlink_to("script.json")
    assert tether("--replies", "script.json", "--record", "link.json", "--send", "hi").stdout == "kept\n"
    assert (folder / "link.json").is_symlink()
    assert '"prompt": "hi"' in (folder / "script.json").read_text()


async def test_each_column_of_a_comparison_is_played_its_own_replies():
    script = [
        ScriptedReply((TextStep(text),), column=column) for text, column in (("a", 0), ("b", 1), ("c", 0))
    ]
    client = ReplayClient(script)

    async def played(column):
        updates = client(Request(ModelInfo("replay", "m"), (), column=column))
        return "".join([update.text async for update in updates if isinstance(update, Text)])

    assert [await played(column) for column in (1, 0, 0, 0)] == ["b", "a", "c", ""]
