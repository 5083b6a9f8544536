"""The task in failing_test_task.py, run for real and then drawn from a recording of such a run."""

import os
import sys
from pathlib import Path

import pytest

from tests.support.chat import eventually
from tests.support.terminal import environment
from tests.ui import failing_test_task
from tether_tui.core.request import Options
from tether_tui.testing import app_playing, settled

RECORDING = Path(__file__).with_name("failing_test_task.json")


async def test_the_task_takes_three_questions_and_five_keys(open_app, folder, tmp_path):
    failing_test_task.set_up(folder, script := tmp_path / "task.json")
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environ = environment(PATH=path, PYTEST_DISABLE_PLUGIN_AUTOLOAD="1", PYTHONDONTWRITEBYTECODE="1")
    answers = {
        "reading this folder": ["right", "enter"],
        "pytest *, tail -1": ["right", "enter"],
        "+ ": ["enter"],
    }
    async with open_app(base_url=None, options=Options(), replies=str(script), environ=environ) as user:
        await user.send("Find the failing test and fix it")
        for words, keys in answers.items():
            await user.see(words)
            await eventually(lambda: user.chat.approval.is_armed)
            await user.press(*keys)
        await user.see("± Changed wire/headers.py")
        await user.see("○ ready")
        assert sum(len(message.calls) for message in user.state.messages) == 15
        await user.see("DID NOT RAISE")
        assert all(words in user.screen for words in ("DIGITS.match(", "DIGITS.fullmatch(", "2 passed"))


@pytest.mark.parametrize("keys", [(), ("pageup",)], ids=["end", "start"])
def test_the_tasks_final_screens(snap_compare, keys):
    async def arrive(pilot):
        await settled(pilot)
        await pilot.press(*keys)
        await settled(pilot)

    assert snap_compare(app_playing(RECORDING), terminal_size=(80, 24), run_before=arrive)
