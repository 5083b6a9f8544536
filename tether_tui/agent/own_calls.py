"""Calls that the user makes: `!command` and `/undo`. Each is a turn in which no model is asked."""

import os
from functools import partial
from pathlib import Path

from tether_tui.agent.calls import run_own_call
from tether_tui.agent.turn import Turn
from tether_tui.agent.undoable import file_edit
from tether_tui.core.conversation import Outcome
from tether_tui.core.text import counted
from tether_tui.core.threads import stoppable
from tether_tui.sessions import edits
from tether_tui.tools.changes import Reversal, changes_for_log, name_of, take_back
from tether_tui.tools.files import finish_if_begun
from tether_tui.tools.process import run_in_shell
from tether_tui.tools.tool import Output, Progress


async def run_command(command: str, turn: Turn) -> Outcome:
    """It gets the whole environment, as it would in the user's shell. Its output is redacted as usual."""
    folder, secrets = turn.services.toolbox.folder, turn.services.toolbox.secrets
    if os.path.isdir(own_folder := turn.folder_guard.own_folder()):  # noqa: PTH112
        folder = Path(own_folder)  # which the header shows, wherever Tether was started
    return await run_own_call(turn, partial(run_in_shell, command, folder, secrets.environ, secrets))


async def undo(edited_in: str, turn: Turn) -> Outcome:
    """Takes back the edits of the turn whose id is `edited_in`."""

    async def run(_: Progress) -> Output:
        stored = await turn.database.read(edits.of_conversation, turn.conversation, edited_in)
        reversal = await finish_if_begun(partial(take_back, map(file_edit, stored)))
        # A file that was left alone gets one more try, after which /undo moves on to the turn before.
        to_retry = set(map(str, reversal.refused)) if reversal.made else set()
        settled = {edit.path for edit in stored} - to_retry
        await turn.database.write(edits.mark_undone, turn.conversation, edited_in, settled)
        workspace = turn.services.toolbox.workspace
        changes = await stoppable(partial(changes_for_log, reversal.made, workspace))
        summary = f"{counted(len(reversal.made), 'file')} restored"
        return Output(
            _report(reversal, workspace.root), bool(reversal.refused), summary=summary, changes=changes
        )

    return await run_own_call(turn, run)


def _report(reversal: Reversal, folder: Path) -> str:
    """For the user and the model alike."""
    lines = [
        f"Removed {name_of(edit.path, folder)}, which that turn created."
        if edit.after is None
        else f"Restored {name_of(edit.path, folder)} to what it was before that turn."
        for edit in reversal.made
    ]
    lines += (f"Left {name_of(path, folder)} as it is: {why}." for path, why in reversal.refused.items())
    if not reversal.made:
        lines.append("Nothing was restored. Another /undo takes back the turn before that one.")
    return "\n".join([*lines, "What commands did cannot be undone."])
