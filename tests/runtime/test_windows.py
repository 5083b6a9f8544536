"""Several Tethers on one home, and what each leaves behind when it ends."""

import asyncio
import sqlite3
from contextlib import closing

import pytest

from tests.support.chat import eventually
from tests.support.dialects import Say
from tests.support.terminal import PATIENCE
from tether_tui.core import events
from tether_tui.core.errors import TetherError
from tether_tui.core.messages import Attachment
from tether_tui.core.protocol import Approve, Configure, New, Open, Regenerate, Rename, SaveDraft, Send, Steer
from tether_tui.core.request import Options

STALLING = Say(["partial", ""], frames=1, stalls=True)


@pytest.fixture(autouse=True)
def _quick_timers(monkeypatch):
    monkeypatch.setattr("tether_tui.runtime.local.FOLLOW_SECONDS", 0.01)
    monkeypatch.setattr("tether_tui.sessions.journal.RETRY_SECONDS", 0.01)


@pytest.fixture
def reopen(start_chat):
    """Another window on the latest conversation, with no flags but those given."""
    return lambda conversation=None, **flags: start_chat(
        opening=Open(conversation), **{"options": Options()} | flags
    )


def texts(chat):
    return [message.text for message in chat.state.messages]


async def test_waiting_messages_come_back_in_the_draft_after_quitting(chat, server, launch):
    server.plan(STALLING)
    await chat.do(Send, "one")
    await chat.until(events.TextDelta)
    pasted, named = Attachment("a.png", "image/png", 1, b"a"), Attachment("b", "text/plain", 0, mention="b")
    await chat.do(Send, "queued", attachments=(pasted, named))
    await chat.do(Steer, "steering")
    await chat.do(SaveDraft, "typed")
    await chat.runtime.call(New())
    await chat.quit()
    opened = await (await launch()).call(Open())
    assert (opened.draft, opened.attachments) == ("steering\n\nqueued\n\ntyped", (pasted,))
    assert len(server.exchanges) == 1


async def test_a_queued_message_that_was_sent_does_not_come_back(chat, launch):
    for text in ("one", "two"):
        await chat.do(Send, text, attachments=(Attachment("a", "text/plain", 1, b"a"),))
    for _ in range(2):
        await chat.finish()
    await chat.quit()
    opened = await (await launch()).call(Open())
    assert (opened.draft, opened.attachments) == ("", ())


async def test_neither_of_two_windows_loses_its_draft(chat, reopen, launch):
    await chat.ask()
    second, idle = await reopen(), await reopen()
    await chat.do(SaveDraft, "first's")
    await second.do(SaveDraft, "second's")
    await idle.do(SaveDraft, "")
    for window in (chat, second, idle):
        await window.quit()
    assert (await (await launch()).call(Open())).draft == "first's\n\nsecond's"


@pytest.mark.parametrize("is_attended", [True, False])
async def test_a_send_from_a_second_window_undoes_nothing(chat, reopen, server, is_attended):
    await chat.ask()
    second = await reopen(options=Options("m", system="From a flag."), is_attended=is_attended)
    await chat.do(Rename, "My title")
    await chat.do(Configure, Options("m", system="Mine."))
    await second.ask()
    stored = (await reopen()).state
    assert (stored.title, stored.options.system) == ("My title", "Mine.")
    assert server.exchanges[-1].mentions("Mine.")


async def test_two_windows_can_each_change_another_option(chat, reopen):
    await chat.ask()
    second = await reopen(is_attended=False)
    await chat.do(Configure, Options("m", system="Mine."))
    await second.do(Configure, Options("m", temperature=0.5))
    assert (await reopen()).state.options == Options("custom/m", system="Mine.", temperature=0.5)


async def test_flags_are_stored_only_by_a_message_in_the_conversation_that_they_were_given_for(
    start_chat, reopen
):
    own, flags = Options("custom/old", system="Old."), Options("custom/new", system="New.")
    await (old := await start_chat(options=own)).ask()
    await (await reopen(options=flags)).do(Rename, "Renamed")
    visitor = await start_chat(opening=Open(old.id), runtime=(await start_chat(options=flags)).runtime)
    await visitor.ask()
    assert (await reopen(old.id)).state.options == own
    await (await reopen(old.id, options=flags)).ask()
    assert (await reopen(old.id)).state.options == flags


async def test_an_option_that_was_cleared_stays_cleared(start_chat, reopen, configure):
    configure('system = "From the config."\nprofile = "p"\n[profiles.p]\neffort = "high"\nweb_search = true')
    chat = await start_chat()
    await chat.do(Configure, Options("m"))
    await chat.ask()
    assert (await reopen()).state.options == Options("custom/m")
    assert (await reopen(options=Options(system="A flag."))).state.options.system == "A flag."


