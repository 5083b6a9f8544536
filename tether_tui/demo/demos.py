"""The demos: what the server does in each, and what the viewer is told."""

import asyncio
import json
from collections.abc import Callable
from itertools import count

from tether_tui.demo.presenter import Cue, Demo, Situation
from tether_tui.demo.race import RACE
from tether_tui.demo.server import Response


def _is_over(situation: Situation) -> bool:
    return situation.state.outcome is not None


def _after_request(number: int) -> Callable[[Situation], bool]:
    return lambda situation: situation.requests >= number and _is_over(situation)


async def _count_for_ever(response: Response, _: int) -> None:
    for start in count(1, 50):
        await response.say(" ".join(map(str, range(start, start + 50))) + "\n\n", per_second=120)


async def _talk_then_fall_silent(response: Response, earlier: int) -> None:
    if earlier == 0:
        await _count_for_ever(response, earlier)
    await response.say("Now the server says nothing at all, and keeps the connection open")
    await asyncio.Event().wait()


async def _use_tools(response: Response, earlier: int) -> None:
    match earlier:
        case 0:
            await response.say("I will read the note first.")
            await response.call("read_file", path="note.txt")
        case 1:
            await response.say("“Teh” should be “The”.")
            await response.call("edit_file", path="note.txt", old_text="Teh", new_text="The")
        case 2:
            await response.say("Now a command that takes far too long.")
            slow = "for n in $(seq 600); do echo tick $n; sleep 0.3; done"
            await response.call("run_command", command=slow)
        case _:
            await response.say("Every call got a result, so the conversation can go on.")
            await response.finish()


async def _misbehave(response: Response, earlier: int) -> None:
    match earlier:
        case 0:
            await response.refuse(429, "Too many requests.", retry_after=4)
        case 1:
            await response.say(
                "The retry worked, but this connection is about to drop in the middle of a ", per_second=10
            )
        case 2:
            await response.say("sentence. Next comes an error in the middle of a reply. ", per_second=10)
            await response.frame(json.dumps({"error": {"message": "The model is overloaded."}}))
        case 3:
            await response.say("And last, data that is not valid JSON. ", per_second=10)
            await response.frame('{"choices": [{"del')
        case _:
            await response.say("Nothing was lost.")
            await response.finish()


_QUIT = "**{quit}** quits."

DEMOS = {
    "cancel": Demo(
        "Stop means stop",
        "Esc closes the connection, whether the server is talking or silent",
        _talk_then_fall_silent,
        (
            Cue(
                "This reply never ends. Press **{escape}**, and watch the server's line below.",
                _is_over,
                sends="Count for ever.",
            ),
            Cue(
                "The server saw its connection close, and the text is kept. The *Stop* line times each step. "
                "Press **{send}** to try a silent server.",
                lambda situation: situation.requests > 1 and situation.state.is_busy,
                offers="Now go quiet.",
            ),
            Cue(
                "The server has gone silent, with the connection still open. Press **{escape}** anyway.",
                _is_over,
            ),
            Cue(f"Just as quick: stopping never waits for the next word. {_QUIT}"),
        ),
    ),
    "backpressure": Demo(
        "Backpressure",
        "Pause the screen, and watch the server itself have to wait",
        _count_for_ever,
        (
            Cue(
                "The server counts for ever. Press **{pause}** to pause the screen, as if it were too slow.",
                lambda situation: situation.report.pace.paused,
                sends="Count for ever.",
            ),
            Cue(
                "Watch the queue to the screen fill. Then Tether stops reading, and the server has to wait.",
                lambda situation: situation.server_blocked_for > 0.3,
                needs_pause=True,
            ),
            Cue(
                "That is `wait`, the default for a full queue: nothing is lost, and nothing piles up. "
                "Press **{policy}** to try `drop`.",
                lambda situation: situation.report.settings.overflow != "wait",
                needs_pause=True,
            ),
            Cue(
                "With `drop` the server runs free. The screen skips what does not fit, but it is saved. "
                "Press **{policy}** for `abort`.",
                lambda situation: situation.report.settings.overflow == "abort",
                needs_pause=True,
            ),
            Cue(
                "With `abort` a full queue ends the reply. Press **{pause}** to let the screen catch up.",
                _is_over,
            ),
            Cue(f"The saved text has filled in what the screen skipped: no number is missing. {_QUIT}"),
        ),
    ),
    "tools": Demo(
        "Tools ask first",
        "Approve a read and an edit, then stop a command half way",
        _use_tools,
        (
            Cue(
                "Even reading a file sends it to the model, so it asks. Press **Tab**, then **Enter**. "
                "All this happens in a temporary folder.",
                lambda situation: situation.requests > 1,
                sends="Fix the typo in note.txt.",
            ),
            Cue(
                "An edit shows its diff first. Allow it, or deny it.",
                lambda situation: situation.requests > 2,
            ),
            Cue("Allow the command, watch its output in the panel, then press **{escape}**.", _is_over),
            Cue(f"A stop ends a command and all that it started. The model is told so. {_QUIT}"),
        ),
        inspects=False,
        files={"note.txt": "Teh stream is the point.\nStop means stop.\n"},
    ),
    "faults": Demo(
        "When things go wrong",
        "A rate limit, a dropped connection, an error in mid-reply and garbled data",
        _misbehave,
        (
            Cue(
                "The server says it is too busy (429). Nothing has been shown yet, so Tether retries: "
                "see the countdown at the bottom.",
                _after_request(2),
                sends="Tell me something.",
            ),
            Cue(
                "The connection dropped. You had seen text, so there is no silent retry. "
                "Press **{send}** to continue.",
                _after_request(3),
            ),
            Cue(
                "The server failed in mid-reply. You see why, and the text is kept. Press **{send}**.",
                _after_request(4),
            ),
            Cue(f"Garbled data ends the same way: you are always told how a reply ended. {_QUIT}"),
        ),
        inspects=False,
    ),
    "race": RACE,
}
