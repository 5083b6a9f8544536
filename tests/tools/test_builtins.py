import asyncio
import resource
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support.chat import eventually, is_running
from tests.support.dialects import Say
from tests.support.terminal import Terminal, environment, wait_until
from tether_tui.config.paths import Paths
from tether_tui.core import events
from tether_tui.core.protocol import Send
from tether_tui.tools.builtin import ToolContext
from tether_tui.tools.command import RunCommand
from tether_tui.tools.secrets import Secrets
from tether_tui.tools.workspace import Workspace

ALL = ("read_file", "list_files", "search_files", "write_file", "edit_file", "run_command")
LINGERING = "sleep 600 & echo $! > child; trap '' TERM; echo started; sleep 600"


@pytest.fixture
def use(start_chat, server):
    async def call(name, environ=None, **arguments):
        server.plan(Say("", calls=[(name, arguments)]))
        chat = await start_chat(allow=ALL, is_attended=False, environ=environment(**environ or {}))
        assert (await chat.ask()).reason == "stop", "whatever the tool did, the turn goes on"
        return chat.all(events.ToolCallResult)[0]

    return call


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


async def test_an_edit_keeps_the_files_line_ends_mark_and_mode(use, folder):
    (path := folder / "a").write_bytes(b"\xef\xbb\xbfone\r\ntwo\r\n")
    path.chmod(0o750)
    assert (await use("edit_file", path="a", old_text="one\ntwo", new_text="1\n2")).outcome == "ok"
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (b"\xef\xbb\xbf1\r\n2\r\n", 0o750)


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


async def test_a_command_has_no_terminal_no_input_and_no_keys(use):
    keys = {"OPENAI_API_KEY": "a", "TETHER_TOKEN": "b", "MY_API_KEY": "c", "HARMLESS": "d"}
    result = await use("run_command", keys, command="cat; env; (: </dev/tty) 2>/dev/null || echo no terminal")
    assert [name for name in keys if name in result.content] == ["HARMLESS"]
    assert "no terminal" in result.content


async def test_endless_output_is_capped_in_flat_memory(use):
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    content = (await use("run_command", command="echo first; yes | head -c 400000000; echo last")).content
    assert content.startswith("first") and content.endswith("last\n") and "bytes left out" in content
    assert len(content) < 51_000 and resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before < 100_000


async def test_a_command_has_a_time_limit(use, configure, folder):
    configure("[timeouts]\ntool = 2")
    assert "time limit" in (await use("run_command", command=LINGERING)).content
    await eventually(lambda: not is_running((folder / "child").read_text().strip()))


async def test_stop_ends_the_whole_process_group_and_every_call_gets_a_result(start_chat, server, folder):
    server.plan(
        Say("", calls=[("run_command", {"command": LINGERING}), ("run_command", {"command": "touch ran"})])
    )
    chat = await start_chat(allow=ALL)
    await chat.do(Send, "go")
    assert (await chat.until(events.ToolCallProgress)).output == "started\n"
    assert (await chat.stop()).reason == "cancelled"
    assert [result.outcome for result in chat.all(events.ToolCallResult)] == ["cancelled"] * 2
    await eventually(lambda: not is_running((folder / "child").read_text().strip()))
    assert not (folder / "ran").exists()


def test_a_command_does_not_outlive_a_killed_tether(server, flags, folder):
    server.plan(Say("", calls=[("run_command", {"command": LINGERING})]))
    terminal, child = Terminal([*flags, "--allow", "run_command", "--send", "go"], folder), folder / "child"
    wait_until(lambda: child.exists() and child.read_text())
    terminal.close()
    wait_until(lambda: not is_running(child.read_text().strip()))


async def test_calls_that_change_things_run_in_order(start_chat, server):
    commands = [("run_command", {"command": f"sleep 0.{3 - n}; echo {n} >> order"}) for n in range(3)]
    server.plan(Say("", calls=[*commands, ("read_file", {"path": "order"})]))
    await (chat := await start_chat(allow=ALL)).ask()
    assert chat.all(events.ToolCallResult)[-1].content == "0\n1\n2\n"


@pytest.mark.parametrize("loop_turns", range(8))
async def test_a_stop_while_a_command_is_starting_ends_all_of_it(folder, home, loop_turns):
    around = ToolContext(Workspace(folder, Paths.under(home)), Secrets(environment()))
    running = asyncio.create_task(RunCommand(command="sleep 600 & sleep 600").plan(around).run(print))
    for _ in range(loop_turns + 1):
        await asyncio.sleep(0)
    running.cancel()
    await eventually(running.done)
    await eventually(lambda: not processes_in(folder))


def processes_in(folder):
    return [link for link in Path("/proc").glob("[0-9]*/cwd") if _target(link) == folder]


def _target(link):
    with suppress(OSError):
        return link.readlink()
