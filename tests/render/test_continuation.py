import pytest

from tether_tui.core.messages import Message
from tether_tui.render.continuation import rejoined


@pytest.mark.parametrize(
    ("before", "after", "is_joined"),
    [
        ("```py\nret", "urn\n```", True),
        ("1. ~~~\n   a", "b", True),
        ("````md\n```\n```\na", "b\n````", True),
        ("```py\nret", "```py\nreturn\n```", False),
        ("```py\nreturn\n```\nAnd", "so on", False),
        ("```py\ny =", "The rest:\n```\ny = 2\n```\nDone.", False),
        ("```py\ny =", " 2\n```\nThen:\n```sh\nrun\n```", True),
        ("```a``` is inline, and", "so on", False),
    ],
)
def test_only_a_reply_that_goes_on_inside_its_code_block_is_joined(before, after, is_joined):
    messages = [
        Message("a", "assistant", before),
        Message("b", "continuation", ""),
        Message("c", "assistant", after),
    ]
    first, _, last = rejoined(messages)
    assert (first.text, last.text) == ((before + after, "") if is_joined else (before, after))
