import asyncio
import random
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from tests.support.stored import append, branch, exchange, read, size_on_disk, with_database
from tether_tui.core.errors import NotFoundError
from tether_tui.core.messages import Attachment, ToolCall, ToolResult
from tether_tui.sessions import catalogue, deletion, edits, log, opening, search, tree, upkeep
from tether_tui.sessions.database import Database
from tether_tui.sessions.entries import AssistantChunk, AssistantMessage, ToolResultEntry
from tether_tui.sessions.writers import Writers

PROSE = (Path(__file__).parents[2] / "LICENSE").read_text().split()


def picture(seed, size=1_000_000):
    return Attachment(f"{seed}.png", "image/png", size, random.Random(seed).randbytes(size))


def test_a_reply_at_fifty_tokens_a_second_takes_under_eight_times_its_text(home):
    append(home, "c", *exchange(0, "hello"))
    before, text = size_on_disk(home), " ".join(random.Random(1).choices(PROSE, k=3000))

    async def stream(database):
        for start in range(0, len(text), 10):  # two and a half tokens in each commit
            await database.write(
                log.append, "c", [AssistantChunk("a1", "text", text[start : start + 10])], None
            )
        await database.write(log.append, "c", exchange(1, text)[::2], None)

    with_database(home, stream)
    assert size_on_disk(home) - before < 8 * len(text)
    assert len(read(home, log.chunks_of, "c", "a1")) == -(-len(text) // 10)


CHUNKS = st.builds(AssistantChunk, st.sampled_from("ab"), st.sampled_from(["text", "thinking"]), st.text())


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.lists(CHUNKS, max_size=4), max_size=6), st.sampled_from(["", "not what was streamed"]))
def test_packing_never_changes_the_log(commits, extra):
    def reply(name):
        own = {seq: one for seq, one in enumerate(written, 1) if getattr(one, "message_id", "") == name}
        text, thinking = (
            "".join(one.content for one in own.values() if one.channel == kind)
            for kind in ("text", "thinking")
        )
        return AssistantMessage(
            name, "assistant", text + extra, thinking=thinking, source_event_seqs=tuple(own)
        )

    written = [chunk for commit in commits for chunk in commit]
    with closing(opening.connect(None)) as db:
        for commit in commits:
            log.append(db, "c", commit, None)
        for name in "ab":
            before = log.events(db, "c")
            written.append(reply(name))
            log.append(db, "c", [replace(written[-1], source_event_seqs=())], None)
            assert log.events(db, "c")[:-1] == before
        assert [(event.seq, event.entry()) for event in log.events(db, "c")] == list(enumerate(written, 1))
        assert log.latest(db, "c", 4) == log.events(db, "c")[-4:]


def test_a_file_is_stored_once_however_often_it_is_attached(home):
    file = replace(picture(1), text="its words")
    append(home, "c", *exchange(0, "hello"))
    before = size_on_disk(home)
    for conversation in "cd":
        for number in range(conversation == "c", 3):
            append(home, conversation, *exchange(number, "ok", (file,)))
    call = AssistantMessage("x", "assistant", "", "a2", calls=(ToolCall("1", "look"),), source_event_seqs=())
    append(home, "d", call, ToolResultEntry("x", "1", ToolResult("", "ok", attachments=(file,))))
    assert size_on_disk(home) - before < 1.1 * file.size
    _, messages = branch(home, "d")
    assert messages[0].attachments == messages[-1].calls[0].result.attachments == (file,)
    assert read(home, log.events, "d")[0].entry().attachments == (file,)


def test_a_page_for_viewers_reads_no_file(home):
    append(home, "c", *exchange(0, "ok", (picture(1),)))
    statements = []
    with closing(opening.connect(home / "tether.db")) as db:
        db.set_trace_callback(statements.append)
        assert tree.page(db, "c", "a0", 50)[0].attachments[0].size == 1_000_000
    assert not any("file" in statement for statement in statements)


async def delete(database, conversation):
    await database.write(deletion.delete, conversation, database.writers)
    await database.scrub(patience=None)


def test_deleting_frees_the_space_of_all_that_is_not_shared(home):
    append(home, "kept", *exchange(0, "ok", (picture(1),)))
    before = size_on_disk(home)
    append(home, "doomed", *exchange(0, "word " * 100_000, (picture(1), picture(2))))
    edit = edits.StoredEdit("turn", "a0", "/a", None, picture(3).data)
    with_database(home, lambda database: database.write(edits.begin, "doomed", edit))
    with_database(home, lambda database: delete(database, "doomed"))
    assert size_on_disk(home) <= before + 10_000
    assert branch(home, "kept")[1][0].attachments == (picture(1),)


def test_an_interrupted_deletion_hides_the_conversation_and_the_next_process_finishes_it(home, monkeypatch):
    append(home, "doomed", *exchange(0, "zqxjv"))
    with_database(home, lambda database: database.write(deletion.delete, "doomed", database.writers))
    assert (read(home, catalogue.listings), read(home, search.search, "zqxjv", 9)) == ([], ())
    with pytest.raises(NotFoundError, match="deleted by another Tether"):
        append(home, "doomed", *exchange(1, "more"))

    async def idle(database):
        while await database.read(upkeep.is_due):
            await asyncio.sleep(0.01)

    monkeypatch.setattr("tether_tui.sessions.database._UPKEEP_DELAY_SECONDS", 0)
    with_database(home, idle)
    assert b"qxj" not in (home / "tether.db").read_bytes()


async def test_another_window_saves_between_the_steps_of_a_deletion(home, monkeypatch):
    monkeypatch.setattr(upkeep, "STEP_SECONDS", 0)
    deleter, window, seen = Database(home / "tether.db"), Database(home / "tether.db"), set()
    entries = [entry for number in range(300) for entry in exchange(number, "an answer")]
    await deleter.write(log.append, "doomed", entries, Writers(None))
    deleting = asyncio.create_task(delete(deleter, "doomed"))
    while not deleting.done():
        seen.add(await window.write(lambda db: db.execute("SELECT count(*) FROM messages").fetchone()[0]))
    await asyncio.gather(deleting, deleter.close(), window.close())
    assert len(seen - {0, 600}) > 3
