import asyncio
import sqlite3
from contextlib import closing

from tests.support.dialects import Say
from tether_tui.sessions.database import Database
from tether_tui.sessions.entries import AssistantChunk
from tether_tui.sessions.journal import Journal
from tether_tui.tools.functions import tool_from


class Disk(Database):
    """Notes when each write is made, by the event loop's clock, and what text it has."""

    def __init__(self):
        super().__init__(None)
        self.writes = []

    async def write(self, change, entries, changes):
        chunks = [(one.message_id, one.content) for one in entries if isinstance(one, AssistantChunk)]
        self.writes.append((asyncio.get_running_loop().time(), chunks))


class VirtualTime(asyncio.SelectorEventLoop):
    """Instead of waiting for its next timer, it moves its clock there."""

    def __init__(self):
        super().__init__()
        self._now = 0.0
        self._selector.select = self._skip

    def time(self):
        return self._now

    def _skip(self, timeout):
        self._now += timeout
        return []


def writes_while_streaming(*messages):
    """Each message gets a delta every 7 ms, which says when it arrived."""

    async def stream():
        journal = Journal(disk := Disk(), "c", print)
        for _ in range(100):
            for message in messages:
                journal.add_text(message, "text", f"{asyncio.get_running_loop().time()} ")
            await asyncio.sleep(0.007)
        await asyncio.sleep(60)
        return disk.writes

    with asyncio.Runner(loop_factory=VirtualTime) as runner:
        return runner.run(stream())


def test_no_word_waits_longer_than_50_ms_to_be_committed():
    writes = writes_while_streaming("m")
    waits = [at - float(word) for at, chunks in writes for _, text in chunks for word in text.split()]
    assert len(waits) == 100 and max(waits) <= 0.0501


def test_four_replies_take_no_more_transactions_than_one():
    one, four = writes_while_streaming("a"), writes_while_streaming(*"abcd")
    assert len(four) == len(one) <= 15
    assert all([message for message, _ in chunks] == list("abcd") for _, chunks in four)


async def test_a_calls_result_is_committed_before_the_next_call_starts(start_chat, server, home, monkeypatch):
    monkeypatch.setattr("tether_tui.sessions.journal.COMMIT_SECONDS", 3600)
    counts = []

    def look() -> None:
        with closing(sqlite3.connect(home / "tether.db")) as db:
            counts.extend(db.execute("SELECT count(*) FROM events WHERE type = 'tool/result'").fetchone())

    server.plan(Say("", calls=[("look", {})] * 3))
    await (await start_chat(tools=(tool_from(look),))).ask()
    assert counts == [0, 1, 2]
