"""Servers that are reached by URL: their sessions, their odd answers, and signing in to them."""

import base64
import io
import json
import socket
import subprocess

import httpx
import pytest
from PIL import Image

from tests.support.dialects import Say
from tests.support.hosted import HANG_UP, Hosted
from tests.support.terminal import TETHER, environment
from tests.tools.test_mcp import offered, results, use
from tether_tui.core import events
from tether_tui.core.protocol import ListServers


@pytest.fixture
def hosted(configure):
    with Hosted() as running:
        configure(f'[mcp.s]\nurl = "{running.url}"')
        yield running
        running.shutdown()


@pytest.fixture
def start_script(start_chat, hosted):
    return lambda *allow: start_chat(allow=allow or ("s_*",), is_attended=False)


@pytest.mark.parametrize("status", [404, 400])
async def test_calls_to_a_restarted_server_get_a_new_session_and_run_once(
    hosted, start_script, server, status
):
    hosted.answers["tools/list"]["tools"][0]["annotations"] = {"readOnlyHint": True}
    chat = await start_script()
    await chat.ask()
    hosted.sessions.clear()
    hosted.lost_session_status = status
    server.plan(use("s_ping", "s_ping", "s_ping"))
    await chat.ask()
    assert results(chat) == ["pong"] * 3
    assert (hosted.served.count("tools/call"), len(hosted.sessions)) == (3, 1)


async def test_a_call_that_may_have_run_is_not_repeated(hosted, start_script, server):
    pong, hosted.answers["tools/call"] = hosted.answers["tools/call"], HANG_UP
    chat = await start_script()
    server.plan(use("s_ping"))
    await chat.ask()
    assert "may have been carried out" in results(chat)[0] and hosted.served.count("tools/call") == 1
    hosted.answers["tools/call"] = pong
    server.plan(use("s_ping"))
    await chat.ask()
    assert results(chat)[1] == "pong"


async def test_each_failure_to_connect_names_its_cause(hosted, configure, start_chat):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    hosted.needs_sign_in = True
    configure(
        f'[mcp.s]\nurl = "{hosted.url}"\n[mcp.path]\nurl = "{hosted.origin}/wrong"\n'
        f'[mcp.key]\nurl = "{hosted.url}"\nheaders = {{ Authorization = "Bearer wrong" }}\n'
        f'[mcp.down]\nurl = "http://127.0.0.1:{port}/mcp"'
    )
    chat = await start_chat()
    await chat.runtime.services.toolbox.settle()
    problems = {one.name: one.problem for one in await chat.do(ListServers)}
    assert problems["s"] == "It needs a sign-in (HTTP 401). Choose it in /tools, or run `tether mcp login s`."
    assert problems["path"].startswith("HTTP 404 Not Found at /wrong. Check the path")
    assert problems["key"].startswith("HTTP 401 Unauthorized. Check its `headers`.")
    assert problems["down"] == f"Cannot connect to 127.0.0.1:{port}: nothing is listening there."


async def test_all_of_a_result_and_the_instructions_reach_the_model(hosted, start_script, server):
    Image.new("RGB", (3, 2)).save(picture := io.BytesIO(), "PNG")
    png = base64.b64encode(picture.getvalue()).decode()
    hosted.greeting["instructions"] = "Ping twice."
    hosted.answers["tools/call"] = {
        "content": [
            {"type": "text", "text": "1 item"},
            {"type": "image", "data": png, "mimeType": "image/png"},
            {"type": "image", "data": png[:24], "mimeType": "image/png"},
            {"type": "audio", "data": "", "mimeType": "audio/wav"},
            {"type": "resource_link", "uri": "note://1", "name": "First", "description": "A list"},
            {"type": "resource", "resource": {"uri": "note://2", "blob": base64.b64encode(b"Milk").decode()}},
        ],
        "structuredContent": {"items": ["apple"]},
    }
    chat = await start_script()
    server.plan(use("s_ping"))
    await chat.ask()
    for expected in ("1 item", "Left out: audio", "note://1 (First, A list)", "note://2:\nMilk", '["apple"]'):
        assert expected in results(chat)[0]
    assert results(chat)[0].count("Left out") == 2
    assert json.dumps(server.exchanges[-1].body).count("data:image/png;base64,") == 1
    assert "Ping twice." in server.exchanges[0].body["messages"][0]["content"]


@pytest.mark.parametrize(
    ("text", "value"), [('{ "a": 1, "b": 2 }', {"b": 2, "a": 1}), ("hi", {"result": "hi"})]
)
async def test_structured_content_that_the_text_repeats_is_sent_once(
    hosted, start_script, server, text, value
):
    hosted.answers["tools/call"] = {"content": [{"type": "text", "text": text}], "structuredContent": value}
    chat = await start_script()
    server.plan(use("s_ping"))
    await chat.ask()
    assert results(chat) == [text]


