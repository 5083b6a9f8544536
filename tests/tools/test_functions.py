import json
from datetime import date
from typing import Annotated, Literal

import pytest
from pydantic import Field

from tether_tui.core.errors import UsageError
from tether_tui.tools.functions import tool_from
from tether_tui.tools.tool import ToolError


def forecast(
    city: Annotated[str, Field(description="In English")], day: date, schema: Literal["C", "F"] = "C"
):
    """Tell the weather."""
    return {"city": city, "weekday": day.weekday(), "unit": schema}


async def call(function, **arguments):
    plan = await tool_from(function).prepare(json.dumps(arguments))
    return (await plan.run(print)).text


async def test_a_function_is_described_by_its_signature_and_gets_typed_arguments():
    name, description, parameters = (
        (spec := tool_from(forecast).spec).name,
        spec.description,
        json.loads(spec.parameters),
    )
    assert (name, description, parameters["required"]) == ("forecast", "Tell the weather.", ["city", "day"])
    assert parameters["properties"]["city"] == {"description": "In English", "type": "string"}
    assert await call(forecast, city="Lyon", day="2024-01-02") == '{"city":"Lyon","weekday":1,"unit":"C"}'
    with pytest.raises(ToolError, match="day: Field required"):
        await call(forecast, city="Lyon")


async def test_an_async_function_is_awaited_and_one_without_named_parameters_is_refused():
    async def greet():
        return "hello"

    assert await call(greet) == "hello"
    with pytest.raises(UsageError, match=r"`\*names` is not passed by name"):
        tool_from(lambda *names: None)
