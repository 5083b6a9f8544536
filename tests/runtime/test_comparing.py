import asyncio
import json
from itertools import repeat

import pytest

from tests.support.chat import assert_provenance_is_exact, eventually
from tests.support.dialects import WIRES, Say, refusal
from tether_tui.core import events, jsontext
from tether_tui.core.errors import UsageError
from tether_tui.core.inspection import Pace
from tether_tui.core.messages import Branch
from tether_tui.core.protocol import (
    Approve,
    Cancel,
    Compare,
    Configure,
    Continue,
    Edit,
    Inspect,
    Keep,
    LastRequest,
    Open,
    Play,
    Regenerate,
    Search,
    Send,
    ShowComparison,
    Steer,
    SwitchBranch,
    Tune,
)
from tether_tui.core.request import Options


def stalling(text):
    return Say([text, ""], frames=1, stalls=True)


@pytest.fixture
def says(server):
    """Planned replies by model. Any other request is answered with the model's name."""
    planned = {}

    def respond(exchange):
        model = exchange.body.get("model", "")
        return planned[model].pop(0) if planned.get(model) else Say(f"{model} says")

    server.otherwise = respond
    return planned


@pytest.fixture
async def pair(chat, says):
    await chat.do(Compare, ("a", "b"))
    await chat.until(events.ConversationReset)
    return chat


def columns(chat):
    return [[message.text for message in run.recent()] for run in chat.state.runs]


def texts(chat):
    return [message.text for message in chat.state.recent()]


def last_sent_to(server, model):
    body = next(one.body for one in reversed(server.exchanges) if one.body["model"] == model)
    return [message["content"] for message in body["messages"] if message["role"] != "system"]


async def test_one_prompt_goes_to_all_and_one_completion_ends_them(pair, says):
    says["a"] = [Say(["x"] * 5, ["hm"], [("nothing", {})], interval=0.01)]
    assert (await pair.ask("which?")).reason == "stop"
    assert (texts(pair), columns(pair)) == (["which?"], [["xxxxx", "a says"], ["b says"]])
    kinds = [envelope.type for envelope in pair.seen]
    counts = [
        kinds.count(kind) for kind in ("turn.started", "run.started", "run.completed", "turn.completed")
    ]
    assert counts == [1, 2, 2, 1]
    first = pair.state.runs[0]
    about_tools = {(one.run, one.data.message_id) for one in pair.seen if one.channel == "tool"}
    assert about_tools == {(first.id, first.messages[0].id)}
    alone = pair.state.column(first.id)
    assert ([one.text for one in alone.messages], alone.options.model) == (
        ["which?", "xxxxx", "a says"],
        "custom/a",
    )
    assert_provenance_is_exact(await pair.log())
    assert [hit.role for hit in await pair.runtime.call(Search("b says"))] == ["assistant"]


async def test_a_single_reply_has_no_trace_of_runs_in_its_envelopes(chat, server):
    server.plan(Say("", calls=[("nothing", {})]))
    await chat.ask()
    written = [json.loads(jsontext.dump(envelope)) for envelope in chat.seen]
    assert {tuple(one) for one in written} == {("seq", "type", "channel", "data")}
    assert not [one for one in written if one["channel"] == "tool" and "message_id" in one["data"]]
    assert not [one for one in written if one["type"].startswith("run.")]


@pytest.mark.parametrize("wire", WIRES)
async def test_sending_again_gives_each_its_own_history_on_every_wire(start_chat, server, wire):
    chat = await start_chat(wire)
    await chat.do(Compare, ("a", "b"))
    server.plan(Say("ONE", ["hm"]), Say("TWO", ["hm"]))
    await chat.ask("first")
    await chat.ask("second")
    assert sorted(columns(chat)) == [["ONE", "second", "ok"], ["TWO", "second", "ok"]]
    assert sorted((one.mentions("ONE"), one.mentions("TWO")) for one in server.exchanges[2:]) == [
        (False, True),
        (True, False),
    ]


