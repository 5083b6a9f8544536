"""Takes over from Textual the step between a widget's `refresh()` and the frame that shows it.

In Textual that step is the widget's idle handler, the screen's message queue, its idle handler and a 60 Hz
timer. Here a screen notes each request as it is posted, and all that are outstanding can be met at once.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from textual import events, messages
from textual.dom import NoScreen
from textual.geometry import Size
from textual.message import Message
from textual.screen import Screen
from textual.widget import Widget

_MOST_LAYOUTS = 3  # a layout can call for another, as when a scrollbar appears


def redirect(screen: Screen[Any], request_frame: Callable[[], None], draw: Callable[[], None]) -> None:
    """Patches the instance, so that any class of screen will do, Textual's own included."""

    def post_message(message: Message) -> bool:
        if isinstance(message, messages.Update):
            # This only says that a frame is due. Naming a hidden widget would make Textual arrange the
            # screen again on the quiet, and a widget that was placed then would get no Resize.
            screen._dirty_widgets.add(screen)
        elif isinstance(message, messages.Layout):
            screen._layout_required = True
        elif isinstance(message, messages.UpdateScroll):
            screen._scroll_required = True
        else:
            if isinstance(message, events.ScreenResume) and not screen.stack_updates:
                message.refresh_styles = False  # a new screen's styles have only just been applied
            return type(screen).post_message(screen, message)
        request_frame()
        return True

    def compositor_refresh() -> None:
        screen._dirty_widgets.clear()
        draw()
        screen.app._update_mouse_over(screen)

    vars(screen).update(post_message=post_message, _compositor_refresh=compositor_refresh)


def mark_stale(widget: Widget) -> None:
    """The next frame renders it again, but none is asked for.

    It is for a mounted widget that overrides `render_lines`, and whose size is not about to change.
    """
    widget._repaint_regions.add(widget._size.region)


def redraw(widget: Widget) -> None:
    """As `mark_stale`, and asks for a frame. Unlike `refresh()`, it does not wake the widget's task."""
    mark_stale(widget)
    with suppress(NoScreen):  # it is being removed
        widget.screen.post_message(messages.Update(widget))


def visible_screens(stack: Sequence[Screen[Any]]) -> list[Screen[Any]]:
    """From the front. A screen that has had no layout yet is still being mounted, and is left out."""
    screens = []
    for screen in reversed(stack):
        if screen._compositor.root is not None:
            screens.append(screen)
            if screen.styles.background.a == 1:
                break
    return screens


def settle(screen: Screen[Any], size: Size) -> None:
    """Does any layout that is due, and leaves Textual's own handlers nothing to repeat."""
    for _ in range(_MOST_LAYOUTS):
        _collect_requests(screen)
        needs_layout = screen._layout_required or screen._compositor.size != size
        if not needs_layout and not screen._scroll_required:
            break
        screen._layout_required = screen._scroll_required = False
        screen._refresh_layout(size, scroll=not needs_layout)
    screen._repaint_required = False
    screen._dirty_widgets.clear()
    if screen._callbacks:  # `call_after_refresh` is waiting for this
        screen.check_idle()


def _collect_requests(parent: Widget) -> None:
    for widget in parent._nodes._nodes:
        widget._repaint_required = False  # the scene finds what to repaint by the widget's dirty regions
        if widget._layout_required or widget._scroll_required:
            widget._check_refresh()
        if widget._nodes._nodes:
            _collect_requests(widget)
