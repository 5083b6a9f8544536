import asyncio
import socket
from itertools import repeat

import pytest

from tests.support.chat import assert_provenance_is_exact, eventually
from tests.support.dialects import WIRES, Say, frames, refusal, sse
from tests.support.server import ModelServer
from tether_tui.core import events
from tether_tui.core.protocol import Cancel, Inspect, LastRequest, Send
from tether_tui.core.request import Options

KEY = "sk-secret-0123456789"
SO_FAR = sse({"choices": [{"delta": {"content": "so far"}}]})
ENDLESS = Say(repeat("word " * 200))


async def until_blocked(chat):
    outlet = (await chat.runtime.conversation(chat.id)).outlet
    await eventually(lambda: outlet.is_blocked)


@pytest.mark.parametrize("state", ["connecting", "silent", "flowing", "blocked"])
async def test_cancel_closes_the_socket_and_keeps_the_text(chat, server, state):
    plans = {
        "connecting": Say(mute=True),
        "silent": Say(frames=1, stalls=True),
        "flowing": Say(repeat("a "), interval=0.005),
    }
    server.plan(plans.get(state, ENDLESS))
    await chat.do(Send, "hi")
    await eventually(lambda: server.exchanges)
    if state != "connecting":
        await (until_blocked(chat) if state == "blocked" else chat.until(events.TextDelta))
    await chat.do(Cancel)
    await eventually(server.exchanges[0].hung_up.is_set)  # before the consumer has taken anything more
    assert (await chat.finish()).reason == "cancelled"
    text = "".join(delta.content for delta in chat.all(events.TextDelta))
    assert [(one.text, one.finish) for one in chat.state.messages[1:]] == [(text, "cancelled")] * (
        state != "connecting"
    )
    stages = [stage for stage, _ in (await chat.do(Inspect)).stop_timeline]
    assert (
        stages
        == ["key", "worker", "guard", "socket closed", "message saved"][: 4 if state == "connecting" else 5]
    )
    assert (await chat.ask("next")).reason == "stop"
    assert_provenance_is_exact(await chat.log())


async def test_a_slow_consumer_stops_the_server_over_a_real_socket(chat, server):
    server.plan(ENDLESS)
    await chat.do(Send, "hi")
    await until_blocked(chat)
    sent = -1
    while sent != server.exchanges[0].sent:  # never ends if the server can go on writing
        sent = server.exchanges[0].sent
        await asyncio.sleep(0.3)
    assert (await chat.do(Inspect)).depth == 100
    while server.exchanges[0].sent == sent:
        await chat.until(events.TextDelta)


@pytest.mark.parametrize(
    ("say", "reason", "kind", "words", "kept"),
    [
        (refusal(500, "it broke"), "error", "provider", "it broke (HTTP 500)", None),
        (refusal(401, "who?"), "error", "auth", "who?", None),
        (
            Say(raw=b"<html><title>Bad &amp; gateway</title>", status=502),
            "error",
            "provider",
            "Bad & gateway",
            None,
        ),
        (Say(raw=SO_FAR + sse("{oops")), "error", "protocol", "not JSON: {oops", "so far"),
        (Say(raw=SO_FAR + sse("[" * 100_000)), "error", "protocol", "not JSON", "so far"),
        (
            Say(raw=SO_FAR + sse({"error": {"message": "overloaded"}})),
            "error",
            "provider",
            "overloaded",
            "so far",
        ),
        (Say(raw=SO_FAR + b"event: error\ndata: no more\n\n"), "error", "provider", "no more", "so far"),
        (
            Say(raw=SO_FAR + sse({"choices": [{"delta": {"content": 7}}]})),
            "error",
            "protocol",
            "malformed",
            "so far",
        ),
        (Say(raw=b'{"message": "hello"}'), "error", "protocol", "not with a stream: hello", ""),
        (Say(raw=SO_FAR), "truncated", "connection", "closed before", "so far"),
        (Say(raw=b""), "truncated", "connection", "closed before", ""),
    ],
)
async def test_bad_input_gives_a_typed_error_and_keeps_the_text(chat, server, say, reason, kind, words, kept):
    server.plan(say)
    ending = await chat.ask()
    assert (ending.reason, ending.error.kind) == (reason, kind)
    assert words in ending.error.message
    assert [one.text for one in chat.all(events.MessageCompleted)] == [kept] * (kept is not None)
    assert len(server.exchanges) == 1


async def test_a_refused_connection_says_so(start_chat):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        chat = await start_chat(base_url=f"http://127.0.0.1:{unused.getsockname()[1]}")
        assert "the connection was refused" in (await chat.ask()).error.message


