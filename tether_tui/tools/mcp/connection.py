"""One session with a server, from its start to its end."""

import asyncio
import logging
import tempfile
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, suppress
from os.path import isdir
from pathlib import Path

from mcp import Client, types
from mcp.shared.exceptions import ConnectionClosedError
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from tether_tui import __version__
from tether_tui.core.text import one_line
from tether_tui.tools.mcp.callers import Callers
from tether_tui.tools.mcp.failures import explained
from tether_tui.tools.mcp.offers import Offers
from tether_tui.tools.mcp.setup import Setup
from tether_tui.tools.mcp.signin import SIGN_IN_SECONDS, SignIn
from tether_tui.tools.mcp.transports import Transports
from tether_tui.tools.tool import ToolError

_START_SECONDS = 60
_LONGEST_PAUSE_SECONDS = 60
_LIST_CHANGES = (
    types.ToolListChangedNotification,
    types.PromptListChangedNotification,
    types.ResourceListChangedNotification,
)

# Without a handler, Python would print the SDK's log records over the screen.
logging.getLogger().addHandler(logging.NullHandler())


class Connection:
    def __init__(self, setup: Setup, offers: Offers, callers: Callers) -> None:
        self.settled = asyncio.Event()  # its tools are known, or it has failed
        self.listed = asyncio.Event()  # so are its prompts and resources
        self.has_current_tools = asyncio.Event()  # clear from the news of a change until the new list
        self.is_over = False  # it takes no new requests
        self.failure = ""
        self._setup = setup
        self._offers = offers
        self._callers = callers
        self._client: Client | None = None
        self._requests = 0
        self._ended = asyncio.Event()
        self._changed = asyncio.Event()
        self._stderr = tempfile.TemporaryFile("a+b")  # noqa: SIM115  # closed when the task ends
        self._transports = Transports(setup, self._stderr, self._on_closed)
        self.task = asyncio.create_task(self._run())
        self.task.add_done_callback(self._clean_up)

    async def request[T](self, work: Callable[[Client], Awaitable[T]]) -> T:
        await self.settled.wait()
        if self._client is None:
            raise ToolError(f"{self._setup.name} is not ready. {self.failure}")
        self._requests += 1
        try:
            return await work(self._client)
        finally:
            self._requests -= 1
            if self.is_over:
                self.retire()

    def retire(self) -> None:
        """Ends it once the requests that are under way have had their answers."""
        self.is_over = True
        if not self._requests:
            self._ended.set()

    def explain(self, error: BaseException) -> str:
        problem = explained(error, self._setup, self._transports.refusal)
        is_down = self._client is None or isinstance(error, ConnectionClosedError)
        return self._with_last_lines(problem) if is_down else self._setup.redact(problem)

    async def _run(self) -> None:
        try:
            async with AsyncExitStack() as stack:
                async with asyncio.timeout(_START_SECONDS + SIGN_IN_SECONDS * bool(self._callers)):
                    client = await self._connect(stack)
                    await self._offers.list_tools(client)
                self._client = client
                self.settled.set()
                for errand in (self._keep_listed(client), self._listen(client)):
                    stack.callback(asyncio.create_task(errand).cancel)
                await self._ended.wait()
        except Exception as error:
            self.failure = self.explain(error)

    def _clean_up(self, _: object) -> None:
        self._client, self.is_over = None, True
        self._stderr.close()
        for event in (self.settled, self.listed, self.has_current_tools):
            event.set()

    async def _connect(self, stack: AsyncExitStack) -> Client:
        failures = []
        for transport, mode in self._transports.attempts(await SignIn(self._setup, self._callers).auth()):
            client = Client(
                transport,
                mode=mode,
                client_info=types.Implementation(name="tether", title="Tether", version=__version__),
                elicitation_callback=self._callers.elicit,
                list_roots_callback=self._list_roots,
                message_handler=self._on_message,
                middleware=[self._offers.mend_tools],
                validate_tool_results=False,  # The call has run, so the model should see whatever it gave.
                cache=None,
            )
            try:
                return await stack.enter_async_context(client)
            except Exception as error:
                failures.append(error)
        raise failures[0]

    async def _keep_listed(self, client: Client) -> None:
        while True:
            if not self._changed.is_set():
                self.has_current_tools.set()
            await self._offers.list_the_rest(client)
            self.listed.set()
            await self._changed.wait()
            self._changed.clear()
            with suppress(Exception):  # A list that cannot be had is no reason to end a call.
                await self._offers.list_tools(client)

    async def _listen(self, client: Client) -> None:
        """Newer versions of MCP announce changes only to a client that asks. They reach `_on_message`."""
        able = client.server_capabilities
        may_change = any(one and one.list_changed for one in (able.tools, able.prompts, able.resources))
        pause = 1
        while may_change and client.protocol_version in MODERN_PROTOCOL_VERSIONS:
            with suppress(Exception):  # Proxies cut idle streams, and servers restart.
                async with client.listen(
                    tools_list_changed=True, prompts_list_changed=True, resources_list_changed=True
                ) as changes:
                    if pause > 1:
                        self._changed.set()  # for what was missed meanwhile
                    async for _ in changes:
                        pass
            await asyncio.sleep(pause := min(2 * pause, _LONGEST_PAUSE_SECONDS))

    async def _on_message(self, message: object) -> None:
        if isinstance(message, _LIST_CHANGES):
            self.has_current_tools.clear()
            self._changed.set()

    async def _list_roots(self, context: object) -> types.ListRootsResult:
        """Some servers take roots in place of the folders in their arguments, so those are roots too."""
        named = (path for path in map(Path, self._setup.settings.args) if path.is_absolute())
        folders = dict.fromkeys([self._setup.folder, *filter(isdir, named)])
        roots = [{"uri": folder.as_uri(), "name": folder.name} for folder in folders]
        return types.ListRootsResult.model_validate({"roots": roots})

    def _on_closed(self) -> None:
        if self._client and not self.is_over:
            self.failure = self._with_last_lines("It stopped, and starts again when it is next used.")
            self.retire()

    def _with_last_lines(self, problem: str) -> str:
        lines = [problem, *(() if self._stderr.closed else self._transports.last_lines)]
        return "\n".join(one_line(self._setup.redact(line), 400) for line in lines)
