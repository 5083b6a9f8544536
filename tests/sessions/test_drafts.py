from contextlib import closing

import pytest

from tether_tui.core.conversation import Prompt
from tether_tui.core.messages import Attachment
from tether_tui.sessions import deletion, drafts, edits, grants, opening
from tether_tui.sessions.writers import Writers

IMAGE = Attachment("pasted image 1", "image/png", 3, b"\x89\0\xff", detail="8×6")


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
    drafts.save(db, "c", Prompt("precious"), writing)
    assert (drafts.take(db, "c", idle).text, drafts.abandoned(db, idle)) == ("", None)
    drafts.save(db, "c", Prompt(""), idle)
    writing.close()
    assert (drafts.abandoned(db, later), drafts.take(db, "c", later).text) == ("c", "precious")
    assert drafts.take(db, "c", idle).text == ""


def test_all_that_closed_windows_left_comes_back_with_queues_first(db, windows):
    first, second, later = windows
    drafts.save(db, "c", Prompt("one"), first)
    drafts.save(db, "c", Prompt("two"), second)
    drafts.save(db, "c", Prompt("queued"), second, "queue")
    first.close()
    second.close()
    assert drafts.take(db, "c", later).text == drafts.take(db, "c", later).text == "queued\n\none\n\ntwo"


def test_a_servers_window_takes_the_drafts_of_its_others_only_when_they_have_gone(db, windows):
    server = windows[0]
    drafts.save(db, "c", Prompt("typed"), server, "draft 1")
    drafts.save(db, "c", Prompt("still queued"), server, "queue")
    assert drafts.take(db, "c", server, "draft 2").text == ""
    assert drafts.take(db, "c", server, "draft 2", is_alone=True).text == "typed"


def stored_files(db):
    return db.execute("SELECT (SELECT count(*) FROM files), count(*) FROM file_names").fetchone()


def test_an_image_alone_is_a_draft_and_is_kept_once_as_it_passes_between_windows(db, windows):
    first, second, _ = windows
    drafts.attach(db, "c", [IMAGE], first, "draft")
    drafts.save(db, "c", Prompt(""), first)
    drafts.attach(db, "c", [], first, "draft 2")
    first.close()
    assert (drafts.abandoned(db, second), drafts.take(db, "c", second)) == ("c", Prompt("", (IMAGE,)))
    assert stored_files(db) == (1, 1)
    drafts.attach(db, "c", [], second, "draft")
    assert stored_files(db) == (0, 0) and not db.execute("SELECT * FROM drafts").fetchall()


def test_a_deleted_conversation_keeps_no_image_even_from_a_window_that_is_still_open(db, windows):
    drafts.attach(db, "c", [IMAGE], windows[0], "draft")
    deletion.delete(db, "c", windows[1])
    while deletion.erase_some(db, "c"):
        pass
    assert stored_files(db) == (0, 0)
    drafts.attach(db, "c", [IMAGE], windows[0], "draft")
    assert stored_files(db) == (0, 0)


def test_a_damaged_image_does_not_cost_a_draft_its_words(db, windows):
    drafts.save(db, "c", Prompt("words"), windows[0])
    drafts.attach(db, "c", [IMAGE], windows[0], "draft")
    db.execute("UPDATE files SET data = substr(data, 1, 9)")
    assert drafts.take(db, "c", windows[0]) == Prompt("words")


def test_damaged_marks_cost_a_draft_only_its_mentions(db, windows):
    drafts.save(db, "c", Prompt("@a", mentions=(("a",),)), windows[0])
    db.execute("UPDATE drafts SET marks = '{'")
    assert drafts.take(db, "c", windows[0]) == Prompt("@a")


def test_only_the_queue_of_an_ended_process_is_reclaimed_and_only_once(db, windows):
    ended, living, server = windows
    for text, writer, slot in [
        ("lost", ended, "queue"),
        ("typed", ended, "draft 1"),
        ("due", living, "queue"),
    ]:
        drafts.save(db, "c", Prompt(text), writer, slot)
    ended.close()
    assert [drafts.reclaim(db, "c", server).text for _ in range(2)] == ["lost", ""]


def test_edits_tell_an_empty_file_from_none_and_are_undone_a_turn_at_a_time(db):
    made, emptied = (
        edits.StoredEdit("t1", "m", "/a", None, b"x"),
        edits.StoredEdit("t2", "m", "/a", b"x", b""),
    )
    for edit in (made, emptied):
        edits.settle(db, "c", edits.begin(db, "c", edit), was_made=True)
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
