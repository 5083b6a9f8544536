import asyncio
import os
import resource
import signal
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


# Each writes the id of a process that has left the command's process group, its session, or its parent.
ESCAPES = [
    "timeout 600 sh -c 'echo $$ > child; sleep 600' | tail",
    "setsid sh -c 'trap \"\" TERM; echo $$ > child; sleep 600' & sleep 600",
    "(env -i setsid sh -c 'echo $$ > child; exec sleep 600' >/dev/null 2>&1 &); sleep 600",
    "set -m; sleep 600 & echo $! > child; kill -STOP $!; sleep 600",
]


def child_in(folder):
    return (folder / "child").exists() and (folder / "child").read_text().strip()


@pytest.mark.parametrize("command", ESCAPES)
async def test_stop_ends_a_descendant_wherever_it_has_gone(start_chat, server, folder, command):
    server.plan(Say("", calls=[("run_command", {"command": command})]))
    chat = await start_chat(allow=ALL)
    await chat.do(Send, "go")
    await chat.until(events.ToolCallRunning)
    await eventually(lambda: child_in(folder))
    assert is_running(child_in(folder))
    assert (await chat.stop()).reason == "cancelled"
    await eventually(lambda: not processes_in(folder))


def test_an_escaped_descendant_does_not_outlive_a_killed_tether(server, flags, folder):
    server.plan(Say("", calls=[("run_command", {"command": ESCAPES[2]})]))
    terminal = Terminal([*flags, "--allow", "run_command", "--send", "go"], folder)
    wait_until(lambda: child_in(folder))
    terminal.close()
    wait_until(lambda: not processes_in(folder))


async def test_a_daemon_ends_with_the_command_that_started_it(use, folder):
    result = await use("run_command", command="setsid sleep 600 & echo $! > child; echo started")
    assert (result.content, result.outcome) == ("started\n", "ok")
    await eventually(lambda: not is_running(child_in(folder)))


async def test_a_stopped_command_can_tidy_up(start_chat, server, folder):
    command = "trap ': > tidied; exit' TERM; echo started; while :; do sleep 600 & wait; done"
    server.plan(Say("", calls=[("run_command", {"command": command})]))
    chat = await start_chat(allow=ALL)
    await chat.do(Send, "go")
    await chat.until(events.ToolCallProgress)
    await chat.stop()
    await eventually((folder / "tidied").exists)


@pytest.mark.parametrize(
    ("command", "content"),
    [
        ("yes | head -1", "y\n"),
        ("kill -KILL $$", "[Exit status 137]"),
        ("echo a; kill 0", "a\n[Exit status 143]"),
    ],
)
async def test_signals_work_as_in_a_shell(use, command, content):
    assert (await use("run_command", command=command)).content == content


async def test_a_command_ends_even_if_its_supervisor_is_killed(start_chat, server, folder):
    server.plan(Say("", calls=[("run_command", {"command": "sleep 600 & echo $PPID > child; wait"})]))
    chat = await start_chat(allow=ALL)
    await chat.do(Send, "go")
    await eventually(lambda: child_in(folder) and len(processes_in(folder)) == 4)
    os.kill(int(child_in(folder)), signal.SIGKILL)
    await chat.finish()
    await eventually(lambda: not processes_in(folder))
