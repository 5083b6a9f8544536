import pytest

from tether_tui.core import jsontext
from tether_tui.core.messages import Message, ToolCall
from tether_tui.core.request import ModelInfo, Options, Request, ToolSpec


def test_changing_a_materialized_request_changes_nothing_else():
    message = Message("1", "assistant", "hi", calls=(ToolCall("c", "read_file"),))
    request = Request(ModelInfo("p", "m"), (message,), Options(stop=("END",)), (ToolSpec("t", "", "{}"),))
    before, changed = request.materialize(), request.materialize()
    changed["messages"][0]["calls"].clear()
    changed["options"]["stop"].append("more")
    changed["tools"][0]["name"] = "other"
    assert request.materialize() == before != changed
    with pytest.raises(AttributeError):
        request.messages[0].text = "changed"


@pytest.mark.parametrize("depth", [101, 100_000])
def test_json_nested_past_the_limit_is_refused(depth):
    assert jsontext.parse("[" * 100 + "]" * 100)
    with pytest.raises(ValueError, match="nested more than 100"):
        jsontext.parse("[" * depth + "]" * depth)
