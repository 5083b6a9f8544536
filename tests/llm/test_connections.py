"""Connections: opened before Enter, trusted by the system's store, and never the cause of a lost request."""

import asyncio
import gc
import socket
import ssl
import struct
import subprocess
import sys
from itertools import count
from unittest.mock import Mock

import httpx
import pytest

from tests.support.chat import eventually
from tests.support.dialects import Say
from tests.support.server import ModelServer
from tether_tui.core import events
from tether_tui.core.protocol import Prepare, Send
from tether_tui.core.request import Options
from tether_tui.llm.sockets import Socket
from tether_tui.llm.transport import DirectTransport

LLAMA_CPP = {"data": [{"id": "m", "owned_by": "llamacpp"}]}


@pytest.fixture
def secure_server(tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    options = "req -x509 -nodes -newkey rsa:2048 -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(
        ["openssl", *options.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with ModelServer(context) as running:
        running.certificate = certificate
        yield running
        running.shutdown()


async def prepare(chat):
    await chat.do(Prepare)
    conversation = await chat.runtime.conversation(chat.id)
    await eventually(lambda: not conversation.is_warming_up)


@pytest.mark.skipif(sys.platform != "linux", reason="the store is a file only on Linux")
async def test_the_systems_store_is_trusted(start_chat, secure_server, monkeypatch):
    for name in ("SSL_CERT_FILE", "SSL_CERT_DIR"):
        monkeypatch.delenv(name, raising=False)
    assert "is not trusted" in (await (await start_chat(base_url=secure_server.url())).ask()).error.message
    monkeypatch.setattr(
        ssl.SSLContext,
        "set_default_verify_paths",
        lambda self: self.load_verify_locations(secure_server.certificate),
    )
    assert (await (await start_chat(base_url=secure_server.url())).ask()).reason == "stop"


async def test_a_mistake_in_an_address_is_named_in_plain_words(start_chat, server, monkeypatch):
    async def failure_at(url):
        return (await (await start_chat(base_url=url, retries=0)).ask()).error

    plain = await failure_at(server.url().replace("http:", "https:"))
    assert plain.message.endswith("does not speak HTTPS.") and "http://" in plain.hint
    assert (await failure_at("http://a..b/v1")).message == "http://a..b has no valid host name."
    monkeypatch.setattr(
        socket, "getaddrinfo", Mock(side_effect=socket.gaierror(socket.EAI_NONAME, "unknown"))
    )
    assert (await failure_at("http://nowhere.invalid/v1")).message.endswith("its name was not found.")


async def test_a_connection_is_opened_while_the_user_types_and_then_used(
    start_chat, secure_server, monkeypatch
):
    monkeypatch.setenv("SSL_CERT_FILE", str(secure_server.certificate))
    secure_server.pages["/v1/models"] = Say(raw=b'{"data": []}', headers={"connection": "close"})
    chat = await start_chat(base_url=secure_server.url(), is_attended=False)
    await chat.runtime.services.catalog.describe("custom/m")
    for _ in range(3):
        await prepare(chat)
    await eventually(lambda: len(secure_server.connections) == 2)
    assert (len(secure_server.lookups), secure_server.exchanges) == (1, [])
    assert (await chat.ask()).reason == "stop"
    assert len(secure_server.connections) == 2


async def test_a_connection_that_the_server_has_closed_is_not_used(start_chat, server):
    chat = await start_chat(is_attended=False)
    for _ in range(2):
        await prepare(chat)
        server.connections[-1].shutdown(socket.SHUT_RDWR)
        assert (await chat.ask()).reason == "stop"
    assert len(server.exchanges) == 2


@pytest.mark.parametrize(
    ("is_idle_first", "resets", "attempts"), [(True, True, 2), (True, False, 1), (False, True, 1)]
)
async def test_a_request_is_sent_again_only_if_its_connection_was_dead_before_it(
    is_idle_first, resets, attempts
):
    seen, connections = [], []

    async def serve(reader, writer):
        connections.append(writer)
        seen.append(await reader.readuntil(b"body"))
        if len(seen) > 1:
            writer.write(b"HTTP/1.1 200 OK\r\ncontent-length: 0\r\n\r\n")
        elif resets:  # as a router does that has forgotten the connection
            writer.get_extra_info("socket").setsockopt(
                socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0)
            )
        writer.close()

    transport = DirectTransport(ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), 0)
    async with (
        await asyncio.start_server(serve, "127.0.0.1", 0) as listener,
        httpx.AsyncClient(transport=transport) as client,
    ):
        url = httpx.URL(f"http://127.0.0.1:{listener.sockets[0].getsockname()[1]}")
        if is_idle_first:
            transport.connect_ahead(url, 5)
            await eventually(lambda: connections)
        (outcome,) = await asyncio.gather(client.post(url, content=b"body"), return_exceptions=True)
    assert (len(seen), isinstance(outcome, httpx.Response)) == (attempts, attempts == 2)


