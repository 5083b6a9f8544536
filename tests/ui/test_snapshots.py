"""Every visible state. After `make snapshots`, look at each picture that changed before committing it."""

from pathlib import Path

import pytest

from tether_tui.core import events as e
from tether_tui.core import protocol
from tether_tui.core.conversation import Activity, RunState
from tether_tui.core.errors import Failure
from tether_tui.core.inspection import Pace, Report, Sample, StreamSettings
from tether_tui.core.messages import Branch, Message, Timing, Usage
from tether_tui.core.questions import Form
from tether_tui.core.request import ModelInfo, Options
from tether_tui.core.servers import ServerStatus
from tether_tui.testing import app_playing, app_showing, settled

SMALL, MEDIUM, LARGE = (80, 24), (120, 40), (250, 60)
PROMPT = "Why does cancelling leak the socket?"
THOUGHT = "The generator is suspended inside `async for`, so **nothing closes it**."
ANSWER = """The generator is **never closed**. Wrap it in [`aclosing`](https://docs.python.org):

```python
async with aclosing(stream) as updates:  # 关闭
    async for update in updates:
        yield update
```

| State | Before | After |
|---|--:|--:|
| Silent server | never | 2 ms |

> Stop means stop.
"""
ASKED = [
    e.ConversationChanged("Why cancel leaks sockets", Options("ollama/qwen3:8b"), 32_000, ()),
    e.TurnStarted("c", PROMPT, Message("u", "user", PROMPT)),
    e.MessageStarted("a", "u", "ollama/qwen3:8b"),
]
THINKING = [*ASKED, e.ThinkingDelta("a", THOUGHT)]
STREAMING = [*THINKING, e.ThinkingFinished("a", 4), e.TextDelta("a", ANSWER[:28])]


def completed(text, finish):
    return e.MessageCompleted("a", text, THOUGHT, finish, Usage(3500, 340), Timing(0.31, 4, 4))


def call(name, **arguments):
    return [e.ToolCallStarted(name, name), e.ToolCallFinished(name, name, arguments)]


ANSWERED = [*THINKING, completed(ANSWER, "stop"), e.TurnCompleted("stop")]
DIFF = "@@ -1,2 +1,2 @@\n async def read(stream):\n-\tasync for update in stream:\n+\tasync for update\u200b in closing:"
EDIT = [*THINKING, *call("edit_file", path="pipeline.py"), completed("I will fix it.", "tool_calls")]
PANELS = [
    *THINKING,
    *call("read_file", path="pipeline.py"),
    *call("run_command", command="pytest -q"),
    e.CitationAdded("https://docs.python.org/3/library/contextlib.html", "contextlib"),
    e.CitationAdded(None, "design.pdf"),
    completed(ANSWER, "tool_calls"),
    e.ToolCallResult("read_file", "…", "ok", 0.012),
    e.ToolCallRunning("run_command"),
    e.ToolCallProgress("run_command", "collected 12 items\n........"),
    e.StructuredUpdated({"leaks": True, "fix": {"file": "pipeline.py", "lines": [41, 42]}}),
]
ENDED_CALLS = {"read_file": "ok", "list_files": "error", "write_file": "denied", "run_command": "cancelled"}
RICH = r"""The roots are real when $b^2 \ge 4ac$:

$$
x = \frac{-b \pm \sqrt{b^2 - 4ac}}{2a}, \quad A = \begin{pmatrix} a & -b \\ c & d \end{pmatrix}
$$

> [!WARNING]
> Subtracting near-equal numbers loses digits.[^1] Press <kbd>Esc</kbd> to stop.

[^1]: This is called cancellation.
"""
QUESTION = Message("u", "user", PROMPT)
FAST = Message("1", "assistant", ANSWER, "u", finish="stop", usage=Usage(900, 340), timing=Timing(0.31, 0, 4))
COMPARED = e.ConversationReset(
    "shown",
    title="Why cancel leaks sockets",
    messages=(QUESTION,),
    activity=Activity("thinking"),
    runs=(
        RunState("1", label="ollama/qwen3:8b", messages=(FAST,), cost=0.0042),
        RunState(
            "2",
            label="ollama/qwen3:8b@high",
            streaming=Message("2", "assistant", "", "u", thinking=THOUGHT),
            activity=Activity("thinking"),
        ),
        RunState("3", label="groq/llama", activity=Activity("retry", "attempt 2 · Slow down", 4)),
    ),
)
TICKET = """{"type": "object", "required": ["title"], "properties": {
    "title": {"type": "string"}, "priority": {"type": "string", "enum": ["low", "high"]}, "notify": {"type": "boolean"}
}}"""
FAILURE = Failure("auth", "Incorrect API key provided (HTTP 401)", "Check the key: /login sets it.")
STATES = {
    "empty": [],
    "compared": [COMPARED],
    "maths_and_alerts": [*ASKED, e.MessageCompleted("a", RICH, "", "stop"), e.TurnCompleted("stop")],
    "streaming": STREAMING,
    "thinking_open": THINKING,
    "thinking_folded": ANSWERED,
    "stopped": [*STREAMING, completed("The generator is", "cancelled"), e.TurnCompleted("cancelled")],
    "error": [*ASKED[:2], e.TurnCompleted("error", FAILURE)],
    "retrying_with_a_queue": [
        *ASKED[:2],
        e.ConversationChanged("Leaks", Options("a/b"), None, ("And then?",)),
        e.RequestRetrying(1, 4, Failure("rate_limit", "Slow down")),
    ],
    "tool_receiving": [*ASKED, e.ToolCallStarted("w", "write_file"), e.ToolCallDelta("w", "x" * 1500)],
    "tool_approval": [
        *EDIT,
        e.ApprovalRequested("edit_file", "edit_file", "Change pipeline.py", DIFF, "diff", "edit_file"),
    ],
    "form": [*ASKED, e.QuestionAsked(Form("q", "tracker", "Which ticket should be filed?", TICKET))],
    "tool_running_and_panels": PANELS,
    "tool_endings": [
        *THINKING,
        *(
            event
            for name in ENDED_CALLS
            for event in call(name, **{"command" if name == "run_command" else "path": "a.py"})
        ),
        completed("", "tool_calls"),
        *(
            e.ToolCallResult(name, "There is no a.py.", outcome, 0.012 * (outcome != "denied"))
            for name, outcome in ENDED_CALLS.items()
        ),
        e.TurnCompleted("cancelled"),
    ],
    "branch_and_summary": [
        e.CompactionFinished(Message("s", "summary", "The gist.")),
        e.TurnStarted("c", PROMPT, Message("u", "user", PROMPT, branch=Branch(2, 3))),
    ],
}