async def test_each_is_stopped_and_continued_by_itself(pair, says, server):
    says |= {"a": [stalling("A"), Say("A2")], "b": [stalling("B")]}
    await pair.do(Send, "go")
    await pair.until_state(lambda _: columns(pair) == [["A"], ["B"]])
    a, b = (run.id for run in pair.state.runs)
    await pair.do(Cancel, run=a)
    await pair.until(events.RunCompleted)
    hung_up = {one.body["model"]: one.hung_up for one in server.exchanges}
    await eventually(hung_up["a"].is_set)
    assert not hung_up["b"].is_set() and [run.is_busy for run in pair.state.runs] == [False, True]
    await pair.do(Continue, run=a)
    assert (await pair.until(events.RunCompleted)).reason == "stop"
    assert [one.role for one in pair.state.runs[0].messages] == ["assistant", "continuation", "assistant"]
    with pytest.raises(UsageError, match="still arriving"):
        await pair.do(Continue, run=b)
    assert (await pair.stop()).reason == "cancelled" and len(pair.all(events.TurnStarted)) == 1


async def test_one_that_fails_or_waits_disturbs_no_other_and_can_try_again(start_chat, says):
    chat = await start_chat(retries=1)
    says |= {"a": [refusal(401, "bad key")], "b": [refusal(429, "later", retry_after="59")]}
    await chat.do(Compare, ("a", "b", "c"))
    await chat.do(Send, "go")
    await chat.until_state(lambda state: [bool(run.outcome) for run in state.runs] == [True, False, True])
    await chat.until_state(lambda state: state.runs[1].activity.kind == "retry")
    assert (await chat.stop()).error.kind == "auth"
    reopened = await start_chat(opening=Open())
    assert columns(reopened) == [[], [], ["c says"]] and reopened.state.runs[0].outcome.error.kind == "auth"
    await reopened.do(Continue)
    assert (await reopened.finish()).reason == "stop"
    assert (
        columns(await start_chat(opening=Open())) == columns(reopened) == [["a says"], ["b says"], ["c says"]]
    )


async def test_keeping_one_goes_on_with_its_model_and_the_others_can_be_shown_again(pair, server, start_chat):
    await pair.ask("first")
    await pair.do(Keep, pair.state.runs[1].id)
    await pair.ask("second")
    assert (pair.state.runs, pair.state.messages[1].branch.count) == ((), 2)
    assert last_sent_to(server, "b") == ["first", "b says", "second"]

    later = await start_chat(opening=Open(), options=Options())
    assert (later.state.runs, later.state.options.model) == ((), "custom/b")
    await later.do(ShowComparison)
    await later.until(events.ConversationReset)
    assert columns(later) == [["a says"], ["b says", "second", "b says"]]
    assert [run.label for run in later.state.runs] == ["a", "b"]


async def test_a_reply_that_is_kept_while_it_arrives_goes_on_alone(pair, says, server):
    says |= {"a": [stalling("A")], "b": [Say(repeat("w "), interval=0.01)]}
    await pair.do(Send, "go")
    await pair.until_state(lambda state: all(run.streaming and run.streaming.text for run in state.runs))
    await pair.do(Send, "queued")
    await pair.do(Keep, pair.state.runs[1].id)
    await pair.until(events.ConversationReset)
    await pair.until(events.TextDelta)
    assert (pair.seen[-1].run, pair.state.runs, pair.state.streaming.branch) == (None, (), Branch(2, 2))
    shown = pair.state.streaming.text
    assert [prompt.text for prompt in await pair.do(Cancel)] == ["queued"]
    await pair.finish()
    assert pair.state.messages[-1].text.startswith(shown) and set(shown.split()) == {"w"}
    assert_provenance_is_exact(await pair.log())


async def test_a_queued_message_goes_only_to_the_one_that_is_kept(pair, says, server):
    says["a"] = [stalling("A")]
    await pair.do(Send, "go")
    await pair.until(events.RunCompleted)
    await pair.do(Steer, "next")
    await pair.do(Keep, pair.state.runs[1].id)
    assert [(await pair.finish()).reason for _ in range(2)] == ["stop", "stop"]
    assert texts(pair) == ["go", "b says", "next", "b says"] and last_sent_to(server, "a") == ["go"]


