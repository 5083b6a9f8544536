import os
from pathlib import Path

import pytest

from tests.support.dialects import Say
from tether_tui.config.paths import Paths
from tether_tui.core import events
from tether_tui.tools.workspace import Workspace

ALL = ("read_file", "list_files", "search_files", "write_file", "edit_file", "run_command")


async def test_nothing_is_found_past_the_end_of_a_file_and_a_read_only_one_stays(use, folder):
    (folder / "a").write_text("one\n\nthree\n")
    (folder / "a").chmod(0o444)
    assert (await use("read_file", path="a", offset=4)).content == "a has only 3 lines."
    assert (await use("search_files", pattern="^$")).content == "a:2: \n"
    assert (await use("write_file", path="a", content="")).content == "a is read-only."


async def test_reading_gives_the_text_and_states_any_cut(use, folder):
    (folder / "a").write_bytes("\ufeffé\r\nb\x0cc\r\nd".encode())
    (folder / "long").write_text("a line of text\n" * 9000)
    assert (await use("read_file", path="a")).content == "é\nb\x0cc\nd"
    assert (await use("read_file", path="a", offset=2, limit=1)).content.startswith(
        "b\x0cc\n[Cut after line 2 of 3."
    )
    assert "[Cut after 3,333 lines." in (await use("read_file", path="long", limit=9000)).content


@pytest.mark.parametrize("path", ["../outside", "link", "linked/outside", "/etc/hostname", "~/x"])
@pytest.mark.parametrize(
    ("name", "more"), [("read_file", {}), ("write_file", {"content": ""}), ("search_files", {"pattern": "."})]
)
async def test_file_tools_stay_inside_the_working_directory(use, folder, path, name, more):
    (outside := folder.parent / "outside").write_text("private")
    (folder / "link").symlink_to(outside)
    (folder / "linked").symlink_to(folder.parent)
    result = await use(name, path=path, **more)
    assert (result.outcome, outside.read_text()) == ("error", "private")
    assert "outside the working directory" in result.content


async def test_searches_and_lists_skip_secrets_links_and_what_git_ignores(use, folder):
    for name in (
        "src/a.py",
        ".env",
        "src/.ENV.local",
        ".ssh/id",
        ".git/config",
        "build/out",
        "src/x.log",
        "../outside",
    ):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text("one\nneedle\n\nneedle needle")
    (folder / ".gitignore").write_text("build/\r\n*.log\r\n")
    (folder / "link").symlink_to(folder.parent / "outside")
    assert (await use("search_files", pattern="ne+dle")).content == (
        "src/a.py:2: needle\nsrc/a.py:4: needle needle\n"
        "[Not searched (may hold secrets): .env, .ssh/id, src/.ENV.local]\n[Not searched (a link): link]"
    )
    assert (await use("list_files")).content.split() == [".gitignore", "link", "src/", "src/a.py"]


@pytest.mark.parametrize(
    ("name", "arguments", "words"),
    [
        ("read_file", {"file": "a"}, "path: Field required"),
        ("read_file", {"path": "missing"}, "no file missing"),
        ("read_file", {"path": "a\0b"}, "not a usable path"),
        ("edit_file", {"path": "a", "old_text": "x", "new_text": ""}, "occurs 2 times"),
        ("search_files", {"pattern": "("}, "not a valid regular expression"),
        ("run_command", {"command": "echo oh >&2; exit 3"}, "oh\n[Exit status 3]"),
        ("make_tea", {}, "no tool called make_tea"),
    ],
)
async def test_a_failure_goes_back_to_the_model(use, folder, server, name, arguments, words):
    (folder / "a").write_text("xx")
    result = await use(name, **arguments)
    assert result.outcome == "error" and words in result.content
    assert server.exchanges[-1].body["messages"][-1]["content"] == result.content


async def test_calls_that_change_things_run_in_order(start_chat, server):
    commands = [("run_command", {"command": f"sleep 0.{3 - n}; echo {n} >> order"}) for n in range(3)]
    server.plan(Say("", calls=[*commands, ("read_file", {"path": "order"})]))
    await (chat := await start_chat(allow=ALL)).ask()
    assert chat.all(events.ToolCallResult)[-1].content == "0\n1\n2\n"


async def test_a_search_names_every_file_that_it_skipped(use, folder):
    (folder / "big.log").write_bytes(b"needle\n" * 3_000_000)
    (folder / "program").write_bytes(b"\x7fELF\0needle")
    os.mkfifo(folder / "pipe")
    result = await use("search_files", pattern="needle")
    assert result.content.split("\n")[:4] == [
        "No file was searched.",
        "[Not searched (larger than 20 MB): big.log]",
        "[Not searched (unreadable): pipe]",
        "[Not searched (not plain text): program]",
    ]


async def test_a_search_reads_other_encodings_and_shows_the_match_in_a_long_line(use, folder):
    (folder / "a.txt").write_text("one\r\nthe needle\r\n", "utf-16")
    (folder / "b.js").write_text("x" * 5000 + "needle" + "y" * 5000)
    first, second = (await use("search_files", pattern="needle")).content.splitlines()
    assert first == "a.txt:2: the needle" and "xneedley" in second and len(second) < 320


@pytest.mark.parametrize(("path", "glob"), [(".", "*.py"), (".", "src/**/*.py"), ("src", "**/a.py")])
async def test_a_glob_narrows_a_search(use, folder, path, glob):
    (folder / "src").mkdir()
    for name in ("src/a.py", "src/a.txt"):
        (folder / name).write_text("needle")
    assert (
        await use("search_files", pattern="needle", path=path, glob=glob)
    ).content == "src/a.py:1: needle\n"


async def test_a_search_takes_a_glob_with_braces(use, folder):
    for name in ("a.py", "a.js", "a.txt"):
        (folder / name).write_text("x")
    assert (await use("search_files", pattern="x", glob="**/*.{py,js}")).content == "a.js:1: x\na.py:1: x\n"
    assert "more than the limit" in (await use("search_files", pattern="x", glob="{a,b}" * 50)).content


async def test_a_line_that_is_cut_says_how_much_is_missing(use, folder):
    (folder / "a").write_text("x" * 70_000)
    assert "[This line has 20,000 more characters.]" in (await use("read_file", path="a")).content


@pytest.mark.parametrize("own", [".", "users/me"])
async def test_no_grant_covers_the_hidden_files_of_the_home_folder(use, folder, monkeypatch, own):
    monkeypatch.setenv("HOME", str(folder / own))
    for path, outcome in {".bashrc": "denied", ".config/autostart/a": "denied", "code/.flake8": "ok"}.items():
        assert (await use("write_file", path=f"{own}/{path}", content="x")).outcome == outcome
    assert (await use("list_files", path=own)).outcome == "ok"


def test_tethers_own_files_are_protected_when_it_is_started_at_the_root(tmp_path):
    paths = Paths.under(tmp_path)
    assert Workspace(Path("/"), paths).locate(str(paths.keys)).is_sensitive
