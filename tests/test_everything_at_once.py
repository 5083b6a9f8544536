"""Seeded walks over all that a user can do, checking that the store agrees with the log and nothing leaks."""

import asyncio
import gc
import json
import os
import random
import signal
import sqlite3
import tracemalloc
from contextlib import aclosing, closing, suppress
from itertools import repeat
from pathlib import Path

import pytest
from msgspec.structs import replace

from tests.support.chat import Chat, assert_provenance_is_exact, essence, eventually
from tests.support.dialects import WIRES, Say, refusal
from tests.support.terminal import PATIENCE, wait_until
from tether_tui.core import events, protocol
from tether_tui.core.errors import UsageError
from tether_tui.core.inspection import Pace
from tether_tui.core.request import Options
from tether_tui.render.viewport import Viewport
from tether_tui.runtime import Launch, LocalRuntime
from tether_tui.sessions import tree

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


class User:
    """What the person at all the windows has typed and set."""

    def __init__(self, rng):
        self.rng, self.words, self.settings = rng, [], {}

    def word(self):
        self.words.append(word := f"<{len(self.words)}>")
        return word


class Window:
    """A Tether with a viewer on it, which treats its draft as the app does."""

    def __init__(self, launch, user):
        self.launch, self.user, self.rng, self.viewport = launch, user, user.rng, Viewport()
        self.runtime = LocalRuntime(launch)
        self.chat = self.reading = None
        self.draft = ""

    async def freeze(self):
        """It takes no envelope until it next looks at a conversation."""
        await self.chat.do(protocol.Tune, pace=Pace(paused=True))

    async def leave(self):
        if self.reading:
            self.reading.cancel()
            await asyncio.gather(self.reading, return_exceptions=True)
            await self.chat.envelopes.aclose()

    async def quit(self):
        await self.leave()
        await self.runtime.__aexit__()

    async def restart(self):
        await self.quit()
        self.runtime = LocalRuntime(self.launch)
        await self.look_at(self.chat.id)

    async def look_at(self, conversation):
        await self.leave()
        self.draft = (await self.runtime.call(protocol.Open(conversation))).draft
        self.chat = Chat(self.runtime, conversation)
        await self.chat.until(events.ConversationReset)
        self.reading = asyncio.create_task(self.keep_reading())

    async def keep_reading(self):
        async for envelope in self.chat.envelopes:
            self.chat.store.apply(envelope)
            self.chat.seen.append(envelope)

    async def write(self, text):
        self.draft = text
        await self.chat.do(protocol.SaveDraft, text)

    async def send(self, command, *arguments):
        await self.write(self.draft + self.user.word())
        await self.chat.do(command, *arguments, self.draft)
        await self.write("")

    async def take_back(self, command):
        await self.write("".join(prompt.text for prompt in await self.chat.do(command)) + self.draft)

    async def choose(self, name, value):
        if name == "title":
            await self.chat.do(protocol.Rename, value)
        else:
            await self.chat.do(protocol.Configure, replace(self.chat.state.options, **{name: value}), (name,))
        self.user.settings[self.chat.id, name] = value

    async def step(self, conversations):
        rng, chat, state = self.rng, self.chat, self.chat.state
        run = rng.choice(state.runs).id if state.runs else "none"
        message = rng.choice([one.id for one in state.column(run).messages] or ["none"])
        question = state.approvals[0].id if state.approvals else "none"
        number = rng.randrange(100)
        moves = [
            *[lambda: self.send(rng.choice([protocol.Send, protocol.Steer]))] * 5,
            *[lambda: chat.do(protocol.Approve, question, rng.choice(["once", "deny", "conversation"]))] * 3,
            *[lambda: self.take_back(rng.choice([protocol.Cancel, protocol.Cancel, protocol.Unqueue]))] * 2,
            lambda: self.write(self.draft + self.user.word()),
            lambda: self.send(protocol.Edit, message),
            lambda: chat.do(protocol.Regenerate, rng.choice([message, None])),
            lambda: chat.do(protocol.SwitchBranch, message, 1),
            lambda: chat.do(rng.choice([protocol.Continue, protocol.Compact, protocol.ShowComparison])),
            lambda: chat.do(protocol.Compare, ("a", "b"), again=number < 50),
            lambda: chat.do(rng.choice([protocol.Keep, protocol.Continue, protocol.Cancel]), run=run),
            lambda: self.choose(
                *rng.choice(
                    [
                        ("title", f"t{number}"),
                        ("system", f"s{number}"),
                        ("system", None),
                        ("top_p", number / 100),
                    ]
                )
            ),
            lambda: self.look_at(rng.choice(conversations)),  # a switch, or a reconnection
            lambda: rng.choice([self.freeze, self.restart])(),
        ]
        with suppress(UsageError):
            await rng.choice(moves)()
        await asyncio.sleep(rng.choice([0, 0, 0.003, 0.03]))
        self.viewport.width = rng.randint(10, 120)
        self.viewport.update(self.chat.state.column(run))
        self.viewport.scroll(rng.randint(-30, 30))
        self.viewport.lay_out(rng.randint(1, 40))

    async def come_to_rest(self):
        await self.take_back(protocol.Cancel)
        await self.chat.do(protocol.Tune, pace=Pace())
        await (await self.runtime.conversation(self.chat.id)).until_idle()

    async def check(self):
        """What its viewer has folded together from envelopes is what the log holds."""
        chat, conversation = self.chat, await self.runtime.conversation(self.chat.id)
        await eventually(lambda: not conversation.outlet.is_backed_up)  # it may have been frozen until now
        self.draft = (await self.runtime.call(protocol.Open(chat.id))).draft
        async with conversation.lock:
            await eventually(lambda: chat.seen[-1].seq == conversation.outlet.router.seq)
            assert not chat.state.is_busy
            assert [run.id for run in chat.state.runs] == [run.id for run in conversation.runs if run.id]
            for run in conversation.runs:
                state = chat.state.column(run.id)
                stored = await self.runtime.database.read(
                    tree.page, chat.id, run.head, len(state.messages) or 1
                )
                assert list(map(essence, state.messages)) == list(map(essence, stored))
                assert not (
                    state.is_busy or state.streaming or state.approvals or state.queue or state.steering
                )


