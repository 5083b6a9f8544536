"""Writing: readline's keys in any text field, and the draft's history."""

import asyncio
import os
import shlex
from collections.abc import Callable
from functools import partial
from pathlib import Path
lazy import tempfile

from textual.actions import SkipAction

from tether_tui.config.files import read_text
from tether_tui.core.errors import UsageError
from tether_tui.core.protocol import Unqueue
from tether_tui.core.text import one_line
from tether_tui.ui.actions.table import action
from tether_tui.ui.chat import ChatScreen
from tether_tui.ui.keymap import Scope
from tether_tui.ui.widgets.choices import Choice
from tether_tui.ui.widgets.field import TextField
lazy from tether_tui.ui.screens.picker import Picker

Change = Callable[[TextField], object]


def _in_field(name: str, description: str, change: Change, keys: str = "", *, spare: str = "") -> None:
    @action("Writing", description, *keys.split(), spare=tuple(spare.split()), scope=Scope.FIELD, name=name)
    def run(chat: ChatScreen) -> None:
        if isinstance(field := chat.app.focused, TextField):
            change(field)


def _unless_empty(change: Change) -> Change:
    """In an empty field the key is free to choose between the answers to a question."""

    def run(field: TextField) -> None:
        if not field.text:
            raise SkipAction
        change(field)

    return run


def _kill(to: Callable[[TextField], tuple[int, int]]) -> Change:
    return lambda field: field.kill(to(field))


def _select(move: Callable[..., None]) -> Change:
    return partial(move, select=True)


def _line_start(field: TextField, select: bool = False) -> None:
    field.move_cursor((field.cursor_location[0], 0), select)


def _line_end(field: TextField, select: bool = False) -> None:
    field.move_cursor(field.line_end_location, select)


def _start_or_left(field: TextField) -> tuple[int, int]:
    return min((field.cursor_location[0], 0), field.get_cursor_left_location())


def _end_or_right(field: TextField) -> tuple[int, int]:
    return max(field.line_end_location, field.get_cursor_right_location())


F = TextField
# fmt: off
_in_field("newline", "New line", lambda field: field.write("\n"), "ctrl+j shift+enter alt+enter")
_in_field("left", "Back a character", _unless_empty(F.action_cursor_left), "left ctrl+b")
_in_field("right", "Forward a character", _unless_empty(F.action_cursor_right), "right")
_in_field("word_left", "Back a word", F.action_cursor_word_left, "alt+b ctrl+left alt+left")
_in_field("word_right", "Forward a word", F.action_cursor_word_right, "alt+f ctrl+right alt+right")
_in_field("line_start", "To the start of the line", _line_start, "ctrl+a home")
_in_field("line_end", "To the end of the line", _line_end, "ctrl+e end")
_in_field("backspace", "Delete backwards", F.action_delete_left, "backspace shift+backspace ctrl+h")
_in_field("delete_forward", "Delete forwards", F.action_delete_right, "delete")
_in_field("kill_word", "Cut the selection, or back to a space", _kill(F.get_cursor_space_left_location),
          "ctrl+w")
_in_field("kill_word_left", "Cut back a word", _kill(F.get_cursor_word_left_location),
          "alt+backspace ctrl+backspace")
_in_field("kill_word_right", "Cut forward a word", _kill(F.get_cursor_word_right_location), "alt+d")
_in_field("kill_to_start", "Cut to the start of the line", _kill(_start_or_left), "ctrl+u")
_in_field("kill_to_end", "Cut to the end of the line", _kill(_end_or_right), "ctrl+k")
_in_field("yank", "Put back what was cut", F.yank, "alt+y")
_in_field("undo", "Undo", F.undo, "ctrl+underscore")
_in_field("redo", "Redo", F.redo, spare="alt+z ctrl+shift+z")
_in_field("select_left", "Select backwards", _select(F.action_cursor_left), spare="shift+left")
_in_field("select_right", "Select forwards", _select(F.action_cursor_right), spare="shift+right")
_in_field("select_up", "Select upwards", _select(F.action_cursor_up), spare="shift+up")
_in_field("select_down", "Select downwards", _select(F.action_cursor_down), spare="shift+down")
_in_field("select_word_left", "Select back a word", _select(F.action_cursor_word_left),
          spare="ctrl+shift+left")
_in_field("select_word_right", "Select forward a word", _select(F.action_cursor_word_right),
          spare="ctrl+shift+right")
_in_field("select_to_start", "Select to the start of the line", _select(_line_start), spare="shift+home")
_in_field("select_to_end", "Select to the end of the line", _select(_line_end), spare="shift+end")
_in_field("select_all", "Select it all", F.select_all, spare="alt+a")
# fmt: on


@action("Writing", "Up a line; then take back waiting messages, or recall earlier prompts", "up")
def up(chat: ChatScreen) -> None:
    field = chat.composer.field
    if not chat.draft.is_recalled and not field.navigator.is_first_wrapped_line(field.cursor_location):
        field.action_cursor_up()
    elif chat.state.steering or chat.state.queue:
        chat.start(_unqueue(chat))
    else:
        chat.draft.recall(1)


async def _unqueue(chat: ChatScreen) -> None:
    chat.draft.put_back(*await chat.session.call(Unqueue(chat.session.id)))


@action("Writing", "Down a line; then later prompts", "down")
def down(chat: ChatScreen) -> None:
    field = chat.composer.field
    if chat.draft.is_recalled or field.navigator.is_last_wrapped_line(field.cursor_location):
        chat.draft.recall(-1)
    else:
        field.action_cursor_down()


@action("Writing", "Delete forwards; on an empty draft, quit", "ctrl+d")
def delete_or_quit(chat: ChatScreen) -> None:
    if chat.composer.field.text:
        chat.composer.field.action_delete_right()
    else:
        chat.leave()


@action("Writing", "Search earlier prompts", "ctrl+r", command=True)
async def prompts(chat: ChatScreen) -> None:
    choices = [Choice(prompt, one_line(prompt.text, 300)) for prompt in chat.draft.earlier]
    if chosen := await chat.ask(Picker("Earlier prompts", choices)):
        chat.draft.take()
        chat.draft.put_back(chosen.value)


@action("Writing", "Edit the draft in $EDITOR", "ctrl+g", command=True)
async def editor(chat: ChatScreen) -> None:
    command = os.environ.get("VISUAL") or os.environ.get("EDITOR") or ("notepad" if os.name == "nt" else "vi")
    with tempfile.TemporaryDirectory(prefix="tether-") as folder:
        path = Path(folder, "draft.md")
        path.write_text(chat.draft.text, encoding="utf-8")
        with chat.app.suspend():  # the event loop goes on, so a reply still arrives and is saved
            process = await asyncio.create_subprocess_shell(f"{command} {shlex.quote(str(path))}")
            status = await process.wait()
        if status:
            message = f"{command} ended with status {status}, so the draft is unchanged."
            raise UsageError(message, "Check $EDITOR.")
        chat.composer.field.value = read_text(path).removesuffix("\n")
