"""Seeded walks over all that a user can do, checking that the store agrees with the log and nothing leaks."""

import asyncio
import gc
import json
import os
import random
import threading
import tracemalloc
from contextlib import aclosing, suppress
from pathlib import Path

import pytest

from tests.support.chat import Chat, assert_provenance_is_exact, eventually
from tests.support.dialects import WIRES, Say, refusal
from tether_tui.core import events, protocol
from tether_tui.core.errors import UsageError
from tether_tui.core.request import Options
from tether_tui.render.viewport import Viewport
from tether_tui.runtime import Launch, LocalRuntime
from tether_tui.sessions import conversations, tree

WALKS = int(os.environ.get("WALKS", "5"))


def any_reply(rng):
    calls = rng.choice(
        [[], [], [("list_files", {})], [("run_command", {"command": "sleep 0.02"}), ("read_file", {})]]
    )
    say = Say(
        ["**Some** ", "words\n\n"] * 8, ["hm "] * rng.choice([0, 3]), calls, interval=rng.choice([0, 0.002])
    )
    say.frames = rng.choice([None, None, None, 5])
    return refusal(500, "down", retry_after="0.01") if rng.random() < 0.1 else say


def children():
    parents = {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):  # it has just ended
            parents[stat.parent.name] = int(stat.read_text().rpartition(")")[2].split()[1])
    return [pid for pid, parent in parents.items() if parent == os.getpid()]