def assert_log_is_sound(entries):
    assert_provenance_is_exact(entries)
    started, ended = (
        [one["data"] for one in entries if one["type"] == f"turn/{kind}"] for kind in ("start", "end")
    )
    assert sorted(one["turn"] for one in started) == sorted(one["turn"] for one in ended)
    assert [one for one in ended if one["error"] and one["error"]["kind"] in ("internal", "storage")] == []


@pytest.mark.parametrize("seed", range(WALKS))
async def test_two_windows_lose_no_word_and_no_setting_and_nothing_leaks(
    seed, server, home, folder, monkeypatch
):
    monkeypatch.setattr("tether_tui.runtime.local.FOLLOW_SECONDS", 0.05)
    wire, replies, user = WIRES[seed % len(WIRES)], random.Random(seed), User(random.Random(seed))
    server.otherwise = lambda _: any_reply(replies)
    gc.collect()
    before = len(asyncio.all_tasks()), set(children())
    launch = Launch(home, server.url(wire), wire, options=Options("m"), retries=1, folder=folder)
    windows = [Window(launch, user), Window(launch, user)]
    try:
        ids = [(await windows[0].runtime.call(protocol.New())).id for _ in range(2)]
        for window in windows:
            await window.look_at(ids[0])
        for number in range(1, 211):
            await user.rng.choice([*windows, windows[0]]).step(ids)
            if number % 25 == 0:
                for window in windows:
                    await window.come_to_rest()
                for window in windows:
                    await window.check()
    finally:
        for window in windows:
            await window.quit()

    kept = ""
    async with LocalRuntime(launch) as runtime:
        for conversation in ids:
            kept += (await runtime.call(protocol.Open(conversation))).draft
            assert_log_is_sound(entries := await Chat(runtime, conversation).log())
            kept += "".join(one["data"]["text"] for one in entries if one["type"] == "user/message")
        for (conversation, name), value in user.settings.items():
            state = (await runtime.conversation(conversation)).view.state
            assert (state.title if name == "title" else getattr(state.options, name)) == value
    assert [word for word in user.words if word not in kept] == []
    await eventually(lambda: (len(asyncio.all_tasks()), set(children())) == before)
    await eventually(lambda: all(connection.fileno() < 0 for connection in server.connections))


@pytest.mark.parametrize("seed", range(max(1, WALKS // 4)))
def test_frozen_terminals_that_are_closed_lose_no_word(seed, server, open_terminal, tether, flags, home):
    """Two real apps on one conversation. Each is told to quit whatever it is doing, even while frozen."""
    user = User(rng := random.Random(seed))
    server.otherwise = lambda _: Say(repeat("flood " * 50), interval=0.002)
    server.plan(Say("the start"))
    tether(*flags, "--send", "hi")

    def stored():
        with closing(sqlite3.connect(home / "tether.db")) as db:
            return str(
                db.execute(
                    "SELECT text FROM drafts UNION SELECT text FROM messages WHERE role = 'user'"
                ).fetchall()
            )

    def close(terminal):
        terminal.process.send_signal(rng.choice([signal.SIGTERM, signal.SIGHUP]))
        terminal.process.wait(PATIENCE)

    terminals = [open_terminal("-c", ready="the start") for _ in range(2)]
    for _ in range(12):
        terminal = rng.choice(terminals)
        rng.choice([terminal.is_reading.set, terminal.is_reading.clear])()
        terminal.type(rng.choice(["", "\r", "\r", "\x1b[27u"]) + user.word())
        wait_until(lambda: user.words[-1] in stored(), stored)
    for terminal in terminals:
        close(terminal)
    assert [word for word in user.words if word not in stored()] == []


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
