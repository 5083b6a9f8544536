import pytest

from tether_tui.core import jsontext
from tether_tui.core.messages import Message, ToolCall
from tether_tui.core.request import ModelInfo, Options, Request, ToolSpec


def test_a_request_cannot_be_changed_at_any_depth():
    message = Message("1", "assistant", "hi", calls=(ToolCall("c", "read_file"),))
    request = Request(ModelInfo("p", "m"), (message,), Options(stop=("END",)), (ToolSpec("t", "", "{}"),))
    for part in (request, request.model, request.options, *request.tools, message, *message.calls):
        with pytest.raises(AttributeError, match="immutable"):
            setattr(part, part.__struct_fields__[0], "changed")


@pytest.mark.parametrize("depth", [101, 100_000])
def test_json_nested_past_the_limit_is_refused(depth):
    assert jsontext.parse("[" * 100 + "]" * 100)
    with pytest.raises(ValueError, match="nested more than 100"):
        jsontext.parse("[" * depth + "]" * depth)
