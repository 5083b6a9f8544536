import asyncio
import io
import json
import random
import shutil
import zipfile
from collections import Counter
from pathlib import Path

import pytest

from tests.support.stored import branch, import_into, read
from tether_tui.sessions import catalogue, exporting, grants, search
from tether_tui.sessions.database import Database
from tether_tui.sessions.importers import records, storing
from tether_tui.sessions.importers.assembly import assemble
from tether_tui.sessions.importers.chat import ForeignChat, ForeignNode, seconds
from tether_tui.sessions.importers.records import Records, Unreadable

SAMPLES = Path(__file__).with_name("samples")
CONVERSATION = json.loads((SAMPLES / "chatgpt.json").read_text())[0]


def records_in(data):
    return list(Records(io.BytesIO(data), data[:4]))


def test_a_folder_imports_all_that_it_holds_once_and_names_what_it_does_not_know(tether, folder):
    shutil.copytree(SAMPLES, folder / "deep" / "down")
    (folder / "settings.json").write_text('{"theme": "dark"}')
    first, second = tether("import", folder), tether("import", folder)
    assert (first.returncode, first.stderr) == (0, "")
    assert first.stdout.startswith("Imported 33 messages in 8 conversations.")
    assert f"Skipped 1 file in no format that Tether knows:\n  {folder}/settings.json" in first.stdout
    assert second.stdout.startswith("Nothing was new in 8 conversations.\nSkipped")


def test_an_export_of_nothing_says_so(tether, folder):
    (folder / "conversations.json").write_text("[]")
    assert tether("import", "conversations.json").stdout == "There was nothing to import.\n"


@pytest.mark.parametrize("data", [b'{"theme": "dark"}', b"[1, 2]", b"Dear diary", b"", b"\x89PNG\r\n"])
def test_an_unknown_file_is_named_with_the_list_of_formats(tether, folder, data):
    (folder / "mystery").write_bytes(data)
    done = tether("import", "mystery")
    assert (done.returncode, done.stdout) == (2, "")
    assert "Nothing in mystery" in done.stderr and "Claude Code, codex and pi" in done.stderr


@pytest.mark.parametrize("name", ["claude-code.jsonl", "codex.jsonl", "pi.jsonl"])
def test_a_session_imported_after_each_line_ends_up_as_one_imported_whole(tmp_path, name):
    lines = (SAMPLES / name).read_text().splitlines(keepends=True)
    for count in range(1, len(lines) + 1):
        (tmp_path / name).write_text("".join(lines[:count]))
        import_into(tmp_path / "growing", tmp_path / name)
    import_into(tmp_path / "whole", tmp_path / name)
    growing, whole = (
        [(one.id, one.text, one.thinking, one.calls) for one in branch(tmp_path / home)[1]]
        for home in ("growing", "whole")
    )
    assert growing == whole


def test_one_bad_conversation_is_named_and_the_rest_are_imported(tether, folder):
    (folder / "mixed.json").write_text(json.dumps([{"mapping": 7}, None, CONVERSATION]))
    done = tether("import", "mixed.json")
    assert (done.returncode, "conversation 1: " in done.stderr, "Imported 8" in done.stdout) == (
        2,
        True,
        True,
    )


def test_a_line_that_was_cut_short_costs_only_itself(home, folder):
    lines = (SAMPLES / "codex.jsonl").read_text().splitlines()
    lines[5] = lines[5][:60]
    (path := folder / "session.jsonl").write_text("\n".join(lines))
    (problem,) = import_into(home, path).findings.problems
    assert problem.startswith(f"{path}, line 6: not JSON.") and branch(home)[1][-1].text == "Renamed."


@pytest.mark.parametrize("name", ["claude-code.jsonl", "pi.jsonl"])
def test_a_line_in_a_new_shape_leaves_a_placeholder(home, folder, name):
    lines = [json.loads(line) for line in (SAMPLES / name).read_text().splitlines()]
    lines[1]["message"] = ["new"]
    (folder / name).write_text("\n".join(map(json.dumps, lines)))
    assert import_into(home, folder / name).left_out["unknown part"] == 1
    first, *_, last = branch(home)[1]
    assert (first.text.startswith("[Not imported"), last.role) == (True, "summary")


def test_a_role_is_never_guessed(home, folder):
    (path := folder / "chat.json").write_text(
        '[{"role": " User", "content": "hi"}, {"role": "Ann", "content": "?"}]'
    )
    assert "The role 'ann' is none of" in import_into(home, path).findings.problems[0]


def test_a_download_that_was_cut_short_gives_its_whole_conversations(home, folder):
    (path := folder / "conversations.json").write_text(json.dumps([CONVERSATION, CONVERSATION])[:-200])
    summary = import_into(home, path)
    assert (len(summary.changed), len(summary.findings.problems)) == (1, 1)