class Walker:
    def __init__(self, runtime, ids, rng):
        self.runtime, self.ids, self.rng, self.viewport = runtime, ids, rng, Viewport()
        self.chat = self.reading = None

    async def leave(self):
        if self.reading:
            self.reading.cancel()
            await asyncio.gather(self.reading, return_exceptions=True)
            await self.chat.envelopes.aclose()

    async def look_at(self, conversation):
        await self.leave()
        self.chat = Chat(self.runtime, conversation)
        await self.chat.until(events.ConversationReset)
        self.reading = asyncio.create_task(self.chat.until(type(None)))

    async def step(self):
        rng, chat = self.rng, self.chat
        message = rng.choice(chat.state.messages).id if chat.state.messages else "none"
        question = chat.state.approvals[0].id if chat.state.approvals else "none"
        moves = [
            *[lambda: chat.do(protocol.Send, "a prompt")] * 3,
            *[lambda: chat.do(protocol.Approve, question, rng.choice(["once", "deny", "conversation"]))] * 3,
            *[lambda: chat.do(protocol.Cancel)] * 2,
            lambda: chat.do(protocol.Edit, message, "an edit"),
            lambda: chat.do(protocol.Regenerate, message),
            lambda: chat.do(protocol.SwitchBranch, message, 1),
            lambda: chat.do(rng.choice([protocol.Continue, protocol.Compact, protocol.Unqueue])),
            lambda: self.look_at(rng.choice(self.ids)),  # a switch, or a reconnection
        ]
        with suppress(UsageError):
            await rng.choice(moves)()
        await asyncio.sleep(rng.choice([0, 0, 0.003, 0.03]))
        self.viewport.width = rng.randint(10, 120)
        self.viewport.update(self.chat.state, [])
        self.viewport.scroll(rng.randint(-30, 30))
        self.viewport.lay_out(rng.randint(1, 40))

    async def check(self):
        chat, conversation = self.chat, await self.runtime.conversation(self.chat.id)
        await chat.do(protocol.Cancel)
        await conversation.until_idle()
        await eventually(lambda: chat.seen[-1].seq == conversation.outlet.router.seq)
        head = (await self.runtime.database.read(conversations.get, chat.id)).head
        stored = await self.runtime.database.read(tree.page, chat.id, head, len(chat.state.messages))

        def essence(message):
            calls = [
                (call.id, call.result)
                for call in message.calls
                if call.result and "before this call" not in call.result.content
            ]
            return (
                message.id,
                message.parent,
                message.text,
                message.thinking,
                message.finish,
                message.branch,
                calls,
            )

        assert list(map(essence, chat.state.messages)) == list(map(essence, stored))
        assert not (chat.state.is_busy or chat.state.streaming or chat.state.approvals)
        entries = await chat.log()
        assert_provenance_is_exact(entries)
        turns = [entry["type"] for entry in entries if entry["type"].startswith("turn/")]
        assert turns == ["turn/start", "turn/end"] * (len(turns) // 2)
        assert not any(
            entry["data"].get("error", {}) and entry["data"]["error"]["kind"] == "internal"
            for entry in entries
        )


@pytest.mark.parametrize("seed", range(WALKS))
async def test_the_store_agrees_with_the_log_and_nothing_leaks(seed, server, home, folder):
    wire, replies = WIRES[seed % len(WIRES)], random.Random(seed)
    server.otherwise = lambda _: any_reply(replies)
    gc.collect()
    before = len(asyncio.all_tasks()), set(children())
    async with LocalRuntime(
        Launch(home, server.url(wire), wire, options=Options("m"), retries=1, folder=folder)
    ) as runtime:
        walker = Walker(
            runtime, [(await runtime.call(protocol.New())).id for _ in range(2)], random.Random(seed)
        )
        await walker.look_at(walker.ids[0])
        for number in range(1, 161):
            await walker.step()
            if number % 20 == 0:
                await walker.check()
        await walker.leave()
    await eventually(lambda: (len(asyncio.all_tasks()), set(children())) == before)
    # The server keeps a thread for each connection that is still open.
    await eventually(lambda: not any("process_request" in thread.name for thread in threading.enumerate()))


async def test_memory_is_flat_over_many_turns(start_chat, tmp_path, monkeypatch):
    turns = int(os.environ.get("TURNS", "150"))
    monkeypatch.setattr("tether_tui.stream.router.RETAINED", 50)
    (script := tmp_path / "s.json").write_text(json.dumps([{"kind": "text", "text": "ok"}] * (turns + 60)))
    chat = await start_chat(base_url=None, options=Options(), replies=str(script), is_attended=False)

    async def used_after(count):
        for _ in range(count):
            await chat.do(protocol.Send, "hi")
            async for envelope in chat.envelopes:
                if envelope.type == "turn.completed":
                    break
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        async with aclosing(chat.envelopes):
            warm = await used_after(60)
            assert await used_after(turns) - warm < 50_000 + 20 * turns
    finally:
        tracemalloc.stop()


class HangingUp:
    def __iter__(self):
        yield "partial"
        raise ConnectionResetError


ENDINGS = {
    "finished": Say(),
    "cut": Say(frames=1),
    "dropped": Say(HangingUp()),
    "malformed": Say(raw=b"data: {\n\n"),
    "stopped": Say(frames=1, stalls=True),
    "unanswered": Say(mute=True),
    "refused": refusal(400, "no"),
}


@pytest.mark.parametrize("say", ENDINGS.values(), ids=ENDINGS)
async def test_sent_requests_are_freed_without_waiting_for_the_collector(start_chat, server, say):
    """Each holds the whole conversation, attachments too, and the collector seldom runs."""
    size = 200_000
    server.otherwise = lambda _: say
    chat = await start_chat(options=Options(model="m", system="x" * size))
    gc.disable()
    tracemalloc.start()
    try:
        for number in range(1, 7):
            await chat.do(protocol.Send, "hi")
            await eventually(lambda number=number: len(server.exchanges) == number)
            if say.stalls:
                await chat.until(events.TextDelta)
            await (chat.stop() if say.stalls or say.mute else chat.finish())
        ours = tracemalloc.take_snapshot().filter_traces([tracemalloc.Filter(True, "*/tether_tui/*")])
    finally:
        tracemalloc.stop()
        gc.enable()
    assert sum(trace.size >= size for trace in ours.traces) == 1  # the inspector shows the latest
