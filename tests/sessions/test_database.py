import asyncio
import sqlite3
import threading
from contextlib import closing
from itertools import repeat
from pathlib import Path

import pytest

from tests.support.chat import assert_provenance_is_exact, eventually
from tests.support.dialects import Say
from tether_tui.core import events
from tether_tui.core.errors import TetherError
from tether_tui.core.protocol import Open, SaveDraft, Search, Send, SwitchBranch
from tether_tui.sessions import opening
from tether_tui.sessions.database import Database
from tether_tui.sessions.migrations import MIGRATIONS


@pytest.mark.parametrize("version", range(1, len(MIGRATIONS) + 1))
async def test_a_database_of_each_version_opens_whole(version, home, start_chat):
    home.mkdir()
    (home / "tether.db").write_bytes(Path(__file__).with_name(f"version-{version}.db").read_bytes())
    chat = await start_chat(opening=Open())
    prompt, answer = chat.state.messages
    assert (prompt.text, answer.text, answer.branch.count) == ("What is in notes.txt?", "A second answer.", 2)
    await chat.do(SwitchBranch, answer.id, -1)
    await chat.until(events.ConversationReset)
    assert (chat.state.messages[1].thinking, chat.state.messages[1].calls[0].result.content) == (
        "I should look.",
        "背压 notes",
    )
    assert len(await chat.runtime.call(Search("背压"))) == 1
    assert (await chat.ask()).reason == "stop"
    assert_provenance_is_exact(await chat.log())


@pytest.mark.parametrize(
    ("sql", "words"),
    [
        ("PRAGMA user_version = 99", "newer Tether"),
        ("CREATE TABLE theirs (x)", "not Tether's database"),
        (None, "damaged"),
    ],
)
def test_a_database_that_cannot_be_used_is_refused_untouched(tether, flags, home, sql, words):
    home.mkdir()
    if sql:
        with closing(sqlite3.connect(home / "tether.db")) as db:
            db.execute(sql)
    else:
        (home / "tether.db").write_bytes(b"not a database, " * 1000)
    before, done = (home / "tether.db").read_bytes(), tether(*flags, "--send", "hi")
    assert (done.returncode, words in done.stderr, (home / "tether.db").read_bytes()) == (1, True, before)


def test_a_home_that_cannot_be_written_is_named_with_a_way_out(tether, server, folder):
    (folder / "file").touch()
    done = tether("--home", folder / "file" / "home", "--base-url", server.url(), "-m", "m", "--send", "hi")
    assert done.returncode == 1 and "--no-save" in done.stderr


async def test_a_full_disk_leaves_the_reply_on_screen_and_it_is_saved_once_there_is_room(chat, server):
    database, text = chat.runtime.database, "word " * 50_000
    await database.read(lambda db: db.execute("PRAGMA max_page_count = 50").fetchall())
    server.plan(Say([text[:-15], "word ", "word ", "word "], interval=0.15))
    assert "disk is full" in (await chat.ask()).error.message
    assert len(chat.state.notices) <= 1
    assert chat.state.messages[-1].text == text
    await database.read(lambda db: db.execute("PRAGMA max_page_count = 100000").fetchall())
    assert (await chat.ask()).reason == "stop"
    assert [entry["data"]["text"] for entry in await chat.log() if entry["type"] == "assistant/message"] == [
        text,
        "ok",
    ]
    assert_provenance_is_exact(await chat.log())


async def test_a_message_that_cannot_be_saved_is_not_sent(chat, server, home):
    chat.runtime.database.busy_seconds = 0
    with closing(sqlite3.connect(home / "tether.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        with pytest.raises(TetherError, match="Another program is holding it"):
            await chat.do(Send, "first try")
    await chat.ask("second try")
    assert len(server.exchanges) == 1 and "first try" not in str(await chat.log())


async def test_a_lock_is_reported_while_the_reply_arrives_and_waited_out_only_once(chat, server, home):
    database = chat.runtime.database
    database.busy_seconds = 0.2
    server.plan(Say(repeat("word "), interval=0.01))
    await chat.do(Send, "hi")
    with closing(sqlite3.connect(home / "tether.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        assert "locked" in (await chat.until(events.Notice)).text
        database.busy_seconds = 3600
        with pytest.raises(TetherError, match="locked"):
            await database.write(lambda db: None)
    assert (await chat.stop()).reason == "cancelled"
    assert_provenance_is_exact(await chat.log())


async def test_what_cannot_be_saved_by_the_end_is_handed_over(chat, server, stack):
    reply, draft = "word " * 50_000, "draft " * 50_000
    await chat.runtime.database.read(lambda db: db.execute("PRAGMA max_page_count = 50").fetchall())
    server.plan(Say(reply))
    await chat.ask()
    with pytest.raises(TetherError):
        await chat.do(SaveDraft, draft)
    with pytest.raises(TetherError, match="could not be saved") as ending:
        await stack.aclose()
    assert f"{reply}\n\n{draft}".strip() in str(ending.value)


def test_no_save_leaves_nothing_on_disk(tether, flags, home):
    assert tether(*flags, "--no-save", "--send", "hi").stdout == "ok\n"
    assert not home.exists()


def test_the_schema_is_not_changed_without_a_new_version():
    def schema(db):
        return sorted(db.execute("SELECT sql FROM sqlite_master WHERE sql NOT NULL"))

    newest = Path(__file__).with_name(f"version-{len(MIGRATIONS)}.db")
    with closing(sqlite3.connect(f"{newest.as_uri()}?immutable=1", uri=True)) as kept:
        assert schema(opening.connect(None)) == schema(kept)


async def test_quitting_ends_a_wait_for_the_lock_and_cancelling_ends_a_query(home):
    database = Database(home / "tether.db")
    database.busy_seconds = 3600
    endless = "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n"
    has_begun = threading.Event()
    reading = asyncio.create_task(database.read(lambda db: has_begun.set() or db.execute(endless).fetchall()))
    await eventually(has_begun.is_set)
    reading.cancel()
    with closing(sqlite3.connect(home / "tether.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        asyncio.get_running_loop().call_later(0.1, database.stop_waiting)
        with pytest.raises(TetherError, match="locked"):
            await database.write(lambda db: None)
    await database.close()