async def test_an_idle_window_follows_the_head_and_the_title(chat, reopen):
    await chat.ask("one")
    idle = await reopen()
    await chat.ask("two")
    await chat.do(Rename, "Renamed")
    await idle.until_state(lambda state: (len(state.messages), state.title) == (4, "Renamed"))
    assert not idle.state.notices
    await chat.do(Regenerate)
    await chat.finish()
    assert "moved" in (await idle.until(events.Notice)).text
    assert idle.state.messages[-1].id == chat.state.messages[-1].id


async def test_a_window_that_is_behind_catches_up_before_it_sends(chat, reopen, server):
    await chat.ask("one")
    script = await reopen(is_attended=False)
    await chat.ask("two")
    await script.ask("three")
    assert texts(script) == ["one", "ok", "two", "ok", "three", "ok"] and not script.all(events.Notice)


async def test_a_message_stays_on_the_branch_that_its_writer_saw(chat, reopen, server):
    server.plan(Say("seen"), Say("unseen"))
    await chat.ask("one")
    script = await reopen(is_attended=False)
    await chat.do(Regenerate)
    await chat.finish()
    await script.ask("two")
    assert texts(script) == ["one", "seen", "two", "ok"] and "another branch" in script.state.notices[0]


async def test_a_clash_is_announced_in_both_windows_and_each_keeps_its_own_answer(chat, reopen, server):
    await chat.ask("one")
    second = await reopen()
    server.plan(STALLING)
    await chat.do(Send, "first's")
    await chat.until(events.TextDelta)
    await second.ask("second's")
    await chat.stop()
    assert (
        "Another Tether is answering" in second.state.notices[0] and "Another Tether" in chat.state.notices[0]
    )
    await chat.do(Rename, "Seen")
    await second.until_state(lambda state: state.title == "Seen")
    await chat.do(Rename, "Seen again")
    await second.until_state(lambda state: state.title == "Seen again")
    assert (texts(chat)[2:], texts(second)[2:]) == (["first's", "partial"], ["second's", "ok"])


async def test_saving_is_tried_again_without_another_message(chat, server, reopen):
    database, text = chat.runtime.database, "word " * 50_000
    await database.read(lambda db: db.execute("PRAGMA max_page_count = 50").fetchall())
    server.plan(Say(text))
    await chat.ask()
    with pytest.raises(TetherError, match="full"):
        await chat.do(Rename, "Kept")
    await database.read(lambda db: db.execute("PRAGMA max_page_count = 100000").fetchall())
    journal = (await chat.runtime.conversation(chat.id)).journal
    await eventually(lambda: not journal.has_unsaved)
    stored = await reopen()
    assert (stored.state.title, texts(stored)[1]) == ("Kept", text)


async def test_quitting_does_not_wait_for_a_lock_and_hands_over_every_word(chat, server, home):
    chat.runtime.database.busy_seconds = 3600
    server.plan(STALLING)
    await chat.do(Send, "one")
    await chat.until(events.TextDelta)
    with closing(sqlite3.connect(home / "tether.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        await chat.do(Send, "queued")
        with pytest.raises(TetherError, match=r"partial\n\nqueued"):
            await asyncio.wait_for(chat.quit(), PATIENCE)


async def test_a_result_is_shown_while_the_window_that_got_it_is_still_answering(chat, server, reopen):
    server.plan(Say("", calls=[("run_command", {"command": "echo done"})]), STALLING)
    await chat.do(Send, "one")
    question = await chat.until(events.ApprovalRequested)
    other = await reopen()
    assert other.state.messages[1].calls[0].result is None
    await chat.do(Approve, question.id, "once")
    await other.until_state(lambda state: state.messages[1].calls[0].result)
    assert "done" in other.state.messages[1].calls[0].result.content
    assert (await chat.runtime.conversation(chat.id)).is_busy


@pytest.mark.parametrize("command", [Send, Steer])
async def test_a_message_that_must_wait_is_on_the_disk_when_it_is_accepted(
    chat, server, home, monkeypatch, command
):
    server.plan(STALLING)
    monkeypatch.setattr("tether_tui.runtime.unsent._SAVE_SECONDS", PATIENCE)
    await chat.do(Send, "one")
    await chat.until(events.TextDelta)
    await chat.do(command, "two")
    with closing(sqlite3.connect(home / "tether.db")) as db:
        assert db.execute("SELECT text FROM drafts").fetchall() == [("two",)]
