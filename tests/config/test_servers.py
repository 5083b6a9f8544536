import json
from pathlib import Path

import pytest

from tether_tui.config.paths import Paths
from tether_tui.config.servers import load_servers
from tether_tui.config.settings import McpServer, OAuthClient, Settings


@pytest.fixture
def load(tmp_path, monkeypatch):
    def run(document, **tables):
        text = document if isinstance(document, str) else json.dumps(document)
        (tmp_path / "mcp.json").write_text(text)
        return load_servers(Paths.under(tmp_path), Settings(mcp=tables), {"KEY": "k"}, Path("/work"))

    monkeypatch.setenv("HOME", "/home/me")
    return run


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        ({"command": "a", "type": "stdio", "autoApprove": [], "timeout": 60}, McpServer("a", type="stdio")),
        ({"command": "npx -y 'a b'"}, McpServer("npx", ("-y", "a b"))),
        (
            {"command": "~/a", "args": ["~", "--in=~/b", "a~", 80, "${workspaceFolder}"], "cwd": "~/c"},
            McpServer("/home/me/a", ("/home/me", "--in=/home/me/b", "a~", "80", "/work"), cwd="/home/me/c"),
        ),
        (
            {
                "command": "a",
                "args": ["${B}", "$KEY"],
                "env": {"B": "${env:KEY}${NO:-!}", "C": True, "D": None},
            },
            McpServer("a", ("k!", "$KEY"), {"B": "k!", "C": "true"}),
        ),
        (
            {"serverUrl": "https://a/${KEY}", "type": "streamable-http", "headers": {"A": "Bearer ${KEY}"}},
            McpServer(url="https://a/k", type="http", headers={"A": "Bearer k"}),
        ),
        (
            {"url": "https://a", "type": "SSE", "oauth": {"clientId": "i", "clientSecret": "${KEY}"}},
            McpServer(url="https://a", type="sse", oauth=OAuthClient("i", "k")),
        ),
        ({"command": "a", "enabled": False}, McpServer("a", disabled=True)),
        ({"command": "${NO}", "disabled": True}, McpServer("${NO}", disabled=True)),
    ],
)
def test_an_entry_is_read_as_readmes_write_it(load, entry, expected):
    for document in (
        {"mcpServers": {"s": entry}},
        {"servers": {"s": entry}},
        {"mcp": {"servers": {"s": entry}}},
    ):
        assert load(document) == {"s": expected}


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ({"command": "a", "env": {"A": "${NO}"}}, "${NO} is not set"),
        ({"command": "a", "args": ["${input:api-key}"]}, "${input:api-key} is not set"),
        ({"command": "a", "args": "b"}, "`args`"),
        ({"url": "https://a", "type": "ws"}, "'ws'"),
        ({}, "either `command` or `url`"),
    ],
)
def test_a_faulty_entry_costs_only_its_server(load, entry, cause):
    servers = load({"mcpServers": {"bad": entry, "good": {"command": "a"}}})
    assert cause in servers["bad"] and servers["good"] == McpServer("a")


@pytest.mark.parametrize(
    ("text", "cause"), [('{\n"mcpServers": {,}}', "line 2"), ('{"s": {}}', "mcpServers")]
)
def test_a_faulty_file_leaves_the_tables_of_the_config(load, text, cause):
    servers = load(text, old=McpServer("sh", ("-c", "A=1; echo ${A} ${KEY}")))
    assert cause in servers["mcp.json"] and servers["old"].args == ("-c", "A=1; echo ${A} k")
