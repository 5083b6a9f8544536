"""Which keys the status line names."""

from tether_tui.render.parts import Diagram, Picture
from tether_tui.ui.conversation.transcript import Transcript
from tether_tui.ui.keymap import Keymap


def key_hints(keymap: Keymap, transcript: Transcript, *, has_panel: bool) -> str:
    """The one that matters most comes first, since a narrow screen drops the last."""
    if has_panel:
        return keymap.hints(escape="close")
    if transcript.cursor:
        message = transcript.viewport.message(transcript.cursor.entry)
        stop = transcript.cursor
        part = (
            None
            if stop.is_whole_message
            else transcript.viewport.parts(stop.entry)[stop.part : stop.part + 1]
        )
        match part:
            case [Picture()]:
                return keymap.hints(open_marked="open", escape="back")
            case [Diagram(is_open=is_open)]:
                return keymap.hints(
                    fold="diagram" if is_open else "source", copy_marked="copy", escape="back"
                )
        if message and message.branch:
            return keymap.hints(
                previous_branch="earlier", next_branch="later", copy_marked="copy", escape="back"
            )
        return keymap.hints(
            copy_marked="copy", fold="fold", edit_marked="edit", regenerate_marked="retry", escape="back"
        )
    if transcript.state.is_busy:
        return keymap.hints(escape="stop", thinking="thinking", help="help")
    if transcript.marked:
        return keymap.hints(interrupt="copy")
    return keymap.hints(help="help", model="model", resume="conversations")
