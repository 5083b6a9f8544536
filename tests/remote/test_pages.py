"""Web pages as viewers: allowed origins, tickets, and what becomes of a viewer that stalls."""

import asyncio
import errno
import socket
import threading
from contextlib import asynccontextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import repeat
from shutil import which

import httpx
import pytest

from tests.support.dialects import Say
from tests.support.terminal import PATIENCE
from tether_tui.core.errors import UsageError
from tether_tui.core.protocol import New, Send
from tether_tui.remote.gate import parse_origin
from tether_tui.remote.server import Server, listen

BEARER = {"authorization": "Bearer t"}
SITE = "http://localhost:5173"
UPGRADE = {
    "connection": "upgrade",
    "upgrade": "websocket",
    "sec-websocket-version": "13",
    "sec-websocket-key": "A" * 22 + "==",
}


@asynccontextmanager
async def serving(runtime, origin=SITE):
    listener = listen("127.0.0.1", 0)
    server = Server(runtime, "t", (), stall_seconds=1, origins=[origin])
    task = asyncio.create_task(server.serve([listener]))
    url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    try:
        async with httpx.AsyncClient(base_url=url, trust_env=False, timeout=PATIENCE) as client:
            client.server, client.id = server, (await runtime.call(New())).id
            client.path = f"/conversations/{client.id}"
            client.ticket = (await client.post(f"{client.path}/ticket", headers=BEARER)).json()["ticket"]
            yield client
    finally:
        server.stop()
        await task


async def status(client, method, path, **headers):
    async with client.stream(method, path, headers=headers) as response:
        return response.status_code


async def test_a_ticket_reads_one_conversation_until_its_server_ends(launch):
    runtime = await launch()
    async with serving(runtime) as client:
        path, query, other = client.path, f"?ticket={client.ticket}", (await runtime.call(New())).id
        assert await status(client, "GET", f"{path}/events{query}", origin=SITE) == 200
        assert await status(client, "GET", f"{path}/events{query}", origin="http://localhost:1") == 403
        refused = [
            await status(client, "GET", f"/conversations/{other}/events{query}"),
            await status(client, "GET", f"{path}/events?ticket=é"),
            await status(client, "GET", f"{path}/events"),
            await status(client, "GET", f"{path}/ws{query}", **UPGRADE),
            await status(client, "POST", f"{path}/messages{query}"),
            await status(client, "POST", f"{path}/ticket{query}"),
            await status(client, "POST", f"/commands{query}"),
            await status(client, "POST", "/commands", authorization=f"Bearer {client.ticket}"),
        ]
        assert set(refused) == {401}
        assert await status(client, "POST", "/conversations/absent/ticket", **BEARER) == 404
    async with serving(runtime) as restarted:
        assert await status(restarted, "GET", f"{path}/events{query}") == 401


async def test_an_allowed_origin_can_read_answers_but_still_needs_the_token(launch):
    async with serving(await launch()) as client:
        asks = {"access-control-request-method": "POST", "access-control-request-headers": "authorization"}
        answers = [
            await client.options("/commands", headers={"origin": SITE} | asks),
            await client.post("/conversations", headers={"origin": SITE} | BEARER),
            await client.post("/conversations", headers={"origin": SITE}),
            await client.post("/conversations", headers={"origin": f"{SITE}0"} | BEARER),
        ]
    seen = [(one.status_code, one.headers.get("access-control-allow-origin")) for one in answers]
    assert seen == [(200, SITE), (200, SITE), (401, SITE), (403, None)]


def test_an_origin_is_taken_as_people_copy_it_but_never_as_a_wildcard():
    assert parse_origin("HTTPS://Example.com:443/") == "https://example.com"
    assert parse_origin("http://[::1]:8000") == "http://[::1]:8000"
    for written in ("*", "null", "", "localhost:3000", "https://*.example.com", "https://example.com/app"):
        with pytest.raises(UsageError):
            parse_origin(written)


@pytest.mark.parametrize(("route", "headers"), [("events", {}), ("ws", UPGRADE)])
async def test_the_socket_of_a_viewer_that_takes_nothing_is_closed(launch, server, route, headers):
    runtime = await launch()
    server.plan(Say(thinking=list(repeat("x" * 100_000, 120))))
    async with serving(runtime) as client, asyncio.timeout(PATIENCE):
        with socket.create_connection(("127.0.0.1", client.base_url.port)) as stuck:
            lines = [f"{name}: {value}\r\n" for name, value in (headers | BEARER).items()]
            request = f"GET {client.path}/{route} HTTP/1.1\r\nhost: localhost\r\n{''.join(lines)}\r\n"
            stuck.sendall(request.encode())
            await runtime.call(Send(client.id, "hi"))
            while stuck.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR) != errno.ECONNRESET:
                await asyncio.sleep(0.05)


class _BlankPage(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("content-type", "text/html")
        self.end_headers()
        self.wfile.write(b"<pre></pre>")

    def log_message(self, *_):
        pass


_FOLLOW = """url => {
  const events = new EventSource(url);
  window.opened = 0;
  events.onopen = () => window.opened++;
  events.onmessage = ({data}) => {
    const envelope = JSON.parse(data);
    if (envelope.type === "message.delta") document.querySelector("pre").append(envelope.data.content);
    if (envelope.type === "turn.completed") window.done = true;
  };
}"""


@pytest.mark.skipif(not which("chromium"), reason="Chromium is not installed")
async def test_a_browser_follows_a_reply_through_a_reconnect(launch, server):
    playwright = pytest.importorskip("playwright.async_api")
    runtime, was_cut = await launch(), threading.Event()
    words = [f"w{number} " for number in range(40)]
    server.plan(Say(word for word in words if word != "w20 " or was_cut.wait(PATIENCE)))
    with ThreadingHTTPServer(("127.0.0.1", 0), _BlankPage) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        origin = f"http://127.0.0.1:{site.server_port}"
        async with serving(runtime, origin) as client, playwright.async_playwright() as driver:
            browser = await driver.chromium.launch(executable_path=which("chromium"))
            page = await browser.new_page()
            page.set_default_timeout(PATIENCE * 1000)
            await page.goto(origin)
            await page.evaluate(
                _FOLLOW, str(client.base_url.join(f"{client.path}/events?ticket={client.ticket}"))
            )
            await runtime.call(Send(client.id, "count"))
            await page.get_by_text("w19").wait_for()
            for connection in list(client.server.server_state.connections):
                connection.transport.abort()
            was_cut.set()
            await page.wait_for_function("window.done")
            assert (await page.text_content("pre"), await page.evaluate("opened")) == ("".join(words), 2)
            await browser.close()
        site.shutdown()