def report(**changes):
    summaries = {
        "bytes": "231 B",
        "frames": "→ Text",
        "updates": 'Text " word"',
        "envelopes": "message.delta",
        "events": "assistant/chunk",
    }
    fields = {
        "counts": {"bytes": 48_200, "frames": 209, "updates": 208, "envelopes": 143, "events": 41},
        "samples": {stage: (Sample(1, summary, "detail"),) * 9 for stage, summary in summaries.items()},
        "gaps": tuple(0.004 * (number * 7 % 9) for number in range(40)),
        "settings": StreamSettings(), "pace": Pace(), "has_consumer": True, "depth": 1,
        "is_blocked": False, "blocked_seconds": 0, "merged": 68, "dropped": 0, "stop_timeline": (),
    }  # fmt: skip
    return {protocol.Inspect: Report(**fields | changes)}


TIMELINE = (("key", 0), ("worker", 0.4), ("guard", 0.4), ("socket closed", 1.2), ("message saved", 2.6))
MODELS = (ModelInfo("ollama", "qwen3:8b", 32_000), ModelInfo("ollama", "gemma3:4b"))
LISTS = {
    protocol.ListProviders: (protocol.ProviderStatus("ollama", "http://127.0.0.1:11434", True, "", MODELS),),
    protocol.ListConversations: tuple(
        protocol.ConversationSummary(status, f"A conversation that is {status}", 1e12, status)
        for status in ("busy", "approval", "idle")
    ),
    protocol.Preview: (
        Message("u", "user", PROMPT),
        Message("a", "assistant", "The generator is never closed."),
    ),
    protocol.ListTools: (
        protocol.ToolStatus("read_file", "Read a text file.", tokens=110),
        protocol.ToolStatus("notes_search", "Search the notes.", server="notes", tokens=240),
    ),
    protocol.ListServers: (ServerStatus("notes", ""), ServerStatus("tracker", "It is still starting.")),
}
SCREENS = {
    "inspector_flowing": (STREAMING, report(), ["f2"]),
    "inspector_blocked": (
        STREAMING,
        report(depth=100, is_blocked=True, blocked_seconds=2.4, pace=Pace(True)),
        ["f2"],
    ),
    "inspector_stopped": (STATES["stopped"], report(depth=0, stop_timeline=TIMELINE), ["f2"]),
    "help": (ANSWERED, {}, ["f1"]),
    "palette": (ANSWERED, {}, ["ctrl+p"]),
    "completion": (ANSWERED, {}, [*"/co"]),
    "models": (ANSWERED, LISTS, ["ctrl+l"]),
    "conversations": (ANSWERED, LISTS, ["ctrl+s"]),
    "tools": (ANSWERED, LISTS, [*"/tools", "enter"]),
    "find": (ANSWERED, {}, ["ctrl+f", *"generator"]),
    "cursor": (ANSWERED, {}, ["shift+tab"]),
} | {name: (events, {}, []) for name, events in STATES.items()}
ROOMY = ("tool_running_and_panels", "tool_approval", "conversations", "inspector_blocked", "compared")
CASES = [
    *((name, SMALL, "dark") for name in SCREENS),
    *((name, MEDIUM, "light") for name in ROOMY),
    ("form", SMALL, "light"),
    ("compared", (160, 45), "dark"),
    *(("tool_running_and_panels", LARGE, theme) for theme in ("dark", "light")),
    *(
        ("thinking_folded", SMALL, theme)
        for theme in ("light", "ember", "paper", "ocean", "contrast", "terminal")
    ),
]


@pytest.mark.parametrize(
    ("name", "size", "theme"), CASES, ids=[f"{name}-{size[0]}-{theme}" for name, size, theme in CASES]
)
def test_screen(snap_compare, name, size, theme):
    events, answers, keys = SCREENS[name]

    async def arrive(pilot):
        await settled(pilot)
        await pilot.press(*keys)
        await settled(pilot)
        assert not pilot.app.chat.remark.spans

    assert snap_compare(
        app_showing(events, theme=theme, answers=answers), terminal_size=size, run_before=arrive
    )


def test_a_recording(snap_compare):
    assert snap_compare(app_playing(Path(__file__).with_name("recording.json")), run_before=settled)