@pytest.mark.parametrize("wire", WIRES)
async def test_a_stream_cut_or_corrupted_at_any_frame_ends_its_turn_once_and_truly(start_chat, server, wire):
    chat, sent = await start_chat(wire), list(frames(wire, Say(["a", "b"], ["t"])))
    for at in range(len(sent) - 2):
        broken = sent[at][: len(sent[at]) // 2] + b"\n\n"
        for body, reason in ((sent[:at], "truncated"), ([*sent[:at], broken, *sent[at + 1 :]], "error")):
            server.plan(Say(raw=b"".join(body)))
            assert (await chat.ask()).reason == reason
    assert (
        len(chat.all(events.TurnStarted)) == len(chat.all(events.MessageCompleted)) == len(server.exchanges)
    )
    assert_provenance_is_exact(await chat.log())


@pytest.mark.parametrize(
    ("limit", "say", "reason"),
    [
        ("first_token", Say(mute=True), "error"),
        ("first_token", Say(frames=0, stalls=True), "truncated"),
        ("silence", Say(frames=1, stalls=True), "truncated"),
    ],
)
async def test_the_first_token_and_silence_each_have_a_limit(
    start_chat, server, configure, limit, say, reason
):
    configure(f"[timeouts]\n{limit} = 1")
    server.plan(say)
    ending = await (await start_chat()).ask()
    assert (ending.reason, ending.error.kind) == (reason, "timeout")
    await eventually(server.exchanges[0].hung_up.is_set)


async def test_keep_alives_and_waiting_for_our_own_consumer_are_not_silence(start_chat, server, configure):
    configure("[timeouts]\nsilence = 1\n[stream]\ncapacity = 1\nwindow_ms = 0")
    server.plan(Say(["a", "b", "c"]), Say(["a", *[""] * 30, "b"], interval=0.05))
    chat = await start_chat()
    await chat.do(Send, "hi")
    await chat.until(events.TextDelta)
    await asyncio.sleep(1.5)
    assert [(await chat.finish()).reason, (await chat.ask()).reason] == ["stop", "stop"]


async def test_a_key_never_follows_a_redirect(start_chat, server):
    with ModelServer() as other:
        server.plan(Say(raw=b"", status=307, headers={"location": f"{other.url()}/chat/completions"}))
        ending = await (await start_chat(environ={"TETHER_API_KEY": KEY})).ask()
        other.shutdown()
    assert "redirects" in ending.error.message
    assert other.exchanges == []


@pytest.mark.parametrize(
    ("wire", "header"),
    [("openai-chat", "authorization"), ("anthropic", "x-api-key"), ("gemini", "x-goog-api-key")],
)
async def test_a_key_goes_to_its_server_and_into_nothing_else(start_chat, server, home, wire, header):
    server.plan(refusal(401, f"Incorrect key: {KEY}"))
    chat = await start_chat(wire, environ={"TETHER_API_KEY": f"{KEY}\n", "OPENAI_API_KEY": "sk-another-key"})
    await chat.ask()
    assert server.exchanges[0].headers[header].removeprefix("Bearer ") == KEY
    assert "sk-another-key" not in str(server.exchanges[0].headers)
    curl = await chat.do(LastRequest)
    assert '"$API_KEY"' in curl
    assert (
        KEY
        not in f"{chat.seen} {curl} {await chat.do(Inspect)} {[file.read_bytes() for file in home.glob('*.db*')]}"
    )


def test_a_proxy_is_used_except_for_loopback(tether, server):
    with ModelServer() as proxy:
        for url in (server.url(), "http://models.invalid/v1"):
            assert (
                tether("--base-url", url, "-m", "m", "--send", "hi", HTTP_PROXY=proxy.origin).stdout == "ok\n"
            )
        proxy.shutdown()
    assert ([one.headers["host"] for one in proxy.exchanges], len(server.exchanges)) == (
        ["models.invalid"],
        1,
    )


@pytest.mark.parametrize(
    "setting",
    [
        'url = "http://me:{key}@{address}/v1"',
        'url = "http://{address}/v1"\nheaders = {{ api-key = "{key}" }}',
        'url = "http://{address}/v1"\nheaders = {{ Authorization = "Bearer {key}" }}',
    ],
)
async def test_a_key_in_a_url_or_header_is_kept_out_of_the_log(start_chat, server, configure, setting):
    configure("[providers.mine]\n" + setting.format(key=KEY, address=server.origin.removeprefix("http://")))
    server.plan(refusal(401, f"{KEY} is wrong"))
    chat = await start_chat(base_url=None, options=Options("mine/m"))
    assert "is wrong" in (await chat.ask()).error.message
    assert KEY not in str(await chat.log()) + await chat.do(LastRequest)


async def test_a_key_in_a_urls_query_is_kept_out_of_the_curl_command(start_chat, server):
    chat = await start_chat(base_url=f"{server.url()}?api-version=2024-10-21&api_key={KEY}")
    await chat.ask()
    assert "?api-version=2024-10-21&api_key=[key]" in await chat.do(LastRequest)
