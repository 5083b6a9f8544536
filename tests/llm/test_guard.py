import pytest

from tether_tui.core import limits
from tether_tui.core.cancellation import StoppedError
from tether_tui.core.errors import TetherError
from tether_tui.core.request import ModelInfo, Request
from tether_tui.core.updates import CallFragment, CallStarted, Finish, Opened, Text
from tether_tui.llm.guard import guarded

OPENED, END = Opened("p"), Finish("stop")


class Source:
    def __init__(self, *updates):
        self.updates, self.was_started, self.was_closed = updates, False, False
        self.request = Request(ModelInfo("p", "m"), ())

    async def client(self, _):
        self.was_started = True
        try:
            for update in self.updates:
                yield update
        finally:
            self.was_closed = True

    async def read(self):
        async with guarded(self.client, self.request) as stream:
            return [update async for update in stream]


async def test_a_sound_reply_passes_unchanged():
    assert await Source(OPENED, Text("a"), END).read() == [OPENED, Text("a"), END]


@pytest.mark.parametrize(
    ("updates", "problem"),
    [
        ([Opened("other"), END], "came from other"),
        ([OPENED, Text("a")], "without saying how"),
        ([OPENED, END, END], "after its end"),
        ([OPENED, None, END], "malformed"),
        ([OPENED, Text(7), END], "malformed"),
        ([Text("a"), END], "misplaced"),
        ([OPENED, CallFragment("never started", "{"), END], "misplaced"),
        ([OPENED, *[Text("x" * limits.MB)] * 33], "reply is longer than the limit"),
        ([OPENED, CallStarted("c", "t"), *[CallFragment("c", "x" * limits.MB)] * 17], "arguments are longer"),
    ],
)
async def test_a_broken_reply_is_refused_and_its_source_closed(updates, problem):
    source = Source(*updates)
    with pytest.raises(TetherError, match=problem):
        await source.read()
    assert source.was_closed


async def test_a_request_that_is_already_cancelled_never_starts():
    source = Source(OPENED, END)
    source.request.cancellation.request()
    with pytest.raises(StoppedError):
        await source.read()
    assert not source.was_started