async def test_replying_on_a_branch_uses_its_model_and_effort(chat, says, server):
    await chat.do(Compare, ("a@high", "a"))
    await chat.ask()
    assert sorted(one.body.get("reasoning_effort", "") for one in server.exchanges) == ["", "high"]
    await chat.do(Keep, chat.state.runs[0].id)
    await chat.do(Configure, Options("c", system="Later.", effort="high"))
    await chat.until_state(lambda state: state.options.system)
    await chat.do(SwitchBranch, chat.state.messages[1].id, 1)
    await chat.ask()
    assert chat.state.options == Options("custom/a", system="Later.")
    assert "reasoning_effort" not in server.exchanges[-1].body


async def test_comparing_after_an_answer_keeps_it_as_the_first_column(chat, says, server):
    await chat.ask("why?")
    await chat.do(Compare, ("a", "b"), again=True)
    await chat.finish()
    assert columns(chat) == [["m says"], ["a says"], ["b says"]] and len(server.exchanges) == 3
    assert ([run.label for run in chat.state.runs], last_sent_to(server, "a")) == (["m", "a", "b"], ["why?"])


async def test_answers_that_were_given_one_after_another_can_be_shown_side_by_side(chat, says):
    await chat.ask()
    with pytest.raises(UsageError, match="only one answer"):
        await chat.do(ShowComparison)
    await chat.do(Configure, Options("other"))
    await chat.do(Regenerate)
    await chat.finish()
    await chat.do(ShowComparison)
    await chat.ask("both")
    assert columns(chat) == [["m says", "both", "m says"], ["other says", "both", "other says"]]


async def test_editing_and_regenerating_while_comparing(pair, says, start_chat):
    await pair.ask("first")
    says["b"] = [Say("b again")]
    await pair.do(Regenerate, pair.state.runs[1].messages[0].id)
    await pair.finish()
    assert columns(pair) == columns(await start_chat(opening=Open())) == [["a says"], ["b again"]]
    await pair.do(Edit, pair.state.messages[0].id, "edited")
    await pair.finish()
    assert (texts(pair), columns(pair)) == (["edited"], [["a says"], ["b says"]])
    assert pair.state.messages[0].branch == Branch(2, 2)


async def test_a_prompt_that_all_refuse_does_not_sink_the_next(pair, says, server):
    says |= {model: [refusal(400, "context length")] for model in "ab"}
    await pair.ask("far too long")
    assert (await pair.ask("short")).reason == "stop" and last_sent_to(server, "a") == ["short"]


async def test_only_reading_is_offered_and_one_approval_serves_all(pair, says, server, folder):
    (folder / "f").write_text("the contents")
    read = ("read_file", {"path": "f"})
    says |= {
        "a": [Say("", calls=[read]), Say("", calls=[("write_file", {"path": "f", "content": ""})])],
        "b": [Say("", calls=[read])],
    }
    await pair.do(Send, "go")
    await pair.until(events.ApprovalRequested)
    await pair.do(Approve, pair.state.approvals[0].id, "once")
    await pair.finish()
    assert len(pair.all(events.ApprovalRequested)) == 1 and (folder / "f").read_text() == "the contents"
    assert sorted(one.outcome for one in pair.all(events.ToolCallResult)) == ["error", "ok", "ok"]
    offered = {tool["function"]["name"] for one in server.exchanges for tool in one.body["tools"]}
    assert "read_file" in offered and not offered & {"write_file", "edit_file", "run_command"}


async def test_a_shared_answer_covers_no_other_call_and_no_repeat(pair, says, folder):
    calls = [Say("", calls=[("read_file", {"path": name})]) for name in "ffg"]
    says |= {"a": calls[:2], "b": calls[2:]}
    await pair.do(Send, "go")
    for _ in calls:
        await pair.answer("deny")
    await pair.finish()


async def test_the_question_passes_on_when_the_run_that_asked_is_stopped(pair, says):
    says |= {model: [Say("", calls=[("list_files", {})])] for model in "ab"}
    await pair.do(Send, "go")
    await pair.until(events.ApprovalRequested)
    await pair.do(Cancel, run=pair.seen[-1].run)
    await pair.answer("once")
    await pair.finish()
    assert sorted(one.outcome for one in pair.all(events.ToolCallResult)) == ["cancelled", "ok"]


