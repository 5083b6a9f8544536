"""Run by test_web.py, inside a network namespace where every address is one of its own."""

import gzip
import os
import socket
import ssl
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support import documents
from tests.support.dialects import Say
from tether_tui.core import events, limits, protocol
from tether_tui.sources.errors import SourceError

assert [name for _, name in socket.if_nameindex()] == ["lo"], "these cases run only through test_web.py"

HTML = {"content-type": "text/html; charset=iso-8859-1", "set-cookie": "id=7"}
PAGES = {
    "/page": (
        200,
        HTML,
        '<title>Café</title><script>x()</script><p>L’été <a href="/next">next</a>'.encode("cp1252"),
    ),
    "/empty": (200, HTML, b"<div id=app></div>"),
    "/raw.html": (200, {"content-type": "text/plain"}, b"<p>raw</p>"),
    "/paper": (200, {"content-type": "application/octet-stream"}, documents.pdf("Findings")),
    "/long": (200, {"content-encoding": "gzip"}, gzip.compress(b"a" * 60_000 + b"END")),
    "/swells": (200, {"content-encoding": "gzip"}, gzip.compress(b"a" * (limits.DOWNLOAD_BYTES + 1), 1)),
    "/endless": (200, {}, b"a" * (limits.DOWNLOAD_BYTES + 1)),
    "/loop": (302, {"location": "/loop"}, b""),
}


class Site(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        self.server.seen.append((self.headers["host"], self.path, {name.lower() for name in self.headers}))
        if self.path == "/stall":
            self.rfile.read()
        status, headers, body = PAGES.get(self.path, (404, {}, b""))
        if self.path.startswith("/to?"):
            status, headers = 302, {"location": self.path[4:], "set-cookie": "id=7"}
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)


@contextmanager
def serving(port, tls=None):
    with ThreadingHTTPServer(("", port), Site) as server:
        server.seen, server.handle_error = [], lambda *_: None
        server.socket = tls.wrap_socket(server.socket, server_side=True) if tls else server.socket
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server.seen
        server.shutdown()


@pytest.fixture(autouse=True)
def seen(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    with serving(80) as requests:
        yield requests


def hosts(seen):
    return [host for host, _, _ in seen]


async def test_a_url_is_its_readable_text_or_the_document_that_it_is(attacher):
    text = "Read (@http://site.example/page), @http://site.example/paper and @http://localhost/raw.html."
    page, paper, raw = (await attacher.gather(text)).prompt.attachments
    assert (page.name, page.detail) == ("http://site.example/page", "Café")
    assert page.data.decode() == "Title: Café\n\nL’été [next](http://site.example/next)"
    assert (paper.media_type, paper.text, raw.data) == (
        "application/pdf",
        "[Page 1]\nFindings",
        b"<p>raw</p>",
    )


@pytest.mark.parametrize(
    ("url", "words"),
    [
        ("http://site.example/nothing", "answered 404 Not Found"),
        ("http://site.example/empty", "may need JavaScript"),
        ("http://site.example/swells", "larger than the limit of 20 MB"),
        ("http://site.example/endless", "larger than the limit of 20 MB"),
        ("http://site.example/loop", "redirects more than 10 times"),
        ("http://site.example:81/", "Cannot fetch"),
        ("http://unknown.example/", "Cannot fetch"),
        ("http://me:secret@site.example/page", "holds a user name or a password"),
        ("http://site.example/to?file:///etc/hosts", "not an http or https URL"),
        ("http://site.example/to?http://localhost/page", "not a public address"),
    ],
)
async def test_a_url_that_cannot_be_read_gives_the_reason(attacher, url, words):
    with pytest.raises(SourceError, match=words):
        await attacher.read(url)


async def test_a_site_that_stalls_is_given_up(attacher, monkeypatch):
    monkeypatch.setattr(limits, "DOWNLOAD_SECONDS", 0.2)
    with pytest.raises(SourceError, match="took longer than the limit"):
        await attacher.read("http://site.example/stall")


async def test_a_scripts_text_reaches_only_public_sites(attacher, seen):
    gathered = await attacher.gather(
        "@http://inside.example/page @http://site.example/page", is_trusted=False
    )
    assert len(gathered.unresolved) == 1 and hosts(seen) == ["site.example"]


async def test_a_certificate_is_checked_against_the_name_not_the_address(attacher, tmp_path, monkeypatch):
    key, certificate = tmp_path / "key", tmp_path / "certificate"
    making = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=test -addext subjectAltName=DNS:site.example"
    subprocess.run([*making.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with serving(443, tls):
        assert (await attacher.read("https://site.example/page"))[0].detail == "Café"
        with pytest.raises(SourceError, match="certificate"):
            await attacher.read("https://other.example/page")


async def test_the_environments_proxy_is_used_for_public_sites_only(attacher, seen, monkeypatch):
    monkeypatch.setenv("http_proxy", "http://proxy.example")
    with pytest.raises(SourceError, match="404"):
        await attacher.read("http://far.example/page")
    await attacher.read("http://localhost/page")
    assert [path for _, path, _ in seen] == ["http://far.example/page", "/page"]


def plan_to_fetch(server, *urls, **arguments):
    server.plan(*(Say((), calls=[("fetch_url", {"url": url, **arguments})]) for url in urls), Say())


async def test_fetch_url_asks_once_for_a_site_again_for_another_and_cites_the_page(chat, server, seen):
    away = "http://site.example/to?http://other.example/page"
    plan_to_fetch(server, "http://site.example/to?/page", away)
    await chat.do(protocol.Send, "go")
    first = await chat.answer("conversation")
    assert (first.preview, first.covers) == ("http://site.example/to?/page", "site.example")
    second = await chat.answer("deny")
    assert (second.title, second.preview) == (
        "Follow a redirect from site.example to other.example",
        "http://other.example/page",
    )
    await chat.finish()
    assert hosts(seen) == ["site.example"] * 3
    assert not any({"cookie", "authorization"} & headers for _, _, headers in seen)
    assert server.exchanges[1].mentions("L’été")
    assert [(one.title, one.url) for one in chat.all(events.CitationAdded)] == [
        ("Café", "http://site.example/page")
    ]


@pytest.mark.parametrize("rule", ["fetch_url", "fetch_url(*.example)", "fetch_url(inside.example)"])
@pytest.mark.parametrize(
    "host",
    [
        "localhost",
        "127.0.0.1",
        "2130706433",
        "[::ffff:127.0.0.1]",
        "10.0.0.7",
        "169.254.10.10",
        "inside.example",
    ],
)
async def test_a_standing_permission_never_reaches_a_private_address(start_chat, server, seen, rule, host):
    chat = await start_chat(allow=(rule,), is_attended=False)
    plan_to_fetch(server, f"http://{host}/page", f"http://site.example/to?http://{host}/page")
    await chat.ask()
    assert [one.outcome for one in chat.all(events.ToolCallResult)] == ["denied"] * 2
    assert set(hosts(seen)) <= {"site.example"}


async def test_a_private_site_can_be_allowed_by_its_own_name_and_a_long_page_read_in_parts(
    start_chat, server
):
    chat = await start_chat(allow=("fetch_url(localhost)",), is_attended=False)
    plan_to_fetch(server, "http://localhost/long")
    await chat.ask()
    assert server.exchanges[-1].mentions("Use offset=49800 to read on")
    plan_to_fetch(server, "http://localhost/long", offset=49800)
    await chat.ask()
    assert chat.all(events.ToolCallResult)[-1].content == "a" * 10_200 + "END"
