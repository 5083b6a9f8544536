import json
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.chat import eventually, is_running
from tests.support.dialects import Say
from tests.support.terminal import wait_until
from tether_tui.core import events
from tether_tui.core.protocol import ListTools, New, Send

SCRIPT = str(Path(__file__).parent.parent / "support" / "mcp_server.py")
STDIO = f"[mcp.t]\ncommand = {json.dumps(sys.executable)}\nargs = [{json.dumps(SCRIPT)}]"


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture(params=["stdio", "http"])
def mcp_server(request, configure):
    if request.param == "stdio":
        yield configure(STDIO)
        return
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with subprocess.Popen([sys.executable, SCRIPT, str(port)], stderr=subprocess.DEVNULL) as process:
        wait_until(lambda: is_listening(port))
        yield configure(f'[mcp.t]\nurl = "http://127.0.0.1:{port}/mcp"')
        process.kill()


async def test_tools_are_listed_named_called_watched_and_cancelled(
    mcp_server, start_chat, server, tmp_path, capfd
):
    chat = await start_chat(allow=("t_meet", "t_slow"))
    await chat.runtime.services.toolbox.settle()
    names = [tool.name for tool in await chat.runtime.call(ListTools())][7:]
    assert len(set(names)) == 5 and names[0] == "t_add_up" and names[1].startswith("t_add_up_")

    server.plan(
        Say(
            "",
            calls=[("t_add_up", {"a": "x"}), ("t_add_up", {"a": 1, "b": 2}), ("t_meet", {}), ("t_meet", {})],
        )
    )
    await chat.do(Send, "go")
    assert '"b": 2' in (await chat.answer("once")).preview
    await chat.finish()  # only if the two read-only calls ran together
    assert [result.outcome for result in chat.all(events.ToolCallResult)] == ["error", "ok", "ok", "ok"]
    assert chat.all(events.StructuredUpdated)[0].value == {"sum": 3}

    server.plan(Say("", calls=[("t_slow", {"marker": str(tmp_path / "cancelled")})]))
    await chat.do(Send, "go")
    assert (await chat.until(events.ToolCallProgress)).output == "1 of 2 half way"
    await chat.stop()
    await eventually((tmp_path / "cancelled").exists)
    assert "noise" not in capfd.readouterr().err


async def test_a_slow_missing_or_crashing_server_blocks_nothing_and_says_why(configure, start_chat, server):
    configure(
        f'{STDIO}\n[mcp.slow]\ncommand = "sleep"\nargs = ["600"]\n[mcp.missing]\ncommand = "no-such-program"'
    )
    chat = await start_chat(allow=("t_crash",))

    async def problems():
        return {tool.name: tool.problem for tool in await chat.runtime.call(ListTools()) if tool.problem}

    assert (await chat.ask()).reason == "stop"
    while "t" in await problems():
        await chat.ask()
    server.plan(Say("", calls=[("t_crash", {})]))
    assert ((await chat.ask()).reason, chat.all(events.ToolCallResult)[0].outcome) == ("stop", "error")
    while "t" not in (found := await problems()):
        await chat.ask()
    assert (
        "noise on stderr" in found["t"]
        and "no-such-program" in found["missing"]
        and found["slow"] == "starting…"
    )

    await chat.runtime.call(New())
    while (await problems()).get("t") == "starting…":
        await chat.ask()
    assert "t" not in await problems()


def test_no_server_outlives_tether(configure, tether, flags, server):
    configure(STDIO)
    name = next(
        word for word in tether("doctor").stdout.replace(",", " ").split() if word.startswith("t_add_up_")
    )
    server.plan(Say("", calls=[(name, {})]))
    assert tether(*flags, "--allow", name, "--send", "go").returncode == 0
    assert not is_running(int(server.exchanges[-1].body["messages"][-1]["content"]))