async def test_one_run_can_be_held_back_and_inspected_by_itself(pair, says):
    says["a"] = [Say(["w"] * 20)]
    a, b = (run.id for run in pair.state.runs)
    await pair.do(Tune, pace=Pace(paused=True), run=a)
    await pair.do(Send, "go")
    await pair.until(events.RunCompleted)
    await pair.do(Tune, step=True, run=a)
    await pair.until_state(lambda state: state.runs[0].streaming)
    held, free = [await pair.do(Inspect, run) for run in (a, b)]
    assert (held.is_blocked, held.counts["updates"], free.is_blocked) == (True, 1, False)
    assert ['"model":"b"' in await pair.do(LastRequest, run) for run in (a, b)] == [False, True]
    await pair.do(Tune, pace=Pace(), run=a)
    await pair.finish()
    assert columns(pair) == [["w" * 20], ["b says"]]


async def test_a_viewer_that_joins_late_gets_every_open_reply(pair, says, start_chat):
    says |= {model: [stalling(model)] for model in "ab"}
    await pair.do(Send, "go")
    await pair.until_state(lambda _: columns(pair) == [["a"], ["b"]])
    late = await start_chat(opening=Open(), runtime=pair.runtime)
    assert events.Envelope.from_json(jsontext.dump(late.seen[0])) == late.seen[0] and late.state == pair.state


async def test_a_stop_that_comes_with_the_prompt_reaches_every_run(pair, server):
    await asyncio.gather(pair.do(Send, "go"), pair.do(Cancel))
    assert ((await pair.finish()).reason, server.exchanges) == ("cancelled", [])


@pytest.mark.parametrize("models", [("a",), tuple("abcde"), ("a", " ")])
async def test_a_comparison_takes_two_to_four_models(chat, models):
    with pytest.raises(UsageError, match="2 to 4"):
        await chat.do(Compare, models)


async def test_a_profile_can_be_a_column(start_chat, configure, says, server):
    configure('[profiles.terse]\nsystem = "Be terse."')
    chat = await start_chat()
    await chat.do(Compare, ("terse", "a@terse", "a@2024"))
    await chat.ask()
    sent = sorted((one.body["model"], one.mentions("Be terse.")) for one in server.exchanges)
    assert sent == [("a", True), ("a@2024", False), ("m", True)]


async def test_a_recording_plays_its_comparisons_again(start_chat, says, tmp_path, folder):
    recording = tmp_path / "race.json"
    chat = await start_chat(record=recording, allow=("list_files",))
    says["a"] = [Say(["slow"] * 3, calls=[("list_files", {})], interval=0.02)]
    await chat.do(Compare, ("a", "b"))
    await chat.ask("first")
    await chat.ask("second")
    await chat.do(Keep, chat.state.runs[1].id)
    await chat.ask("third")
    await chat.do(Compare, ("c",), again=True)
    await chat.finish()

    replay = await start_chat(base_url=None, options=Options(), replies=str(recording), speed=100)
    await replay.do(Play)
    for _ in range(4):
        assert (await replay.finish()).reason == "stop"
    assert (texts(replay), columns(replay)) == (texts(chat), [["b says"], ["c says"]])
    assert [one.label for one in replay.all(events.RunStarted)] == [*"abab", "c"]
    assert [one.text for one in replay.all(events.MessageCompleted)].count("slowslowslow") == 1


@pytest.mark.parametrize(
    ("names", "labels"),
    [
        (("m", "a"), ["m:latest", "a"]),
        (("a", "b", "c", "m:latest"), ["m:latest", "a", "b", "c"]),
        (("m",), ["m:latest", "m"]),
        (("m", "m", "a"), ["m:latest", "m", "a"]),
        (("m@high", "a"), ["m:latest", "m@high", "a"]),
    ],
)
async def test_naming_the_model_that_answered_among_others_does_not_ask_it_again(
    start_chat, server, names, labels
):
    chat = await start_chat(options=Options("m:latest"))
    await chat.ask()
    with pytest.raises(UsageError, match="counts as one"):
        await chat.do(Compare, tuple("abcd"), again=True)
    await chat.do(Compare, names, again=True)
    await chat.finish()
    assert ([run.label for run in chat.state.runs], len(server.exchanges)) == (labels, len(labels))
