"""What the model is told about where it is, as the server receives it."""

import datetime
import json

import pytest
from msgspec.structs import replace

from tests.support.dialects import Say
from tether_tui.agent.briefer import Briefer
from tether_tui.agent.briefing import briefed
from tether_tui.config.paths import Paths
from tether_tui.core import events, protocol
from tether_tui.core.errors import UsageError
from tether_tui.core.messages import Message
from tether_tui.core.request import Options


def sent(server):
    return [(message["role"], message["content"]) for message in server.exchanges[-1].body["messages"]]


async def test_the_preamble_comes_before_the_users_own_system_prompt(start_chat, server, folder):
    chat = await start_chat(options=Options("m", system="Be brief."))
    shown = (await chat.do(protocol.GetBriefing)).preamble
    await chat.ask()
    assert sent(server) == [("system", f"{shown}\n\nBe brief."), ("user", "hi")]
    assert all(
        words in shown for words in ("Today is", "Markdown in a terminal", str(folder), "Commands run in")
    )


@pytest.mark.parametrize("flags", [{"is_attended": False}, {"options": Options("m", preamble=False)}])
async def test_a_script_without_tools_or_a_switch_adds_nothing(start_chat, server, flags):
    await (await start_chat(**flags)).ask()
    assert sent(server) == [("user", "hi")]


async def test_a_new_day_is_told_in_the_next_message_and_outlasts_a_summary(home):
    today, path, options = datetime.date(2030, 1, 1), [], Options()
    briefer = Briefer(Paths.under(home), is_attended=True, today=lambda: today)
    for number, day in enumerate([1, 1, 2, 2]):
        today = today.replace(day=day)
        briefing = await briefer.next(path, options, str(home), has_tools=False)
        path.append(Message(str(number), "user", "hi", briefing=briefing))
    path.append(Message("4", "summary", "hi", covers="2"))
    system, messages = briefed(path, options)
    assert (
        system
        == briefed(path[:1], options)[0]
        == "Today is Tuesday, 2030-01-01. Your answer is drawn as Markdown in a terminal."
    )
    noted = "<context>\nToday is Wednesday, 2030-01-02.\n</context>\n\nhi"
    assert [message.text for message in messages] == ["hi", "hi", noted, "hi", noted]
    assert briefed(path, replace(options, preamble=False))[0] is None


async def test_instructions_are_sent_once_the_folder_is_trusted_and_the_answer_is_remembered(
    start_chat, server, folder
):
    (folder / "AGENTS.md").write_text("Use tabs.", encoding="utf-16")
    (folder / "CLAUDE.md").write_text("Use spaces.")
    chat = await start_chat()
    assert (await chat.do(protocol.GetBriefing)).is_trusted is None
    await chat.ask()
    before = sent(server)
    assert not server.exchanges[-1].mentions("Use tabs.")
    await chat.do(protocol.TrustFolder, True)
    await chat.ask("again")
    assert sent(server)[:2] == before and "Use tabs." in sent(server)[-1][1]
    await chat.ask("and again")
    assert json.dumps(sent(server)).count("Use tabs.") == 1

    await (await start_chat()).ask()
    assert "Use tabs." in sent(server)[0][1] and not server.exchanges[-1].mentions("Use spaces.")
    await (await start_chat(is_attended=False)).ask()
    assert sent(server) == [("user", "hi")]


async def test_a_folder_inside_a_repository_gets_its_instructions_unless_declined(start_chat, server, folder):
    for name in (".git", "inner"):
        (folder / name).mkdir()
    (folder / "CLAUDE.md").write_text("Use spaces.")
    for is_trusted in (True, False):
        chat = await start_chat(folder=folder / "inner")
        await chat.do(protocol.TrustFolder, is_trusted)
        await chat.ask()
        assert server.exchanges[-1].mentions("Use spaces.") is is_trusted
        assert (await chat.do(protocol.GetBriefing)).is_trusted is is_trusted


@pytest.mark.parametrize("target", ["../private.txt", ".env"])
async def test_instructions_cannot_be_a_link_to_a_private_file(chat, folder, target):
    (folder / target).write_text("SECRET")
    (folder / "AGENTS.md").symlink_to(target)
    with pytest.raises(UsageError, match=r"no AGENTS\.md"):
        await chat.do(protocol.TrustFolder, True)


@pytest.fixture
async def resume_elsewhere(start_chat, server, tmp_path):
    first = await start_chat()
    await first.ask()
    (other := tmp_path / "other").mkdir()

    async def resume(**flags):
        writes = [("write_file", {"path": name, "content": "x"}) for name in ("a", "b")]
        server.plan(Say((), calls=writes), Say())
        return other, await start_chat(
            opening=protocol.Open(first.id), folder=other, allow=("write_file",), **flags
        )

    return resume


async def test_tools_run_in_another_folder_only_after_one_yes(resume_elsewhere, server, folder):
    other, chat = await resume_elsewhere()
    assert chat.state.folder == str(folder)
    await chat.do(protocol.Send, "write")
    question = await chat.until(events.ApprovalRequested)
    assert str(folder) in question.preview and str(other) in question.title and not any(other.iterdir())
    await chat.do(protocol.Approve, question.id, "once")
    await chat.finish()
    assert sorted(path.name for path in other.iterdir()) == ["a", "b"] and chat.state.folder == str(other)
    await chat.ask()
    assert f"Your tools work in the folder {other}." in sent(server)[-1][1]


async def test_a_script_never_moves_a_conversation_to_another_folder(resume_elsewhere, folder):
    other, chat = await resume_elsewhere(is_attended=False)
    await chat.ask()
    assert [f"belongs to {folder}" in result.content for result in chat.all(events.ToolCallResult)] == [
        True,
        True,
    ]
    assert not any(other.iterdir()) and not any(folder.iterdir())
