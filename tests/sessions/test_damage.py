import json
import os
import random
import resource
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.stored import append, branch, exchange, import_into, with_database
from tests.support.terminal import TETHER, environment
from tether_tui.core.messages import Attachment
from tether_tui.sessions import catalogue, exporting, opening, search

PAGE = 4096
FILE = Attachment("notes.txt", "text/plain", 5, b"notes")


@pytest.fixture
def path(home):
    for conversation in "abc":
        entries = [
            entry for n in range(6) for entry in exchange(n, f"answer {conversation}{n} " * 40, (FILE,))
        ]
        append(home, conversation, *entries)
    return home / "tether.db"


def spoil(path, *statements):
    with closing(sqlite3.connect(path)) as db, db:
        for statement in statements:
            db.execute(statement)


def salvaged(home, into):
    """Exports everything and imports it again. Returns how many messages came through, and the notes."""

    def export(db):
        search.search(db, "answer", 100)
        listings = catalogue.listings(db, is_thorough=True)
        assert "".join(exporting.pieces(db, listings, "markdown"))
        return "".join(exporting.pieces(db, listings, "json"))

    async def work(database):
        return await database.read(export), database.take_damage()

    text, notes = with_database(home, work)
    into.mkdir()
    (into / "saved.json").write_text(text)
    summary = import_into(into, into / "saved.json")
    assert summary.findings.problems == []
    return summary.messages, notes


def test_a_damaged_message_keeps_its_text_and_is_named(tether, path, home):
    spoil(path, "UPDATE events SET data = substr(data, 1, 40) WHERE conversation = 'c' AND message = 'a1'")
    assert [message.text[:9] for message in branch(home)[1][1::2]] == [f"answer c{n}" for n in range(6)]
    done = tether("export")
    assert (done.returncode, "answer c1" in done.stdout) == (0, True)
    assert "Only the text could be read of message a1 in conversation c." in done.stderr
    assert all(json.loads(line) for line in tether("log").stdout.splitlines())


def test_a_message_that_is_lost_altogether_does_not_take_the_earlier_ones_with_it(path, home):
    spoil(path, "DELETE FROM events WHERE message = 'a1'", "DELETE FROM messages WHERE id = 'a1'")
    assert [message.id for message in branch(home)[1][:5]] == ["u0", "a0", "u1", "u2", "a2"]


def test_a_lost_file_becomes_a_note_that_any_model_can_read(path, home):
    spoil(path, "DELETE FROM files")
    (attachment,) = branch(home)[1][0].attachments
    assert attachment.is_text and b"lost" in attachment.data


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE conversations SET options = '{\"model' WHERE id = 'b'",
        "UPDATE conversations SET updated = 'noon' WHERE id = 'b'",
        "UPDATE conversations SET id = 'b?' WHERE id = 'b'",
        "DELETE FROM conversations WHERE id = 'b'",
        "UPDATE events SET type = 'user/massage' WHERE seq = 1",
        "UPDATE events SET time = x'00' WHERE seq = 1",
        "UPDATE events SET data = json_set(data, '$.native', '{') WHERE message = 'a1'",
        "UPDATE events SET data = json_set(data, '$.parent', 'a5') WHERE message = 'a1'",
        "UPDATE packed_chunks SET data = x'00'",
    ],
)
def test_no_damaged_row_costs_a_message_or_goes_unnamed(path, home, tmp_path, statement):
    spoil(path, statement)
    messages, notes = salvaged(home, tmp_path / "new")
    assert messages == 36 and notes


@pytest.mark.parametrize("harm", ["zeroed", "garbled"])
@pytest.mark.parametrize("schema", ["today's", "released"])
def test_whichever_page_is_damaged_the_export_imports(path, tmp_path, harm, schema):
    total = 36
    if schema == "released":
        path, total = Path(shutil.copy(Path(__file__).with_name("version-2.db"), tmp_path)), 4
    data, chance = path.read_bytes(), random.Random(1)
    for start in range(PAGE, len(data), PAGE):
        page = bytearray(PAGE if harm == "zeroed" else data[start : start + PAGE])
        for _ in range(20 * (harm == "garbled")):
            page[chance.randrange(PAGE)] = chance.randrange(256)
        if b"CREATE " not in data[start : start + PAGE]:  # without the list of tables, nothing can be found
            (home := tmp_path / str(start)).mkdir()
            (home / "tether.db").write_bytes(data[:start] + page + data[start + PAGE :])
            messages, notes = salvaged(home, home / "new")
            assert messages == total or (notes and messages >= total - 2), (start, notes)


def test_a_file_that_was_cut_short_gives_what_is_left(path, home, tmp_path):
    os.truncate(path, path.stat().st_size - 2 * PAGE)
    assert salvaged(home, tmp_path / "new")[0] >= 24


@pytest.mark.parametrize("schema", ["today's", "released", "left by a crash"])
def test_list_search_and_export_work_when_nothing_can_be_written(path, home, tmp_path, schema):
    words = "answer c5"
    if schema == "released":
        shutil.copy(Path(__file__).with_name("version-2.db"), path)
        words = "A second answer"
    elif schema == "left by a crash":
        with closing(opening.connect(path)) as db:
            db.execute("UPDATE conversations SET title = 'only in the log'")
            home = shutil.copytree(home, tmp_path / "crashed", ignore=shutil.ignore_patterns("*-shm"))

    def on_a_full_disk(*arguments):
        done = subprocess.run(
            [*TETHER, "--home", home, *arguments],
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0)),
            env=environment(PYTHONDONTWRITEBYTECODE="1"),
            capture_output=True,
            text=True,
        )
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    assert ("only in the log" if schema == "left by a crash" else "  20") in on_a_full_disk("list")
    assert words in on_a_full_disk("search", words) and words in on_a_full_disk("export", "--all")
