"""Makes a tool of a Python function, for programs that use `tether_tui.api`."""

import inspect
from collections.abc import Callable
from typing import Any, get_type_hints

from pydantic import BaseModel, ConfigDict, Field, create_model
from pydantic_core import to_json

from tether_tui.core.errors import UsageError
from tether_tui.core.threads import stoppable
from tether_tui.tools.builtin import spec_of, validated
from tether_tui.tools.tool import Output, Plan, Progress, Tool


def tool_from(function: Callable[..., Any]) -> Tool:
    """Its name, docstring and typed parameters describe it to the model.

    It may be `async`; if not, it runs on a thread. A string that it returns goes to the model as it is, any
    other value as JSON, and an exception as an error.
    """
    name, model = function.__name__, _arguments_of(function)

    async def prepare(arguments: str) -> Plan:
        checked = validated(model, arguments)
        values = {str(field.alias): getattr(checked, key) for key, field in model.model_fields.items()}

        async def run(_: Progress) -> Output:
            value = await stoppable(lambda _: function(**values))
            if inspect.isawaitable(value):
                value = await value
            return Output(value if isinstance(value, str) else to_json(value, fallback=str).decode())

        return Plan(f"Call {name}", run, arguments)

    return Tool(spec_of(name, model), prepare)


def _arguments_of(function: Callable[..., Any]) -> type[BaseModel]:
    hints = get_type_hints(function, include_extras=True)
    fields: dict[str, Any] = {}
    for number, (name, parameter) in enumerate(inspect.signature(function).parameters.items()):
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise UsageError(
                f"{function.__name__} cannot be a tool, since `{parameter}` is not passed by name."
            )
        default = ... if parameter.default is parameter.empty else parameter.default
        # An alias, because pydantic keeps names such as `schema` and `json` for itself.
        fields[f"argument_{number}"] = (hints.get(name, Any), Field(default, alias=name))
    config = ConfigDict(extra="forbid")
    return create_model(function.__name__, __doc__=inspect.getdoc(function), __config__=config, **fields)
