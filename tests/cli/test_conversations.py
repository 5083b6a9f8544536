import json
from pathlib import Path

import pytest

from tests.support.scrollback import finished
from tests.support.stored import append, exchange, with_database
from tether_tui.sessions import conversations


@pytest.fixture(autouse=True)
def stored(home, folder):
    def describe(db, name, place):
        conversations.rename(db, name, f"About {name}")
        conversations.move_to_folder(db, name, str(place))

    for name, place in (("one", folder), ("two", folder / "inner"), ("six", Path(f"{folder}shop"))):
        append(home, name, *exchange(0, f"the answer is {name}"))
        with_database(home, lambda database, name=name, place=place: database.write(describe, name, place))


def json_lines(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_the_list_shows_folders_and_can_be_narrowed_to_one(tether, open_terminal, folder):
    lines = tether("list", "--folder", ".").stdout.splitlines()
    assert [line[:3] for line in lines] == ["two", "one"] and lines[1].endswith("About one")
    assert f"About one  ({folder})" in finished(open_terminal("list", ready="", columns=250))


def test_the_list_as_json_with_a_limit(tether, folder):
    newest, second = json_lines(tether("list", "--json", "--limit", "2"))
    assert (newest["id"], second["title"], second["folder"]) == ("six", "About two", str(folder / "inner"))
    assert newest["updated"].endswith("Z")


def test_hits_as_json_with_a_limit(tether):
    done = tether("search", "--json", "--limit", "1", "answer")
    hit = {
        "conversation": "six",
        "title": "About six",
        "message": "a0",
        "role": "assistant",
        "excerpt": "the answer is six",
    }
    assert json_lines(done) == [hit] and "newest 1" in done.stderr
    nothing = tether("search", "--json", "absent")
    assert (nothing.returncode, nothing.stdout) == (1, "")


@pytest.mark.parametrize(
    ("name", "start"), [("x.HTML", "<!doctype html>"), ("x.json", '{"format"'), ("x.txt", "# About six")]
)
def test_the_files_name_chooses_the_format_and_it_is_not_replaced_unasked(tether, folder, name, start):
    tether("export", "-o", name)
    assert "already exists" in tether("export", "one", "-o", name).stderr
    assert (folder / name).read_text().startswith(start) and "is six" in (folder / name).read_text()
    tether("export", "--all", "-o", name, "--force")
    assert "is one" in (folder / name).read_text()


def test_delete_takes_the_start_of_an_id_but_never_an_empty_one(tether):
    assert tether("delete", "--yes", "").returncode == 2
    assert tether("delete", "--yes", "tw").returncode == 0
    assert [one["id"] for one in json_lines(tether("list", "--json"))] == ["six", "one"]
