"""Keeps a conversation's tools from running in any folder but its own until the user agrees."""

from collections.abc import Awaitable, Callable, Mapping

from msgspec import Struct
from msgspec.structs import replace

from tether_tui.tools.tool import Plan, Progress, Tool, ToolError


class FolderGuard(Struct, frozen=True):
    working_folder: str  # where Tether was started, and so where its tools run
    own_folder: Callable[[], str]  # the conversation's; empty if it was stored without one
    move: Callable[[str], Awaitable[None]]  # saves and announces a new folder for the conversation
    can_ask: bool

    def guarded(self, tools: Mapping[str, Tool]) -> dict[str, Tool]:
        if self._is_at_home:
            return dict(tools)
        # Calls that are not read-only run one at a time, so one yes settles the calls behind it.
        return {
            name: replace(tool, prepare=self._asking_first(tool), is_read_only=False)
            for name, tool in tools.items()
        }

    @property
    def _is_at_home(self) -> bool:
        return self.own_folder() in ("", self.working_folder)

    def _asking_first(self, tool: Tool) -> Callable[[str], Awaitable[Plan]]:
        async def prepare(arguments: str) -> Plan:
            async def move_and_prepare(_: Progress) -> Plan:
                await self.move(self.working_folder)
                return await tool.prepare(arguments)

            if self._is_at_home:
                return await tool.prepare(arguments)
            own, here = self.own_folder(), self.working_folder
            facts = f"This conversation belongs to {own}, but Tether was started in {here}."
            if not self.can_ask:
                raise ToolError(f"Not run. {facts}\nThe user must start Tether in the conversation's folder.")
            preview = f"{facts}\nTo keep the old folder, say no and start Tether there."
            title = f"Move this conversation's tools to {here}"
            return Plan(title, move_and_prepare, preview, is_sensitive=True)

        return prepare
