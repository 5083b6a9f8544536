"""Checks the order and size of a client's updates, and closes the client however the reading ends."""

from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, asynccontextmanager

from tether_tui.core import limits
from tether_tui.core.errors import TetherError
from tether_tui.core.request import Request
from tether_tui.core.text import one_line, quantity
from tether_tui.core.updates import CallFragment, CallStarted, Finish, Opened, Text, Thinking, Update
from tether_tui.llm.client import Client

# Each of these has a case of its own, so one that reaches the last case is malformed or out of order.
_ORDERED_UPDATES = (Text, Thinking, CallFragment, CallStarted, Opened)


@asynccontextmanager
async def guarded(client: Client, request: Request) -> AsyncIterator[AsyncIterator[Update]]:
    """A stop interrupts the whole block, whether it is waiting for the server or for its own consumer."""
    with request.cancellation.scope("guard"):
        async with aclosing(client(request)) as source, aclosing(_checked(source, request)) as updates:
            yield updates


async def _checked(source: AsyncIterator[Update], request: Request) -> AsyncGenerator[Update]:
    raise_if_stopped = request.cancellation.check
    is_open = False
    finish: Finish | None = None
    reply_size = 0
    argument_sizes: dict[str, int] = {}
    async for update in source:
        raise_if_stopped()
        if finish:
            raise _protocol_error("went on after its end")
        match update:
            case Text() | Thinking() if is_open and type(update.text) is str:
                reply_size += len(update.text)
            case CallFragment(call_id, str(text)) if call_id in argument_sizes:
                argument_sizes[call_id] += len(text)
                reply_size += len(text)
                if argument_sizes[call_id] > limits.ARGUMENT_CHARACTERS:
                    raise _too_long("A tool call's arguments are", limits.ARGUMENT_CHARACTERS)
            case CallStarted(call_id, str()) if is_open:
                argument_sizes[call_id] = 0
            case Opened(provider) if not is_open:
                if provider != request.model.provider:
                    raise _protocol_error(f"came from {provider}, not from {request.model.provider}")
                is_open = True
            case Finish() if is_open or update.error:
                finish = update  # held back until it is known to be the last
                continue
            case _ if not is_open or not isinstance(update, Update) or isinstance(update, _ORDERED_UPDATES):
                raise _protocol_error(f"has a malformed or misplaced update: {one_line(repr(update))}")
        if reply_size > limits.REPLY_CHARACTERS:
            raise _too_long("The reply is", limits.REPLY_CHARACTERS)
        yield update
        raise_if_stopped()
    raise_if_stopped()
    if finish is None:
        raise _protocol_error("ended without saying how")
    yield finish


def _protocol_error(problem: str) -> TetherError:
    return TetherError("protocol", f"The reply {problem}.")


def _too_long(subject: str, limit: int) -> TetherError:
    return TetherError("limit", f"{subject} longer than the limit of {quantity(limit)} characters.")
