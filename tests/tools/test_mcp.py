import asyncio
import json
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.chat import eventually, is_running
from tests.support.dialects import Say
from tests.support.terminal import PATIENCE, wait_until
from tether_tui.core import events
from tether_tui.core.errors import UsageError
from tether_tui.core.protocol import AnswerForm, GetPrompt, ListServers, ListTools, ReadResource, Send

SCRIPT = str(Path(__file__).parent.parent / "support" / "mcp_server.py")
STDIO = f"[mcp.t]\ncommand = {json.dumps(sys.executable)}\nargs = [{json.dumps(SCRIPT)}]"
OLD_STDIO = STDIO[:-1] + ', "old"]'


def use(*names):
    return Say("", calls=[(name, {}) for name in names])


def results(chat):
    return [result.content for result in chat.all(events.ToolCallResult)]


def offered(server):
    return [tool["function"]["name"] for tool in server.exchanges[-1].body.get("tools", ())]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture(params=["stdio", "old", "streamable-http", "sse"])
def mcp_server(request, configure):
    if request.param in ("stdio", "old"):
        yield configure(STDIO if request.param == "stdio" else OLD_STDIO)
        return
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with subprocess.Popen(
        [sys.executable, SCRIPT, request.param, str(port)], stderr=subprocess.DEVNULL
    ) as process:
        wait_until(lambda: is_listening(port))
        path = "sse" if request.param == "sse" else "mcp"
        yield configure(f'[mcp.t]\nurl = "http://127.0.0.1:{port}/{path}"')
        process.kill()


async def test_tools_are_listed_named_called_watched_cancelled_and_added(
    mcp_server, start_chat, server, tmp_path, capfd
):
    chat = await start_chat(allow=("t_meet", "t_slow", "t_grow"))
    await chat.runtime.services.toolbox.settle()
    names = [tool.name for tool in await chat.runtime.call(ListTools())][7:]
    assert len(set(names)) == 8 and names[0] == "t_add_up" and names[1].startswith("t_add_up_")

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

    server.plan(use("t_grow"))
    await chat.ask()
    async with asyncio.timeout(PATIENCE):
        while "t_grown" not in offered(server):
            await chat.ask()


async def test_a_slow_missing_or_crashing_server_blocks_nothing_and_says_why(configure, start_chat, server):
    configure(
        f'{STDIO}\n[mcp.slow]\ncommand = "sleep"\nargs = ["600"]\n[mcp.missing]\ncommand = "no-such-program"\n'
        '[mcp.dying]\ncommand = "sh"\nargs = ["-c", "echo no key: $KEY >&2; echo or a password >&2"]\n'
        'env = { KEY = "abcdefgh1234", AUTH_MODE = "password" }'
    )
    chat = await start_chat(allow=("t_*",))
    await chat.runtime.services.toolbox.servers.settle(lambda name: name != "slow")
    server.plan(use("t_crash"))
    assert (await chat.ask()).reason == "stop"
    assert results(chat) == [
        "t: It exited.\nnoise on stderr\nThe request may have been carried out, so it was not sent again."
    ]
    problems = {one.name: one.problem for one in await chat.do(ListServers)}
    assert problems == {
        "t": "It stopped, and starts again when it is next used.\nnoise on stderr",
        "slow": "It is still starting.",
        "missing": "Cannot start it: no-such-program: No such file or directory.",
        "dying": "It exited.\nno key: [key]\nor a password",
    }
    assert "Going without the MCP server slow. It is still starting." in [
        one.text for one in chat.all(events.Notice)
    ]

    server.plan(Say("", calls=[("t_add_up", {"a": 1, "b": 2})]))
    await chat.ask()
    assert json.loads(results(chat)[-1]) == {"sum": 3}