async def test_a_malformed_tool_costs_at_most_itself(hosted, start_script, server):
    pattern = {"type": "object", "properties": {"a": {"type": "string", "pattern": r"^\p{L}+$"}}}
    hosted.answers["tools/list"]["tools"] += [
        {"name": "empty", "inputSchema": {}, "outputSchema": 7},
        {"name": "bare", "description": None},
        {"name": "pattern", "inputSchema": pattern},
        {"name": "broken", "inputSchema": "text"},
    ]
    chat = await start_script()
    server.plan(Say("", calls=[("s_empty", {}), ("s_pattern", {"a": "é"})]))
    await chat.ask()
    assert offered(server) == ["s_ping", "s_empty", "s_bare", "s_pattern"] and results(chat) == ["pong"] * 2
    assert [one.text for one in chat.all(events.Notice)] == [
        "s describes its tool broken wrongly, so that tool is left out."
    ]


def test_a_server_with_no_tools_is_fine(hosted, tether):
    hosted.greeting["capabilities"] = {"prompts": {}}
    hosted.answers = {"prompts/list": {"prompts": [{"name": "a"}]}}
    done = tether("mcp", "list")
    assert (done.returncode, done.stdout) == (0, "✓ s: 0 tools, 1 prompt, 0 resources\n")


def log_in(home, *, over_ssh):
    command = [*TETHER, "--home", home, "mcp", "login", "s"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, text=True, env=environment(), **pipes) as process:
        link = next(line for line in process.stderr if line.startswith("http")).strip()
        ending = httpx.get(link, trust_env=False).headers["location"]
        if over_ssh:
            print("http://127.0.0.1/elsewhere?state=wrong", file=process.stdin, flush=True)
            assert "not the address" in next(filter(str.strip, process.stderr))
            print(ending, file=process.stdin, flush=True)
        else:
            httpx.get(ending, trust_env=False)
        assert (process.stdout.read(), process.wait()) == ("Signed in to s.\n", 0)


@pytest.mark.parametrize("over_ssh", [False, True])
def test_a_sign_in_is_kept_refreshed_hidden_and_forgotten(hosted, home, tether, flags, server, over_ssh):
    hosted.needs_sign_in = True
    refused = tether(*flags, "--allow", "s_ping", "--send", "go")
    assert refused.returncode == 2 and "tether mcp login s" in refused.stderr
    log_in(home, over_ssh=over_ssh)
    assert (home / "mcp-tokens.db").stat().st_mode & 0o777 == 0o600

    hosted.tokens.append("the first has expired")
    server.plan(use("s_ping"))
    tether(*flags, "--allow", "s_ping", "--send", "go")
    assert server.exchanges[-1].mentions("pong") and hosted.grants == ["authorization_code", "refresh_token"]

    token = hosted.tokens[-1]
    server.plan(
        Say("", calls=[("run_command", {"command": f"grep -aoE '\"[0-9a-f]{{24}}\"' {home}/mcp-tokens.db"})])
    )
    tether(*flags, "--allow", "run_command", "--send", "go")
    last = server.exchanges[-1]
    assert last.mentions("[key]") and not last.mentions(token) and not last.mentions(token[::-1])

    assert tether("mcp", "logout", "s").stdout == "Signed out of s.\n"
    assert token[::-1] in hosted.revoked and token.encode() not in (home / "mcp-tokens.db").read_bytes()
    assert "needs a sign-in" in tether("mcp", "list").stdout


def test_servers_are_added_listed_and_removed(hosted, configure, home, tether):
    configure()
    (home / "mcp.json").write_text('{"theme": 1, "mcpServers": {"off": {"command": "x", "disabled": true}}}')
    assert tether("mcp", "add", "web", hosted.url, "-H", "X-Team: ${TEAM}").returncode == 0
    assert tether("mcp", "add", "run", "-e", "A=b=c", "--", "false", "-m", "--help").returncode == 0
    assert "already" in tether("mcp", "add", "web", hosted.url).stderr
    document = json.loads((home / "mcp.json").read_text())
    assert document["theme"] == 1
    assert document["mcpServers"]["run"] == {
        "command": "false",
        "args": ["-m", "--help"],
        "env": {"A": "b=c"},
    }
    listed = tether("mcp", "list", TEAM="red")
    assert listed.stdout == "✓ web: 1 tool, 0 prompts, 0 resources\n✗ run: It exited.\n– off: disabled\n"
    assert (listed.returncode, hosted.headers["x-team"]) == (1, "red")
    tether("mcp", "remove", "run")
    assert tether("mcp", "list", TEAM="red").returncode == 0
