"""A conversation on a real runtime, driven as a viewer would."""

import asyncio
import json
from contextlib import suppress
from pathlib import Path

from msgspec.structs import asdict

from tests.support.terminal import PATIENCE
from tether_tui.core import events, protocol
from tether_tui.sessions import log
from tether_tui.state.store import Store


async def eventually(condition, seconds=PATIENCE):
    async with asyncio.timeout(seconds):
        while not condition():
            await asyncio.sleep(0.005)


def is_running(pid):
    with suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    return False


class Chat:
    def __init__(self, runtime, conversation):
        self.runtime, self.id = runtime, conversation
        self.store, self.seen = Store(), []
        self.envelopes = runtime.subscribe(conversation)

    @property
    def state(self):
        return self.store.state

    async def do(self, command, *arguments, **named):
        return await self.runtime.call(command(self.id, *arguments, **named))

    async def until(self, kind):
        async with asyncio.timeout(PATIENCE):
            async for envelope in self.envelopes:
                self.store.apply(envelope)
                self.seen.append(envelope)
                if isinstance(envelope.data, kind):
                    return envelope.data
        raise AssertionError("the subscription ended")

    async def until_state(self, condition):
        while not condition(self.state):
            await self.until(object)

    async def quit(self):
        await self.runtime.__aexit__()

    async def finish(self):
        return await self.until(events.TurnCompleted)

    async def ask(self, text="hi", attachments=()):
        await self.do(protocol.Send, text, attachments)
        return await self.finish()

    async def stop(self):
        await self.do(protocol.Cancel)
        return await self.finish()

    async def answer(self, decision, reason=""):
        question = await self.until(events.ApprovalRequested)
        await self.do(protocol.Approve, question.id, decision, reason)
        return question

    def all(self, kind):
        return [envelope.data for envelope in self.seen if isinstance(envelope.data, kind)]

    async def log(self):
        stored = await self.runtime.database.read(log.events, self.id)
        return [{"seq": one.seq, "type": one.type, "data": json.loads(bytes(one.data))} for one in stored]


def essence(message):
    """What a viewer's message and the log's have in common: all but the wire, later forks and JSON's spacing."""
    calls = [asdict(call) | {"arguments": json.loads(call.arguments)} for call in message.calls]
    return asdict(message) | {"wire": "", "branch": None, "calls": calls}


def assert_provenance_is_exact(entries):
    chunks = {entry["seq"]: entry["data"] for entry in entries if entry["type"] == "assistant/chunk"}
    for message in (entry["data"] for entry in entries if entry["type"] == "assistant/message"):
        sources = [chunks.pop(seq) for seq in message["source_event_seqs"]]
        for channel in ("text", "thinking"):
            assert "".join(one["content"] for one in sources if one["channel"] == channel) == message.get(
                channel, ""
            )
    assert not chunks, "every chunk belongs to exactly one message"
