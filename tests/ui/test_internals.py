"""The private parts of Textual that tether_tui.ui.internals leans on."""

import inspect

from textual.app import App
from textual.drivers.linux_driver import LinuxDriver

from tether_tui.testing import app_showing, settled


async def test_the_private_names_are_still_there():
    async with (app := app_showing([])).run_test() as pilot:
        await settled(pilot)
        used = {
            app: (
                "_batch_count",
                "_begin_update",
                "_end_update",
                "_driver",
                "_exit_renderables",
                "_close_messages_no_wait",
            ),
            app.screen: ("_layout_required",),
            app.transcript: ("_layout_required",),
        }
        assert [name for owner, names in used.items() for name in names if not hasattr(owner, name)] == []


def test_the_methods_that_are_overridden_are_still_called():
    assert "self._fatal_error()" in inspect.getsource(App._handle_exception)
    assert "self.run_input_thread()" in inspect.getsource(LinuxDriver._run_input_thread)
    assert "WriterThread(self._file)" in inspect.getsource(LinuxDriver.start_application_mode)
