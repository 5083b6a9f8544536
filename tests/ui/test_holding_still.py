"""`tether_tui.testing` holds one recording still at several moments."""

import json

import pytest

from tests.ui.conftest import User
from tether_tui.testing import app_playing, running, saying, settled, thinking

SCRIPT = [
    {"kind": "reply", "prompt": "Why?", "steps": [
        {"kind": "thinking", "text": "First thought. Second thought."},
        {"kind": "tool_call", "name": "list_files", "result": {"content": "a.py", "outcome": "ok"}},
    ]},
    {"kind": "text", "text": "The first half, and the second half.", "chunk": 7},
]  # fmt: skip


@pytest.fixture
def recording(tmp_path):
    (path := tmp_path / "talk.json").write_text(json.dumps(SCRIPT))
    return path


@pytest.mark.parametrize(
    ("moment", "shown", "not_yet"),
    [
        (thinking("First thought."), "First thought.", "Second"),
        (running("list_files"), "running list_files", "first half"),
        (saying("first half"), "The first half", "half,"),
    ],
)
async def test_the_screen_stands_still_at_the_chosen_moment(recording, moment, shown, not_yet):
    app = app_playing(recording, until=moment)
    async with app.run_test() as pilot:
        await settled(pilot)
        screen = User(app, pilot).screen
    assert shown in screen and not_yet not in screen and "tether-test" not in screen


async def test_a_moment_that_never_comes_is_an_error(recording):
    async with app_playing(recording, until=saying("no such words")).run_test() as pilot:
        with pytest.raises(AssertionError, match="before the moment"):
            await settled(pilot)
