"""Editing the draft, as readline does."""

import asyncio
import os
import shlex
import tempfile
from collections.abc import Callable
from pathlib import Path

from tether_tui.config.files import read_text
from tether_tui.core.conversation import Prompt
from tether_tui.core.errors import UsageError
from tether_tui.core.protocol import Unqueue
from tether_tui.core.text import one_line
from tether_tui.ui.actions.table import ACTIONS, Action, App, action
from tether_tui.ui.editor import Editor
from tether_tui.ui.sheets.choices import Choice
from tether_tui.ui.sheets.picker import Picker


def _edit(name: str, description: str, keys: str, change: Callable[[Editor], None]) -> None:
    ACTIONS[name] = Action(
        name, "Writing", description, lambda app: change(app.editor), tuple(keys.split()), edits=True
    )


_edit("newline", "New line", "ctrl+j shift+enter alt+enter", lambda text: text.insert("\n"))
_edit("left", "Back a character", "left ctrl+b", lambda text: text.move(text.left))
_edit("right", "Forward a character", "right", lambda text: text.move(text.right))
_edit("word_left", "Back a word", "alt+b ctrl+left alt+left", lambda text: text.move(text.word_left))
_edit("word_right", "Forward a word", "alt+f ctrl+right alt+right", lambda text: text.move(text.word_right))
_edit("line_start", "To the start of the line", "ctrl+a home", lambda text: text.move(text.line_start))
_edit("line_end", "To the end of the line", "ctrl+e end", lambda text: text.move(text.line_end))
_edit(
    "backspace", "Delete backwards", "backspace shift+backspace ctrl+h", lambda text: text.delete(text.left)
)
_edit("delete_forward", "Delete forwards", "delete", lambda text: text.delete(text.right))
_edit("kill_word", "Cut back to a space", "ctrl+w", lambda text: text.kill(text.space_left))
_edit(
    "kill_word_left",
    "Cut back a word",
    "alt+backspace ctrl+backspace",
    lambda text: text.kill(text.word_left),
)
_edit("kill_word_right", "Cut forward a word", "alt+d", lambda text: text.kill(text.word_right))
_edit(
    "kill_to_start",
    "Cut to the start of the line",
    "ctrl+u",
    lambda text: text.kill(min(text.line_start, text.left)),
)
_edit(
    "kill_to_end",
    "Cut to the end of the line",
    "ctrl+k",
    lambda text: text.kill(max(text.line_end, text.right)),
)
_edit("yank", "Put back what was cut", "alt+y", Editor.yank)
_edit("undo", "Undo", "ctrl+underscore", Editor.undo)


@action("Writing", "Up a line; then take back queued messages, or recall earlier prompts", "up")
def up(app: App) -> None:
    draft = app.draft
    if not draft.is_recalled and draft.editor.move_rows(-1):
        return
    if app.session.state.queue:
        app.start(_unqueue(app))
    else:
        draft.recall(1)


async def _unqueue(app: App) -> None:
    app.draft.put_back(*await app.session.call(Unqueue(app.session.id)))


@action("Writing", "Down a line; then later prompts", "down")
def down(app: App) -> None:
    if app.draft.is_recalled or not app.draft.editor.move_rows(1):
        app.draft.recall(-1)


@action("Writing", "Delete forwards; on an empty draft, quit", "ctrl+d")
def delete_or_quit(app: App) -> None:
    if app.editor.text:
        app.editor.delete(app.editor.right)
    else:
        app.leave()


@action("Writing", "Search earlier prompts", "ctrl+r", usage="/prompts")
async def prompts(app: App) -> None:
    choices = [Choice(text, one_line(text, 300)) for text in app.draft.earlier]
    if chosen := await app.ask(Picker("Earlier prompts", choices)):
        app.draft.take()
        app.draft.put_back(Prompt(chosen.value))


@action("Writing", "Edit the draft in $EDITOR", "ctrl+g", usage="/editor")
async def editor(app: App) -> None:
    command = os.environ.get("VISUAL") or os.environ.get("EDITOR") or ("notepad" if os.name == "nt" else "vi")
    with tempfile.TemporaryDirectory(prefix="tether-") as folder:
        path = Path(folder, "draft.md")
        path.write_text(app.draft.editor.text, encoding="utf-8")
        # A reply goes on arriving meanwhile, so drawing is held back but the event loop is not.
        with app.batch_update(), app.suspend():
            process = await asyncio.create_subprocess_shell(f"{command} {shlex.quote(str(path))}")
            status = await process.wait()
        app.repaint()
        if status:
            raise UsageError(
                f"{command} ended with status {status}, so the draft is unchanged.", "Check $EDITOR."
            )
        app.draft.editor.set(read_text(path).replace("\r\n", "\n").removesuffix("\n"))
