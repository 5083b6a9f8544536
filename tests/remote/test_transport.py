import asyncio
import json
import random
import shutil
import signal
import socket
import subprocess
from contextlib import AsyncExitStack, aclosing, suppress
from itertools import repeat
from pathlib import Path

import jsonschema
import pytest
import websockets
from httpx_sse import aconnect_sse

from tests.support.chat import Chat, eventually
from tests.support.dialects import Say
from tests.support.terminal import TETHER, Terminal, environment, wait_until
from tether_tui.core import events, protocol
from tether_tui.core.errors import NotFoundError, TetherError
from tether_tui.core.events import Envelope
from tether_tui.core.messages import Attachment
from tether_tui.remote.client import RemoteRuntime
from tether_tui.remote.schema import protocol_schema
from tether_tui.state.store import Store

WORDS = [f"{number} 你好 " for number in range(300)]


class Scissors:
    """A TCP proxy that cuts each connection which is reading events, after a random number of bytes."""

    def __init__(self, url, seed):
        self.cuts, self._port, self._rng = 0, int(url.rpartition(":")[2]), random.Random(seed)

    async def start(self, stack):
        proxy = await asyncio.start_server(self._relay, "127.0.0.1", 0)
        stack.callback(proxy.close)
        return f"127.0.0.1:{proxy.sockets[0].getsockname()[1]}"

    async def _relay(self, reader, writer):
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self._port)
        allowance = float("inf")

        async def up():
            nonlocal allowance
            while data := await reader.read(65536):
                allowance = (
                    self._rng.choice([50, 400, 2000, 9000]) + self._rng.randrange(99)
                    if data[:3] == b"GET"
                    else allowance
                )
                far_writer.write(data)

        sending = asyncio.create_task(up())
        with suppress(OSError, asyncio.CancelledError):
            while allowance > 0 and (data := await far_reader.read(4096)):
                writer.write(data[: int(min(allowance, 4096))])
                allowance -= len(data)
            self.cuts += allowance <= 0
        sending.cancel()
        writer.close()
        far_writer.close()


async def over_websocket(served, address):
    after = ""
    while True:
        with suppress(websockets.WebSocketException, OSError, EOFError):
            async with websockets.connect(
                f"ws://{address}{served.path}/ws{after}", additional_headers=served.bearer, proxy=None
            ) as ws:
                async for text in ws:
                    after = f"?after={(envelope := Envelope.from_json(text)).seq}"
                    yield envelope


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("transport", ["sse", "websocket"])
async def test_a_connection_cut_at_random_points_ends_in_the_same_state(
    served, server, stack, transport, seed
):
    conversation, scissors = served.path.rpartition("/")[2], Scissors(served.url, seed)
    address = await scissors.start(stack)
    unbroken, cut = Chat(served.runtime, conversation), Chat(served.runtime, conversation)
    remote = await stack.enter_async_context(RemoteRuntime(address, served.token))
    cut.envelopes = remote.subscribe(conversation) if transport == "sse" else over_websocket(served, address)
    async with aclosing(unbroken.envelopes), aclosing(cut.envelopes):
        await unbroken.until(events.ConversationReset)
        await cut.until(events.ConversationReset)
        server.plan(Say(WORDS, ["hm"] * 50, interval=0.002))
        await remote.call(protocol.Send(conversation, "hi"))
        await asyncio.gather(unbroken.finish(), cut.finish())
    assert [envelope for envelope in cut.seen if envelope.seq is not None] == unbroken.seen
    assert cut.state.messages == unbroken.state.messages and scissors.cuts > 0


async def test_another_librarys_sse_client_can_follow_a_turn_and_approve_its_tool(served, server):
    server.plan(Say("", calls=[("list_files", {})]))
    assert (await served.post(f"{served.path}/messages", json={"text": "hi"})).is_success
    validator, seen = jsonschema.Draft202012Validator((await served.get("/schema")).json()), []
    async with aconnect_sse(served, "GET", f"{served.path}/events") as source:
        async for event in source.aiter_sse():
            validator.validate(envelope := event.json())
            seen.append(int(event.id))
            if envelope["type"] == "approval.requested":
                await served.post(
                    f"{served.path}/approvals", json={"id": envelope["data"]["id"], "decision": "once"}
                )
            if envelope["type"] == "turn.completed":
                break
    assert (seen, envelope["data"]["reason"]) == (list(range(len(seen))), "stop")


