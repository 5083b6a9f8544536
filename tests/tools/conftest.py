import pytest

from tests.support.dialects import Say
from tests.support.terminal import environment
from tether_tui.core import events


@pytest.fixture
def use(start_chat, server):
    """Has the model make one call, with nobody there to ask, and gives its result."""

    async def call(name, environ=None, allow=("*",), **arguments):
        server.plan(Say("", calls=[(name, arguments)]))
        chat = await start_chat(allow=tuple(allow), is_attended=False, environ=environment(**environ or {}))
        assert (await chat.ask()).reason == "stop", "whatever the tool did, the turn goes on"
        return chat.all(events.ToolCallResult)[0]

    return call
