"""Built-in tools are pydantic models: the fields are the schema, and the docstring tells the model."""

import threading
from abc import abstractmethod
from collections.abc import Awaitable, Callable
from typing import ClassVar

from msgspec import Struct
from msgspec.structs import replace
from pydantic import BaseModel, ConfigDict, ValidationError

from tether_tui.core import jsontext
from tether_tui.core.request import ToolSpec
from tether_tui.core.threads import stoppable
from tether_tui.tools.secrets import Secrets
from tether_tui.tools.tool import Output, Plan, Progress, Tool, ToolError
from tether_tui.tools.workspace import Workspace


class ToolContext(Struct, frozen=True):
    workspace: Workspace
    secrets: Secrets
    abandoned: threading.Event | None = None  # set once nobody is waiting for the plan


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
            def plan(abandoned: threading.Event) -> Plan:
                return validated(cls, arguments).plan(replace(context, abandoned=abandoned))

            return await stoppable(plan)

        return Tool(spec_of(cls.name, cls), prepare, cls.is_read_only)


def spec_of(name: str, arguments: type[BaseModel]) -> ToolSpec:
    schema = arguments.model_json_schema()
    description = schema.pop("description", name)
    for titled in (schema, *schema["properties"].values()):
        titled.pop("title", None)
    return ToolSpec(name, description, jsontext.dump(schema))


def validated[Arguments: BaseModel](model: type[Arguments], arguments: str) -> Arguments:
    try:
        return model.model_validate_json(arguments)
    except ValidationError as error:
        problems = (f"{'.'.join(map(str, one['loc']))}: {one['msg']}" for one in error.errors())
        raise ToolError(f"Invalid arguments. {'; '.join(problems)}.") from None


def on_a_thread(work: Callable[[threading.Event], Output]) -> Callable[[Progress], Awaitable[Output]]:
    """`work` is given an event that is set once nobody is waiting for it any more."""
    return lambda _: stoppable(work)
