"""`busy-2.db` was written by Tether at schema 2, and `busy-2.json` is that Tether's export of it."""

import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.stored import import_into, read, with_database
from tether_tui.sessions import catalogue, deletion, drafts, exporting, search, upkeep

HERE = Path(__file__).parent
EXPORT = (HERE / "busy-2.json").read_text()

# Dies without warning just before its Nth statement, and ends with 0 if it never gets that far.
KILLED = """
import os, pathlib, sys
from itertools import count
from tether_tui.sessions import opening

def doomed(*arguments, connect=opening._connect, statements=count()):
    db = connect(*arguments)
    db.set_trace_callback(lambda _: next(statements) == last and os._exit(9))
    return db

opening._connect, opening._CHORE_SECONDS = doomed, 60
for last, path in enumerate(sys.argv[2:]):
    last *= int(sys.argv[1])
    if (child := os.fork()) == 0:
        opening.connect(pathlib.Path(path)).close()
        os._exit(0)
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
"""


def released(home):
    home.mkdir()
    return Path(shutil.copy(HERE / "busy-2.db", home / "tether.db"))


def exported(home):
    return read(home, lambda db: "".join(exporting.pieces(db, catalogue.listings(db), "json")))


def assert_is_whole(home):
    assert exported(home) == EXPORT
    assert [hit.role for hit in read(home, search.search, "背压", 9)] == ["assistant"]
    assert sorted(read(home, lambda db: db.execute("SELECT text FROM drafts").fetchall())) == [
        ("a queued message",),
        ("an unsent draft",),
    ]


def test_a_released_database_migrates_whole_and_its_attachment_is_then_stored_once(home):
    path = released(home)
    assert_is_whole(home)
    with_database(home, lambda database: database.scrub(patience=None))
    assert_is_whole(home)
    assert path.read_bytes().count(b"the attached words") == 1
    with closing(sqlite3.connect(path)) as db:
        assert db.execute("PRAGMA auto_vacuum").fetchone() == (2,)
        assert db.execute("PRAGMA integrity_check").fetchone() == ("ok",)


def test_a_queue_comes_back_before_the_draft_that_followed_it(home):
    released(home)
    conversation = read(home, catalogue.find, None).id
    left = with_database(home, lambda database: database.write(drafts.take, conversation, database.writers))
    assert left.text == "a queued message\n\nan unsent draft"


def test_a_kill_at_any_point_of_the_migration_loses_nothing(tmp_path):
    paths = [released(tmp_path / str(number)) for number in range(45)]
    done = subprocess.run([sys.executable, "-c", KILLED, "9", *paths], capture_output=True, text=True)
    statuses = done.stdout.split()
    assert statuses.count("9") > 15 and statuses[-1] == "0", done
    for path in paths[: statuses.count("9")]:
        assert_is_whole(path.parent)


def test_all_works_while_the_older_rows_are_still_waiting_their_turn(home, monkeypatch):
    monkeypatch.setattr("tether_tui.sessions.opening._CHORE_SECONDS", 0)
    released(home)
    assert_is_whole(home)
    assert read(home, upkeep.is_due)

    async def delete(database):
        for listing in await database.read(catalogue.listings):
            await database.write(deletion.delete, listing.id, database.writers)
        await database.scrub(patience=None)

    with_database(home, delete)
    assert "背压".encode() not in (home / "tether.db").read_bytes()
    assert import_into(home, HERE / "busy-2.json").messages == 6
    assert len(read(home, search.search, "背压", 9)) == 1


def test_an_export_of_version_1_imports_whole(home):
    import_into(home, HERE / "busy-2.json")
    assert exported(home) == EXPORT


def test_an_export_from_a_newer_tether_is_refused(tether, folder):
    (folder / "future.json").write_text(EXPORT.replace('"version":1', '"version":2'))
    done = tether("import", "future.json")
    assert (done.returncode, "newer Tether" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    "fault",
    [
        ('"head":"', '"head":"x'),
        ('more.","parent":"', 'more.","parent":"x'),
        ('"turn/end"', '"turn/x"'),
        ('"id":"', '"id":"../'),
    ],
)
def test_an_export_that_does_not_hold_together_adds_nothing(home, folder, fault):
    (path := folder / "bad.json").write_text(EXPORT.replace(*fault, 1))
    assert len(import_into(home, path).findings.problems) == 1 and read(home, catalogue.listings) == []
