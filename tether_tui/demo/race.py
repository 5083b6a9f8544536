"""The demo of three replies at once, each with its own socket, stop and backpressure."""

from itertools import count

from tether_tui.demo.presenter import Cue, Demo, Situation
from tether_tui.demo.server import Response

_WORDS_PER_SECOND = {"hare": 150, "fox": 60, "tortoise": 8}


async def _count_at_its_own_speed(response: Response, _: int) -> None:
    for start in count(1, 50):
        numbers = " ".join(map(str, range(start, start + 50)))
        await response.say(f"{numbers}\n\n", _WORDS_PER_SECOND[response.model])


def _has_one_stopped(situation: Situation) -> bool:
    return any(response.ending for response in situation.responses)


def _is_one_held_up(situation: Situation) -> bool:
    return situation.server_blocked_for > 0.3 or not situation.state.is_busy


RACE = Demo(
    "Three at once",
    "Stop one reply and pause another, and only that server notices",
    _count_at_its_own_speed,
    (
        Cue(
            "Three servers answer at three speeds. Press **{stop_column}** to stop the chosen one alone.",
            _has_one_stopped,
            sends="Count for ever.",
        ),
        Cue(
            "Only its connection closed. Press **{next_column}** to choose the next, then **{pause}** to "
            "stop reading it, and watch its server's line.",
            _is_one_held_up,
        ),
        Cue(
            "That server now has to wait, while the third goes on. **{pause}** lets it go again, and "
            "**{escape}** stops them all.",
            lambda situation: not situation.state.is_busy,
        ),
        Cue("Every word is kept. **{keep}** keeps the chosen answer, and **{quit}** quits."),
    ),
    compares=tuple(_WORDS_PER_SECOND),
)
