"""Fails when an upgrade of Textual removes or changes a private part that the terminal package relies on."""

import ast
import inspect
import textwrap
from pathlib import Path

import pytest
from textual.app import App
from textual.drivers.headless_driver import HeadlessDriver
from textual.screen import Screen
from textual.widget import Widget
from textual.widgets import TextArea

from tether_tui.ui import terminal
from tether_tui.ui.terminal.app import TerminalApp


def _private_names_from_outside(source):
    """Those that a module uses but does not itself define or set on `self`."""
    tree = ast.parse(source)
    uses = [node for node in ast.walk(tree) if isinstance(node, ast.Attribute)]
    own = {node.name for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)}
    own |= {
        node.attr for node in uses if isinstance(node.ctx, ast.Store) and ast.unparse(node.value) == "self"
    }
    return {node.attr for node in uses if node.attr.startswith("_") and "__" not in node.attr} - own


async def test_every_private_name_that_is_used_exists_in_a_stock_app():
    used = set()
    for path in Path(terminal.__file__).parent.glob("*.py"):
        used |= _private_names_from_outside(path.read_text())
    async with (app := App()).run_test():
        owners = [
            app,
            app.console,
            app._bindings,
            app.screen,
            app.screen._compositor,
            app.screen._nodes,
            HeadlessDriver(app),
            TextArea(),
        ]
        assert {"_repaint_regions", "_batch_count"} <= used
        assert [name for name in used if not any(hasattr(owner, name) for owner in owners)] == []


@pytest.mark.parametrize("name", ["_build_driver", "_register_child", "_end_batch", "_fatal_error"])
def test_an_overridden_method_has_the_same_parameters_and_is_still_called(name):
    ours, theirs = (inspect.signature(vars(owner)[name]).parameters for owner in (TerminalApp, App))
    assert list(ours) == list(theirs)
    assert f"self.{name}(" in inspect.getsource(App)


def test_a_screen_still_reaches_the_terminal_only_through_the_method_that_is_replaced():
    calls = inspect.getsource(Screen).count("._display(")
    assert calls == inspect.getsource(Screen._compositor_refresh).count("._display(") > 0


def test_a_widget_still_asks_for_a_frame_with_the_messages_that_are_intercepted():
    source = inspect.getsource(Widget._check_refresh)
    assert source.count("post_message(") == 3
    assert all(
        f"screen.post_message(messages.{name}(" in source for name in ("Update", "UpdateScroll", "Layout")
    )


def test_all_that_a_text_area_adds_to_rendering_is_to_work_out_its_colours():
    (method,) = ast.parse(textwrap.dedent(inspect.getsource(TextArea.render_lines))).body
    calls = {ast.unparse(node.func) for node in ast.walk(method) if isinstance(node, ast.Call)}
    assert calls == {"theme.apply_css", "super", "super().render_lines"}
