"""The guard: holds any client to the rules of the seam, and closes it however the reading ends."""

from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, asynccontextmanager

from tether_tui.core import limits
from tether_tui.core.errors import TetherError
from tether_tui.core.request import Request
from tether_tui.core.text import one_line, quantity
from tether_tui.core.updates import CallFragment, CallStarted, Finish, Opened, Text, Thinking, Update
from tether_tui.llm.client import Client


@asynccontextmanager
async def guarded(client: Client, request: Request) -> AsyncIterator[AsyncIterator[Update]]:
    """A stop interrupts the whole block, whether it is waiting for the server or for its own consumer."""
    with request.cancellation.scope("guard"):
        async with aclosing(client(request)) as source, aclosing(_checked(source, request)) as updates:
            yield updates


async def _checked(source: AsyncIterator[Update], request: Request) -> AsyncGenerator[Update]:
    check = request.cancellation.check
    is_open = False
    finish: Finish | None = None
    reply_size = 0
    argument_sizes: dict[str, int] = {}
    async for update in source:
        check()
        if finish:
            raise _broken("went on after its end")
        match update:
            case Text() | Thinking() if is_open and type(update.text) is str:
                reply_size += len(update.text)
                if reply_size > limits.REPLY_CHARACTERS:
                    raise _too_long("The reply is", limits.REPLY_CHARACTERS)
            case CallFragment(call_id, str(text)) if call_id in argument_sizes:
                argument_sizes[call_id] += len(text)
                reply_size += len(text)
                if argument_sizes[call_id] > limits.ARGUMENT_CHARACTERS:
                    raise _too_long("A tool call's arguments are", limits.ARGUMENT_CHARACTERS)
                if reply_size > limits.REPLY_CHARACTERS:
                    raise _too_long("The reply is", limits.REPLY_CHARACTERS)
            case CallStarted(call_id, str()) if is_open:
                argument_sizes[call_id] = 0
            case Opened(provider) if not is_open:
                if provider != request.model.provider:
                    raise _broken(f"came from {provider}, not from {request.model.provider}")
                is_open = True
            case Finish() if is_open or update.error:
                finish = update  # held back until it is known to be the last
                continue
            case _ if not is_open or not isinstance(update, Update) or isinstance(update, _CHECKED_ABOVE):
                raise _broken(f"has a malformed or misplaced update: {one_line(repr(update))}")
        yield update
        check()
    check()
    if finish is None:
        raise _broken("ended without saying how")
    yield finish


_CHECKED_ABOVE = (Text, Thinking, CallFragment, CallStarted, Opened)


def _broken(problem: str) -> TetherError:
    return TetherError("protocol", f"The reply {problem}.")


def _too_long(subject: str, limit: int) -> TetherError:
    return TetherError("limit", f"{subject} longer than the limit of {quantity(limit)} characters.")
