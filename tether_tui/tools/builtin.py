"""Built-in tools are pydantic models: the fields are the schema, and the docstring tells the model."""

import asyncio
import threading
from abc import abstractmethod
from collections.abc import Awaitable, Callable, Mapping
from typing import ClassVar

from msgspec import Struct
from pydantic import BaseModel, ConfigDict, ValidationError

from tether_tui.core import jsontext
from tether_tui.core.request import ToolSpec
from tether_tui.tools.tool import Output, Plan, Progress, Tool, ToolError
from tether_tui.tools.workspace import Workspace


class ToolContext(Struct, frozen=True):
    workspace: Workspace
    environ: Mapping[str, str]  # without secrets


class Builtin(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)
    name: ClassVar[str]
    is_read_only: ClassVar[bool] = False

    @abstractmethod
    def plan(self, context: ToolContext) -> Plan:
        """Runs on a thread, and changes nothing."""

    @classmethod
    def as_tool(cls, context: ToolContext) -> Tool:
        async def prepare(arguments: str) -> Plan:
            try:
                call = cls.model_validate_json(arguments)
            except ValidationError as error:
                problems = (f"{'.'.join(map(str, one['loc']))}: {one['msg']}" for one in error.errors())
                raise ToolError(f"Invalid arguments. {'; '.join(problems)}.") from None
            return await asyncio.to_thread(call.plan, context)

        schema = cls.model_json_schema()
        description = schema.pop("description")
        for titled in (schema, *schema["properties"].values()):
            del titled["title"]
        return Tool(ToolSpec(cls.name, description, jsontext.dump(schema)), prepare, cls.is_read_only)


def on_a_thread(work: Callable[[threading.Event], str]) -> Callable[[Progress], Awaitable[Output]]:
    """`work` is given an event that is set once nobody is waiting for it any more."""

    async def run(_: Progress) -> Output:
        abandoned = threading.Event()
        try:
            return Output(await asyncio.to_thread(work, abandoned))
        finally:
            abandoned.set()

    return run
