"""All the tools there are: the built-in ones, a program's own, and those of the MCP servers that are up."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from msgspec.structs import replace

from tether_tui.config.files import suggestion
from tether_tui.config.keyring import Keyring
from tether_tui.config.servers import load_servers
from tether_tui.config.settings import McpServer, Settings
from tether_tui.core.errors import UsageError
from tether_tui.core.protocol import ToolStatus
from tether_tui.core.questions import Ask
from tether_tui.core.request import ToolSpec
from tether_tui.core.threads import stoppable
from tether_tui.tools.mcp import McpServers
from tether_tui.tools.mcp.tokens import TokenStore
from tether_tui.tools.names import unique_name, valid_name
from tether_tui.tools.rules import Rule
from tether_tui.tools.secrets import Secrets
from tether_tui.tools.tool import Tool
from tether_tui.tools.workspace import Workspace
lazy from tether_tui.tools.builtin import ToolContext
lazy from tether_tui.tools.command import RunCommand
lazy from tether_tui.tools.fetching import FetchUrl
lazy from tether_tui.tools.mcp.setup import Setup
lazy from tether_tui.tools.reading import ListFiles, ReadFile
lazy from tether_tui.tools.searching import SearchFiles
lazy from tether_tui.tools.writing import EditFile, WriteFile

# As in AUTH_MODE=password. Hiding it everywhere would garble ordinary text.
_WORD_OR_PATH = re.compile(r"[a-z_-]{1,19}|/[\w./-]+")


class Toolbox:
    def __init__(
        self,
        settings: Settings,
        workspace: Workspace,
        environ: Mapping[str, str],
        keyring: Keyring,
        *,
        can_ask: bool,
        own_tools: Sequence[Tool] = (),
    ) -> None:
        """If nobody can be asked, only the tools that a rule names exist. `own_tools` never ask."""
        self.workspace = workspace
        self.folder = workspace.root
        self.can_ask = can_ask
        self.secrets = Secrets(environ, keyring.variables, settings.pass_env, keyring.redact)
        own_rules = (Rule(valid_name(tool.spec.name)) for tool in own_tools)
        self.rules = list(dict.fromkeys([*map(Rule.parse, settings.allow), *own_rules]))
        self._own_tools = own_tools
        self._builtins: list[Tool] = []
        self._owners: dict[str, str] = {}  # the server of each MCP tool, by the tool's name
        self.servers = self._set_up_servers(settings, keyring)

    def start(self) -> None:
        self.servers.start()

    async def settle(self) -> None:
        await self.servers.settle()

    async def close(self) -> None:
        await self.servers.close()

    async def offered(self, ask: Ask | None = None, *, only_reading: bool = False) -> dict[str, Tool]:
        """`ask` is for what a server wants to know during a call."""
        if self.can_ask:
            await self.servers.wait_briefly(self._is_named_by_a_rule)
        tools = await (self._all(ask) if self.can_ask else self._named_by_rules())
        return {name: tool for name, tool in tools.items() if tool.is_read_only or not only_reading}

    def instructions_for(self, tools: Iterable[ToolSpec]) -> list[str]:
        """What the servers of these tools have to say to the model."""
        servers = dict.fromkeys(self._owners[tool.name] for tool in tools if tool.name in self._owners)
        return [
            f"The MCP server {name} says this about its tools:\n\n{self.secrets.fit_for_model(text)}"
            for name in servers
            if (text := self.servers.instructions_of(name))
        ]

    async def statuses(self) -> tuple[ToolStatus, ...]:
        ready = (
            ToolStatus(
                name, tool.spec.description, self._never_asks(name), "", tool.server, _tokens(tool.spec)
            )
            for name, tool in (await self._all()).items()
        )
        problems = self.servers.problems.items()
        return (*ready, *(ToolStatus(name, "MCP server", problem=why, server=name) for name, why in problems))

    def _set_up_servers(self, settings: Settings, keyring: Keyring) -> McpServers:
        paths, environ = self.workspace.paths, self.secrets.environ
        tokens = TokenStore(paths.mcp_tokens, keyring.hide)
        setups, faults = [], {}
        for name, server in load_servers(paths, settings, environ, self.folder).items():
            is_needed = self.can_ask or self._is_named_by_a_rule(name)
            if isinstance(server, str):
                if is_needed or name == paths.mcp_servers.name:
                    faults[name] = server
                continue
            for secret in self._secrets_of(server):
                keyring.hide(secret)
            if is_needed and not server.disabled:
                setups.append(Setup(name, server, self.folder, environ, tokens, self.secrets.redact))
        return McpServers(setups, faults if self.can_ask or self.rules else {})

    def _secrets_of(self, server: McpServer) -> Iterator[str]:
        named = {**server.env, **server.headers, "client_secret": server.oauth.client_secret or ""}
        for name, value in named.items():
            secret = value.rpartition(" ")[2]  # without a word such as "Bearer"
            if self.secrets.is_secret(name) and not _WORD_OR_PATH.fullmatch(secret):
                yield secret

    def _is_named_by_a_rule(self, server: str) -> bool:
        start = valid_name(server)[:50]  # the end of a longer name may be replaced by a digest
        return any(rule.may_apply_to(start) for rule in self.rules)

    def _never_asks(self, tool: str) -> bool:
        return any(rule.is_for_whole_tool and rule.applies_to(tool) for rule in self.rules)

    async def _named_by_rules(self) -> dict[str, Tool]:
        """Waits for the servers, which is right only when no person is waiting."""
        if not self.rules:
            return {}
        await self.settle()
        tools = await self._all()
        for rule in self.rules:
            if not any(map(rule.applies_to, tools)):
                problems = [f"{name}: {why}" for name, why in self.servers.problems.items()]
                hint = "\n".join([suggestion(rule.tool, tools), *problems])
                raise UsageError(f"There is no tool called {rule.tool}.", hint)
        return {
            name: tool for name, tool in tools.items() if any(rule.applies_to(name) for rule in self.rules)
        }

    async def _all(self, ask: Ask | None = None) -> dict[str, Tool]:
        if not self._builtins:
            self._builtins = await stoppable(lambda _: self._load_builtins())
        # A program's own tool takes the place of a built-in one of the same name, and its permission with it.
        own_names = {valid_name(tool.spec.name) for tool in self._own_tools}
        builtins = (tool for tool in self._builtins if tool.spec.name not in own_names)
        tools: dict[str, Tool] = {}
        for tool in (*builtins, *self._own_tools, *self.servers.tools(ask)):
            name = unique_name(tool.spec.name, tools)
            tools[name] = replace(tool, spec=replace(tool.spec, name=name))
        self._owners = {name: tool.server for name, tool in tools.items() if tool.server}
        return tools

    def _load_builtins(self) -> list[Tool]:
        context = ToolContext(self.workspace, self.secrets)
        return [
            tool.as_tool(context)
            for tool in (ReadFile, ListFiles, SearchFiles, WriteFile, EditFile, RunCommand, FetchUrl)
        ]


def _tokens(spec: ToolSpec) -> int:
    return len(f"{spec.name}{spec.description}{spec.parameters}".encode()) // 4