async def test_commands_go_up_a_websocket(served, server):
    server.plan(Say(frames=1, stalls=True))
    url = f"{served.url.replace('http', 'ws')}{served.path}/ws"
    async with websockets.connect(url, additional_headers=served.bearer, proxy=None) as ws:
        answers = {
            "conversation.reset": "nonsense",
            "command.failed": '{"type": "Send", "text": "hi"}',
            "message.delta": '{"type": "Cancel"}',
        }
        while (message := json.loads(await ws.recv()))["type"] != "turn.completed":
            if message["type"] in answers:
                await ws.send(answers.pop(message["type"]))
    assert (message["data"]["reason"], answers) == ("cancelled", {})


async def test_a_viewer_that_stops_reading_is_disconnected_and_slows_nobody(served, server):
    conversation = await served.runtime.conversation(served.path.rpartition("/")[2])
    with socket.create_connection(("127.0.0.1", served.base_url.port)) as stuck:
        stuck.sendall(
            f"GET {served.path}/events HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer {served.token}\r\n\r\n".encode()
        )
        await eventually(lambda: conversation.outlet.router.viewers)
        server.plan(Say(thinking=list(repeat("x" * 100_000, 120))))
        await served.post(f"{served.path}/messages", json={"text": "hi"})
        await conversation.until_idle()
        await eventually(lambda: not conversation.outlet.router.viewers)
    assert conversation.view.state.outcome.reason == "stop"


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"authorization": ""}, 401),
        ({"authorization": "Bearer wrong"}, 401),
        ({"host": "evil.example"}, 403),
        ({"origin": "http://evil.example"}, 403),
        ({"origin": "null"}, 403),
    ],
)
async def test_strangers_are_refused_on_both_transports(served, headers, status):
    assert (await served.post("/conversations", headers=headers)).status_code == status
    upgrade = {
        "connection": "upgrade",
        "upgrade": "websocket",
        "sec-websocket-version": "13",
        "sec-websocket-key": "A" * 22 + "==",
    }
    assert (await served.get(f"{served.path}/ws", headers=upgrade | headers)).status_code == status


async def test_bad_requests_get_a_reason(served):
    for body, status in (
        (b"{", 400),
        (b"[]", 400),
        (b'{"text": 7}', 400),
        (b'{"text": " "}', 400),
        (b"[" * 10**6, 400),
        (b" " * (64 * 10**6 + 1), 413),
    ):
        response = await served.post(f"{served.path}/messages", content=body)
        assert (response.status_code, bool(response.json()["error"]["message"])) == (status, True)
    assert (await served.post("/nowhere")).json()["error"]["message"] == "Not Found."
    async with RemoteRuntime(served.url, served.token) as remote:
        with pytest.raises(NotFoundError):
            await remote.call(protocol.Send("absent", "hi"))


async def test_every_query_has_the_same_answer_remotely(served):
    conversation = served.path.rpartition("/")[2]
    await served.runtime.call(protocol.Send(conversation, "hello"))
    await (await served.runtime.conversation(conversation)).until_idle()
    queries = [
        protocol.Open(),
        protocol.ListConversations(),
        protocol.Search("hello"),
        protocol.ListTools(),
        protocol.ListPrompts(),
    ]
    queries += [
        kind(conversation)
        for kind in (
            protocol.Preview,
            protocol.Inspect,
            protocol.Export,
            protocol.LastRequest,
            protocol.Cancel,
        )
    ]
    async with RemoteRuntime(served.url, served.token) as remote:
        for query in (*queries, protocol.ListProviders(), protocol.ListProfiles()):
            assert await remote.call(query) == await served.runtime.call(query)


def test_the_published_schema_is_the_generated_one():
    assert json.loads(
        (Path(__file__).parents[2] / "docs" / "protocol.schema.json").read_text()
    ) == json.loads(json.dumps(protocol_schema()))


def test_attach_outlives_a_server_restart_and_curl_gets_a_reset(flags, folder, server):
    def serve(port):
        process = subprocess.Popen(
            [*TETHER, *flags, "serve", "--port", port],
            stdout=subprocess.PIPE,
            text=True,
            env=environment(TETHER_TOKEN="t"),
        )
        return process, process.stdout.readline().split()[-1]

    process, url = serve("0")
    terminal = Terminal(["--home", str(folder), "attach", url], folder, TETHER_TOKEN="t")
    try:
        server.plan(Say(["before the restart", ""], frames=1, stalls=True), Say("after the restart"))
        terminal.wait_for("m · custom")
        terminal.send("hi")
        terminal.wait_for("before the restart")
        terminal.type("\x1bOQ")  # F2
        terminal.wait_for("Inspector")
        process.terminate()
        assert process.wait() == 0
        wait_until(lambda: "Inspector" not in terminal.text)
        terminal.wait_for("◌ not connected")
        process, _ = serve(url.rpartition(":")[2])
        terminal.wait_for("■ stopped")
        terminal.wait_for("○ ready")
        terminal.send("again")
        terminal.wait_for("after the restart")
        terminal.wait_for("turn.completed")
        if shutil.which("curl"):
            curl = ["curl", "-sN", "--noproxy", "*", "-H", "Authorization: Bearer t"]
            (summary,) = json.loads(
                subprocess.check_output([*curl, "-d", '{"type": "ListConversations"}', f"{url}/commands"])
            )
            with subprocess.Popen(
                [*curl, "-H", "Last-Event-ID: 3", f"{url}/conversations/{summary['id']}/events"],
                stdout=subprocess.PIPE,
            ) as reader:
                (store := Store()).apply(
                    Envelope.from_json(next(line for line in reader.stdout if line.startswith(b"data:"))[5:])
                )
                reader.kill()
            assert store.state.messages[1].text == "before the restart"
    finally:
        terminal.close()
        process.kill()
        process.communicate()


