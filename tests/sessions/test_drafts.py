from contextlib import closing

import pytest

from tether_tui.sessions import drafts, edits, grants, opening
from tether_tui.sessions.writers import Writers


@pytest.fixture
def db():
    with closing(opening.connect(None)) as connection:
        connection.execute("INSERT INTO conversations (id, created, updated) VALUES ('c', 0, 0)")
        yield connection


@pytest.fixture
def windows(tmp_path):
    writers = [Writers(tmp_path / "locks") for _ in range(3)]
    yield writers
    for one in writers:
        one.close()


def test_a_window_neither_takes_nor_erases_the_draft_of_one_that_is_open(db, windows):
    writing, idle, later = windows
    drafts.save(db, "c", "precious", writing)
    assert (drafts.take(db, "c", idle), drafts.abandoned(db, idle)) == ("", None)
    drafts.save(db, "c", "", idle)
    writing.close()
    assert (drafts.abandoned(db, later), drafts.take(db, "c", later)) == ("c", "precious")
    assert drafts.take(db, "c", idle) == ""


def test_all_that_closed_windows_left_comes_back_with_queues_first(db, windows):
    first, second, later = windows
    drafts.save(db, "c", "one", first)
    drafts.save(db, "c", "two", second)
    drafts.save(db, "c", "queued", second, "queue")
    first.close()
    second.close()
    assert drafts.take(db, "c", later) == drafts.take(db, "c", later) == "queued\n\none\n\ntwo"


def test_a_servers_window_takes_the_drafts_of_its_others_only_when_they_have_gone(db, windows):
    server = windows[0]
    drafts.save(db, "c", "typed", server, "draft 1")
    drafts.save(db, "c", "still queued", server, "queue")
    assert drafts.take(db, "c", server, "draft 2") == ""
    assert drafts.take(db, "c", server, "draft 2", is_alone=True) == "typed"


def test_edits_tell_an_empty_file_from_none_and_are_undone_a_turn_at_a_time(db):
    made, emptied = edits.FileEdit("t1", "m", "/a", None, b"x"), edits.FileEdit("t2", "m", "/a", b"x", b"")
    for edit in (made, emptied):
        edits.record(db, "c", edit)
    assert (edits.of_conversation(db, "c"), edits.of_conversation(db, "c", "t2")) == (
        [made, emptied],
        [emptied],
    )
    edits.mark_undone(db, "c", edits.last_turn(db, "c"), ["/a"])
    assert (edits.last_turn(db, "c"), edits.of_conversation(db, "c")) == ("t1", [made])


def test_a_grant_holds_for_its_own_folder_until_it_is_withdrawn(db):
    for rule in ("read", "edit", "read"):
        grants.add(db, "/shop", rule)
    grants.withdraw(db, "/shop", "read")
    assert (grants.of_folder(db, "/shop"), grants.of_folder(db, "/shop/cellar")) == (("edit",), ())
