"""Offers a key in turn to a sheet, a completion, an approval, the inspector, the keymap and the draft."""

import re
import time
from typing import TYPE_CHECKING

from textual import events

if TYPE_CHECKING:
    from tether_tui.ui.app import TetherApp

_MODIFIER_ALONE = re.compile(r"(left|right)_(shift|control|alt|super|hyper|meta)|.*_lock|iso_level.*")
_THROUGH_A_SHEET = ("escape", "interrupt", "quit", "suspend", "newline", "page_up", "page_down")


def take_key(app: "TetherApp", event: events.Key) -> None:
    if _MODIFIER_ALONE.fullmatch(event.key.rpartition("+")[2]):
        return
    app.key_age = lambda: max(0, time.perf_counter() - event.time)
    app.tray.message = None
    keymap, sheet, prompt = app.preferences.keymap, app.tray.sheet, app.tray.prompt
    is_typing = event.is_printable and "ctrl+" not in event.key and "alt+" not in event.key
    character = event.character if is_typing else None
    has_draft = bool(app.draft.editor.text)
    action = keymap.action_for(event.key)
    if sheet:
        if sheet.take_key(event.key):
            return
        if action and not (action.edits or action.name in _THROUGH_A_SHEET):
            return
    elif _completes(app, event.key) or (prompt and prompt.take_key(event.key, has_draft=has_draft)):
        return
    elif app.transcript.cursor:
        action = keymap.action_for(event.key, is_browsing=True) or action
    elif app.inspector.take_key(event.key):
        return
    if prompt and (character or (action and action.edits)):
        prompt.disarm()
    if action:
        app.perform(action.name)
    elif character:
        app.transcript.cursor = None
        app.editor.insert(character)


def take_paste(app: "TetherApp", text: str) -> None:
    """A paste is only ever text. Terminals send its line ends as carriage returns."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if app.tray.sheet:
        app.editor.insert(text.strip("\n"))
        return
    if prompt := app.tray.prompt:
        prompt.disarm()
    app.transcript.cursor = None
    app.draft.paste(text)


def _completes(app: "TetherApp", key: str) -> bool:
    completion = app.completion
    if not (chosen := completion.choices.current):
        return False
    if key == "escape":
        completion.dismiss()
    elif key == "enter" and completion.word.startswith("/"):
        if completion.choices.index or chosen.value.startswith(completion.word):
            completion.accept()
        return False  # and then it is sent
    elif key in ("tab", "enter"):
        completion.accept()
    else:
        return key in ("up", "down") and completion.choices.take_key(key)
    return True