@pytest.mark.parametrize("data", [b"not json", b'{"seq": 1, "type": "new", "channel": "status", "data": {}}'])
async def test_an_envelope_from_another_version_is_explained(server, data):
    server.pages["/conversations/c/events"] = Say(raw=b"data: %s\n\n" % data)
    async with RemoteRuntime(server.origin, "token") as remote:
        with pytest.raises(TetherError, match="this version"):
            await anext(remote.subscribe("c"))


def test_attaching_with_missing_certificates_says_what_to_check(monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", "/absent")
    with pytest.raises(TetherError, match="SSL_CERT_FILE"):
        RemoteRuntime("https://tether.invalid", "token")  # connects to nothing until it is called


async def test_two_attached_windows_keep_a_draft_each(served):
    image = Attachment("a.png", "image/png", 2, b"\0\xff")
    async with RemoteRuntime(served.url, served.token) as one, RemoteRuntime(served.url, served.token) as two:
        conversation = (await one.call(protocol.New())).id
        await two.call(protocol.Open(conversation))
        await one.call(protocol.SaveDraft(conversation, "one", attachments=(image,)))
        await one.call(protocol.SaveDraft(conversation, "one's"))
        await two.call(protocol.SaveDraft(conversation, "two's"))
    async with RemoteRuntime(served.url, served.token) as later:
        opened = await later.call(protocol.Open(conversation))
        assert (opened.draft, opened.attachments) == ("one's\n\ntwo's", (image,))


@pytest.mark.parametrize(
    ("text", "attachments", "kept"), [("", (), ("", 0)), ("once more", None, ("once more", 1))]
)
async def test_a_window_that_outlives_its_server_leaves_no_older_draft_behind(
    launch, text, attachments, kept
):
    image = Attachment("a.png", "image/png", 2, b"\0\xff")
    async with AsyncExitStack() as first:
        runtime = await launch(within=first)
        conversation = (await runtime.call(protocol.New(window="w"))).id
        await runtime.call(protocol.SaveDraft(conversation, "once", "w", (image,)))
    runtime = await launch()
    await runtime.call(protocol.SaveDraft(conversation, text, "w", attachments))
    opened = await runtime.call(protocol.Open(conversation, window="later"))
    assert (opened.draft, len(opened.attachments)) == kept


async def test_a_comparison_is_the_same_for_an_attached_viewer(served, server):
    server.otherwise = lambda exchange: Say(exchange.body["model"], ["hm"])
    async with RemoteRuntime(served.url, served.token) as remote:
        chat = Chat(remote, (await remote.call(protocol.New())).id)
        async with aclosing(chat.envelopes):
            await chat.until(object)
            await chat.do(protocol.Compare, ("a", "b"))
            await chat.ask()
    assert [run.messages[0].text for run in chat.state.runs] == ["a", "b"]
    assert chat.state == (await served.runtime.conversation(chat.id)).view.state


def test_attach_quits_while_its_server_is_frozen_and_prints_the_draft(flags, folder):
    command = [*TETHER, *flags, "serve", "--port", "0"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, env=environment(TETHER_TOKEN="t")
    ) as process:
        url = process.stdout.readline().split()[-1]
        terminal = Terminal(["--home", str(folder), "attach", url], folder, TETHER_TOKEN="t")
        try:
            terminal.wait_for("○ ready")
            terminal.send("hi")
            terminal.wait_for("ok")
            process.send_signal(signal.SIGSTOP)
            terminal.send("sent into the void")
            terminal.type("still typing")
            terminal.wait_for("still typing")
            terminal.process.terminate()
            terminal.process.wait(20)  # well short of any time limit on a request
            terminal.wait_for("sent into the void")
            terminal.wait_for("still typing")
        finally:
            terminal.close()
            process.kill()