def test_an_archive_that_claims_too_much_is_refused_without_unpacking(tether, folder):
    with zipfile.ZipFile(folder / "bomb.zip", "w") as bundle:
        bundle.writestr("conversations.json", "[]")
        bundle.filelist[0].file_size = 3 * 10**9
    assert "more than the limit of 2 GB" in tether("import", "bomb.zip").stderr


def test_a_pipe_is_read_too(tether):
    assert "Imported 8 messages" in tether("import", "/dev/stdin", stdin=json.dumps(CONVERSATION)).stdout


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "value", [[CONVERSATION], CONVERSATION, {"user": "me", "conversations": [CONVERSATION]}]
)
def test_an_export_is_the_same_however_it_is_wrapped_and_saved(value, encoding):
    text = json.dumps(value, indent=2, ensure_ascii=False).replace("\n", "\r\n")
    assert records_in(text.encode(encoding)) == [CONVERSATION]


def test_half_of_an_emoji_does_not_spoil_a_message():
    assert records_in(rb'["cut \ud83d", "\ude00 cut", "whole \ud83d\ude00"]') == [
        "cut ?",
        "? cut",
        "whole 😀",
    ]


def test_nesting_without_end_is_refused():
    assert records_in(b"[" * 100_000) == [Unreadable(1, "Nested too deeply")]


@pytest.mark.parametrize("as_lines", [False, True])
def test_where_the_reads_fall_never_changes_the_records(monkeypatch, as_lines):
    values = [{"a": [None, True, False, -1.5e-7, 'say "}, {" \\ é 😀\n' * n], "b": {}} for n in range(9)]
    text = "\n".join(map(json.dumps, values)) if as_lines else json.dumps(values, indent=1)
    monkeypatch.setattr(records, "_HEAD_CHARACTERS", 0)
    for size in range(1, 200):
        monkeypatch.setattr(records, "_READ_CHARACTERS", size)
        assert records_in(text.encode()) == values


def test_only_a_little_of_a_large_file_is_held_at_once():
    stream = io.BytesIO(json.dumps([{"text": "x" * 1000}] * 30_000).encode())
    reading = iter(Records(stream, b"[{"))
    next(reading)
    assert stream.tell() < 10_000_000


@pytest.mark.parametrize("seed", range(20))
def test_no_record_is_lost_from_a_tree_in_any_order_even_with_circles(seed):
    chance = random.Random(seed)
    speakers = ["user", "assistant"]
    nodes = [
        ForeignNode(str(n), str(chance.randrange(-3, 30)), chance.choice(speakers), [f"text {n}"])
        for n in range(30)
    ]
    seen = {None: None}
    for message, _ in assemble(ForeignChat("test", "id", nodes), Counter()).entries:
        assert message.parent in seen and message.id not in seen
        seen[message.id] = message.text
    assert set(seen.values()) == {None, *(f"text {n}" for n in range(30))}


@pytest.mark.parametrize(
    "value", [1700000000, 1700000000000, "1700000000", "2023-11-14T23:13:20+01:00", "2023-11-14 22:13:20"]
)
def test_times_are_read_as_sources_write_them(value):
    assert seconds(value) == 1700000000


async def test_another_window_saves_between_the_batches_of_an_import(home, folder, monkeypatch):
    monkeypatch.setattr(storing, "_BATCH_WEIGHT", 1)
    (path := folder / "many.json").write_text(
        json.dumps([CONVERSATION | {"conversation_id": str(n)} for n in range(40)])
    )
    importer, window, shares, seen = Database(home / "tether.db"), Database(home / "tether.db"), [], set()
    importing = asyncio.create_task(storing.import_paths(importer, [path], shares.append))
    while not importing.done():
        seen.add(await window.write(lambda db: grants.add(db, "/", "read") or len(catalogue.listings(db))))
    await asyncio.gather(importer.close(), window.close())
    assert len(seen - {0, 40}) > 3 and shares == sorted(shares) and shares[-1] == 1


@pytest.mark.parametrize("path", [SAMPLES, SAMPLES.parents[1] / "busy-2.json"])
def test_where_the_batches_are_cut_never_changes_what_is_stored(tmp_path, monkeypatch, path):
    def stored(home):
        lines = list(import_into(home, path).lines())
        return lines, read(home, lambda db: "".join(exporting.pieces(db, catalogue.listings(db), "json")))

    whole = stored(tmp_path / "whole")
    monkeypatch.setattr(storing, "_BATCH_WEIGHT", 1)
    assert stored(tmp_path / "cut") == whole


def test_what_is_imported_can_be_searched_at_once(home):
    import_into(home, SAMPLES)
    assert [hit.title for hit in read(home, search.search, "good coffee", 10)] == ["A café"]