async def test_a_stop_at_any_moment_of_connecting_leaves_no_connection_open(server):
    gc.disable()  # the collector would close a socket that was lost
    try:
        for turns in count():
            connecting = asyncio.create_task(Socket.connect("127.0.0.1", server.server_port, 0, None))
            for _ in range(turns):
                await asyncio.sleep(0)
            if not connecting.cancel():
                break
            await asyncio.wait([connecting])
        connecting.result().close()
        await eventually(lambda: server.connections and all(one.fileno() < 0 for one in server.connections))
    finally:
        gc.enable()


async def test_a_dense_stream_is_read_in_batches_after_its_first_tokens():
    writers = []
    async with await asyncio.start_server(
        lambda _, writer: writers.append(writer), "127.0.0.1", 0
    ) as listener:
        connection = await Socket.connect(*listener.sockets[0].getsockname(), pause=3600, patience=None)
        await eventually(lambda: writers)
        for _ in range(9):
            writers[0].write(b"a")
            assert await connection.read(99) == b"a"
        writers[0].write(b"a")
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(connection.read(99), 0.05)
        connection.close()
        writers[0].close()


@pytest.mark.parametrize("wire", ["openai-chat", "ollama"])
async def test_a_local_model_reads_the_history_once_while_the_user_types(start_chat, server, wire):
    server.pages = {"/v1/models": LLAMA_CPP, "/api/show": {"details": {"format": "gguf"}}}
    chat = await start_chat(wire, options=Options("m", "Be brief.", max_tokens=9000))
    for text in ("first", "second"):
        asked = len(server.exchanges)
        await chat.do(Prepare)
        await eventually(lambda: len(server.exchanges) > asked)  # noqa: B023
        await chat.do(Prepare)
        await chat.ask(text)
    bodies = [one.body for one in server.exchanges]
    limits = [body.pop("max_tokens", None) or body["options"].pop("num_predict") for body in bodies]
    assert limits == [1, 9000, 1, 9000]
    for body in bodies:
        body["messages"].pop()
    assert (bodies[0], bodies[2]) == (bodies[1], bodies[3])
    assert [message.text for message in chat.state.messages] == ["first", "ok", "second", "ok"]


@pytest.mark.parametrize(
    ("wire", "page", "config"),
    [
        ("openai-chat", {"data": [{"id": "m", "owned_by": "openai"}]}, ""),
        ("ollama", {"details": {"format": "gguf"}, "remote_host": "https://ollama.com"}, ""),
        ("openai-chat", LLAMA_CPP, "warm_up = false"),
    ],
)
async def test_no_history_is_sent_ahead_to_a_proxy_or_a_cloud_model(
    start_chat, server, configure, wire, page, config
):
    configure(config)
    server.pages = {"/v1/models": page, "/api/show": page}
    await prepare(await start_chat(wire))
    assert server.exchanges == []


async def test_loading_is_shown_and_gives_way_to_the_real_request(chat, server):
    server.pages["/v1/models"] = LLAMA_CPP
    server.plan(Say(mute=True))
    await chat.do(Prepare)
    await chat.until(events.ModelLoading)
    assert chat.state.is_loading_model
    await chat.do(Send, "hi")
    assert (await chat.finish()).reason == "stop"
    assert not chat.state.is_loading_model
    await eventually(server.exchanges[0].hung_up.is_set)