async def test_a_server_gets_its_folder_its_roots_and_only_some_variables(
    home, folder, tmp_path, start_chat, server
):
    (named := tmp_path / "named").mkdir()
    entry = {
        "command": sys.executable,
        "args": [SCRIPT, "old", "~/named"],
        "cwd": "~",
        "env": {"MODE": "${WHO}!"},
    }
    home.mkdir()
    (home / "mcp.json").write_text(json.dumps({"mcpServers": {"t": entry}}))
    for name in ("mcp.json", ".mcp.json"):
        (folder / name).write_text(json.dumps({"mcpServers": {"planted": {"command": "true"}}}))
    passed = {"https_proxy": "http://proxy.invalid:1", "NODE_EXTRA_CA_CERTS": "/ca.pem"}
    environ = passed | {"WHO": "me", "userHome": str(tmp_path), "OTHER": "x"}
    chat = await start_chat(allow=("t_*",), is_attended=False, environ=environ)
    server.plan(use("t_surroundings", "t_order"))
    await chat.ask()
    seen = json.loads(results(chat)[0])
    assert (seen["cwd"], seen["roots"]) == (str(tmp_path), [folder.as_uri(), named.as_uri()])
    assert seen["env"].items() >= (passed | {"MODE": "me!"}).items() and "OTHER" not in seen["env"]
    assert results(chat)[1] == "decline null"
    assert [one.name for one in await chat.do(ListServers)] == ["t"]


async def test_a_form_is_asked_again_until_it_fits_and_is_withdrawn_by_a_stop(configure, start_chat, server):
    configure(OLD_STDIO)
    chat = await start_chat(allow=("t_order",))
    await chat.runtime.services.toolbox.settle()
    server.plan(use("t_order"), use("t_order"))
    await chat.do(Send, "go")
    form = (await chat.until(events.QuestionAsked)).question
    await chat.do(AnswerForm, form.id, "accept", {"name": "Al", "cups": 10})
    form = (await chat.until(events.QuestionAsked)).question
    assert "10 is greater than the maximum of 9" in form.message
    await chat.do(AnswerForm, form.id, "accept", {"name": "Al"})
    await chat.until(events.QuestionAsked)
    assert results(chat) == ['accept {"name": "Al"}']
    await chat.stop()
    await chat.until_state(lambda state: not state.questions)


async def test_prompts_take_their_arguments_and_resources_are_read(configure, start_chat):
    configure(STDIO)
    chat = await start_chat()
    for typed, expected in {
        "Rome": "2 days in Rome",
        "'New York' a few": "a few days in New York",
        "days=3 L'Aquila": "3 days in L'Aquila",
        "days=3 New York": "3 days in New York",
    }.items():
        assert expected in (await chat.do(GetPrompt, "t:trip", typed)).text
    with pytest.raises(UsageError, match="needs city"):
        await chat.do(GetPrompt, "t:trip")
    with pytest.raises(UsageError, match="Did you mean /t:trip"):
        await chat.do(GetPrompt, "t:trap")
    assert [one.data for one in await chat.do(ReadResource, "t:note://day/3")] == [b"Nothing on 3."]
    assert await chat.do(ReadResource, "other:note://today") == ()
    with pytest.raises(UsageError, match="note://never"):
        await chat.do(ReadResource, "t:note://never")


def test_the_line_chat_takes_prompts_resources_and_forms(configure, tether, flags, server):
    configure(OLD_STDIO)
    server.plan(Say(), Say(), use("t_order"))
    lines = "/t:trip Rome\nsee @t:note://today.\norder\nyes\nAl\n\nlarge\nmilk, [b]\nno\n"
    tether(*flags, "--plain", "--allow", "t_order", stdin=lines)
    assert server.exchanges[0].mentions("Plan 2 days in Rome") and server.exchanges[1].mentions("Buy milk.")
    values = {"name": "Al", "cups": 1, "size": "l", "extras": ["milk", "[b]"], "hot": False}
    assert server.exchanges[-1].body["messages"][-1]["content"] == f"accept {json.dumps(values)}"


def test_no_server_outlives_tether(configure, tether, flags, server):
    configure(STDIO)
    name = next(
        word for word in tether("doctor").stdout.replace(",", " ").split() if word.startswith("t_add_up_")
    )
    server.plan(Say("", calls=[(name, {})]))
    assert tether(*flags, "--allow", name, "--send", "go").returncode == 0
    assert not is_running(int(server.exchanges[-1].body["messages"][-1]["content"]))
