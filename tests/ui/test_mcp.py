"""MCP servers in the app."""

import json

import httpx

from tests.support.chat import eventually
from tests.tools.test_mcp import OLD_STDIO, offered, use
from tests.tools.test_mcp_hosted import hosted  # noqa: F401
from tether_tui.ui.conversation import approval


async def ready(user):
    await (await user.chat.session.runtime.services.toolbox.servers.named("t")).connect(None)


def last_result(server):
    return server.exchanges[-1].body["messages"][-1]["content"]


async def test_a_form_is_filled_in_checked_and_sent(configure, open_app, server):
    configure(OLD_STDIO)
    server.plan(use("t_order"), use("t_order"))
    async with open_app(allow=("t_*",), size=(80, 40)) as user:
        await ready(user)
        await user.send("go")
        await user.see("What would you like?")
        await user.press(*["enter"] * 7)
        await user.see("! Name: this is needed.")
        await user.press("A", "l", "enter", "0", "enter", "down", "space", "tab", "tab", "space")
        await user.press("tab", "space", "tab", "enter")
        await user.see("! Cups: 10 is greater than the maximum of 9.")
        await user.press("backspace", *["enter"] * 6)
        await eventually(lambda: len(server.exchanges) == 2)
        values = {"name": "Al", "cups": 1, "size": "l", "extras": ["[b]"], "hot": False}
        assert last_result(server) == f"accept {json.dumps(values)}"

        await user.see("What would you like?")
        await user.press("escape")
        await user.see("○ ready")
        assert last_result(server) == "cancel null"


async def test_a_form_waits_for_typing_to_pause_and_goes_with_a_stop(
    configure, open_app, server, monkeypatch
):
    configure(OLD_STDIO)
    server.plan(use("t_order"))
    monkeypatch.setattr(approval, "QUIET_SECONDS", 1e9)
    async with open_app(allow=("t_*",)) as user:
        await ready(user)
        await user.send("go")
        await eventually(lambda: user.state.questions)
        await user.see("t_order")
        await user.press(*"more")
        assert user.draft == "more"
        monkeypatch.setattr(approval, "QUIET_SECONDS", 0)
        await user.see("What would you like?")
        await user.press("ctrl+c")
        await user.see("What would you like?", present=False)
        assert user.draft == "more"


async def test_a_prompt_completes_asks_for_what_it_lacks_and_attaches_no_file(
    configure, open_app, server, folder
):
    configure(OLD_STDIO)
    (folder / "secret.txt").write_text("hidden words")
    async with open_app() as user:
        await ready(user)
        await user.press(*"/t:")
        await user.see("/t:trip [city] [days]")
        await user.press("enter")
        await user.see("/t:trip asks")
        await user.press("escape")
        await user.see("needs city")
        assert user.draft.strip() == "/t:trip"
        await user.press("enter")
        await user.see("/t:trip asks")
        await user.press(*"Rome", "enter", "enter", "enter")
        await eventually(lambda: server.exchanges)
        assert last_result(server) == "Plan 2 days in Rome. @secret.txt"


async def test_a_resource_completes_and_is_attached(configure, open_app, server):
    configure(OLD_STDIO)
    async with open_app() as user:
        await ready(user)
        await user.press(*"@t:tod")
        await user.see("Today")
        await user.press("tab")
        assert user.draft.endswith("@t:note://today ")
        await user.ask("and @t:note://day/3.")
        assert server.exchanges[-1].mentions("Buy milk.") and server.exchanges[-1].mentions("Nothing on 3.")


async def test_tools_signs_in_to_a_server_and_switches_it_whole(hosted, open_app, server):  # noqa: F811
    hosted.needs_sign_in, hosted.greeting["instructions"] = True, "Ping twice."
    async with open_app(size=(100, 30)) as user:
        await user.chat.session.runtime.services.toolbox.settle()
        await user.send("/tools")
        await user.see("It needs a sign-in")
        await user.press("up", "enter")
        await user.see("Open the link")
        async with httpx.AsyncClient(trust_env=False, follow_redirects=True) as browser:
            await browser.get(user.state.questions[0].link)
        await user.see("Open the link", present=False)
        await user.see("s is ready.")
        await user.ask()
        assert "s_ping" in offered(server) and server.exchanges[-1].mentions("Ping twice.")

        await user.send("/tools")
        await user.see("1 of 1 on · 10 tokens")
        await user.press("up", "up", "enter")
        await user.see("0 of 1 on")
        await user.press("escape")
        await user.ask()
        assert "s_ping" not in offered(server) and not server.exchanges[-1].mentions("Ping twice.")
