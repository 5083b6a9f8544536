"""What is measured. Each scenario's docstring is its line in the help."""

import subprocess
import time
from collections.abc import Callable, Mapping
from math import inf
from statistics import median

from benchmarks.documents import TOKEN_LENGTH, document, tokens
from benchmarks.termbench.chat import Chat
from benchmarks.termbench.provider import Reply

Figures = dict[str, float | None]  # None: it did not happen within the time limit

_KEY_INTERVAL = 0.237  # out of step with every client's frame timer


def startup(chat: Chat) -> Figures:
    """From launch until a typed character is drawn; CPU and memory when idle."""
    chat.ready()  # the first launch creates the client's files
    times = []
    for _ in range(3):
        chat.terminal.settle(5)
        chat.terminal.close()
        chat.terminal = chat.start()
        times.append(chat.ready())
    time.sleep(1.5)
    chat.terminal.settle(10)
    before = chat.terminal.usage().cpu_seconds
    time.sleep(2)
    cpu, resident = chat.terminal.usage()
    return {"ready_ms": 1000 * median(times), "idle_cpu_pct": 50 * (cpu - before), "rss_mb": resident}


def flood(chat: Chat) -> Figures:
    """From the first byte of an unpaced reply until its last character is drawn."""
    conditions = chat.conditions
    chat.warm_up()
    before = chat.terminal.usage().cpu_seconds
    if seconds := chat.exchange(tokens(document(conditions.shape, conditions.size, conditions.seed))):
        chat.terminal.settle(10)
    cpu, resident = chat.terminal.usage()
    return {"drawn_s": seconds, "cpu_s": cpu - before, "rss_mb": resident}


def paced(chat: Chat) -> Figures:
    """A steady reply while keys are typed: 95th percentile delays, CPU, and bytes to the terminal."""
    chat.warm_up()
    return measure_paced(chat)


def long(chat: Chat) -> Figures:
    """The same as paced, after many earlier replies of 5 KB."""
    chat.warm_up()
    for turn in range(1, chat.conditions.turns + 1):
        if chat.exchange(tokens(document("mixed", 5000, chat.conditions.seed + turn), 1000)) is None:
            raise TimeoutError(f"turn {turn} was never drawn")
        chat.terminal.settle(10)
    return measure_paced(chat)


def first_word(chat: Chat) -> Figures:
    """From Enter until the first word of a distant server that answers at once, now and after a pause."""
    terminal = chat.terminal
    chat.ready()
    terminal.settle(10)
    figures: Figures = {}
    for name, idle in (("first_ms", 1), ("later_ms", chat.conditions.idle)):
        time.sleep(idle)
        for key in "what comes after it":
            terminal.type(key)
            time.sleep(0.15)
        first = terminal.new_marker()
        chat.provider.plan(reply := Reply([f"{first} one\n\n", *tokens(document("mixed", 400, 1))], 100))
        pressed = terminal.type(chat.launch.send)
        drawn = terminal.wait_for(first, 10)
        figures[name] = drawn and 1000 * (drawn - pressed)
        reply.ended.wait(10)
    return figures


def cancel(chat: Chat) -> Figures:
    """From the stop key until the server sees the connection close, in mid-reply and on a silent stream."""
    if chat.launch.cancel is None:
        return {}
    chat.warm_up()
    figures: Figures = {}
    for name, size, stalls in (("streaming_ms", 8000, False), ("stalled_ms", 200, True)):
        times = []
        for _ in range(3):
            reply = chat.ask(Reply(tokens(document("mixed", size, 1)[:size]), 200, stalls))
            time.sleep(1)
            pressed = chat.terminal.type("\x03" if chat.conditions.ctrl_c else chat.launch.cancel)
            reply.ended.wait(15)
            times.append(reply.closed_at - pressed if reply.closed_at else inf)
            chat.terminal.settle(5)
        figures[name] = _milliseconds(median(times))
    return figures


def pipe(chat: Chat) -> Figures:
    """The whole process, for one prompt whose reply is printed to a pipe."""
    if chat.launch.one_shot is None:
        return {}
    chat.terminal.close()
    command = chat.launch.argv + chat.launch.one_shot
    figures: Figures = {}
    for name, size in (("short_ms", 200), ("long_ms", chat.conditions.size)):
        text, times = document("mixed", size, chat.conditions.seed), []
        for _ in range(5):
            chat.provider.plan(Reply(tokens(text)))
            started = time.monotonic()
            printed = subprocess.check_output(command, stdin=subprocess.DEVNULL, env=chat.env, text=True)
            times.append(time.monotonic() - started)
            if printed.strip() != text.strip():
                raise TimeoutError("it did not print the reply")
        figures[name] = _milliseconds(median(times))
    return figures


SCENARIOS: dict[str, Callable[[Chat], Figures]] = {
    scenario.__name__.replace("_", "-"): scenario
    for scenario in (startup, flood, paced, long, cancel, pipe, first_word)
}


def measure_paced(chat: Chat, replies: int = 1) -> Figures:
    """Text delay is that of the first reply. Any others stream beside it, each with its own text."""
    conditions, terminal = chat.conditions, chat.terminal
    size = conditions.rate * conditions.seconds * TOKEN_LENGTH
    deltas, *others = (tokens(document(conditions.shape, size, conditions.seed + n)) for n in range(replies))
    markers = _insert_markers(deltas, conditions.rate // 5, terminal.new_marker)
    reply = chat.ask(*(Reply(one, conditions.rate) for one in (deltas, *others)))
    cpu_before, bytes_before = terminal.usage().cpu_seconds, len(terminal.output)
    typed: dict[str, float] = {}
    while not reply.ended.wait(_KEY_INTERVAL) and time.monotonic() - reply.started_at < conditions.limit:
        key = terminal.new_marker()
        typed[key] = terminal.type(key)
    terminal.wait_for(list(markers)[-1], conditions.limit)
    cpu, resident = terminal.usage()
    time.sleep(0.5)
    due = {marker: reply.started_at + index / conditions.rate for marker, index in markers.items()}
    duration = len(deltas) / conditions.rate
    return {
        "text_p95_ms": _p95_delay(due, terminal.drawn_at),
        "key_p95_ms": _p95_delay(typed, terminal.drawn_at),
        "cpu_pct": 100 * (cpu - cpu_before) / duration,
        "tty_kb_s": (len(terminal.output) - bytes_before) / 1000 / duration,
        "rss_mb": resident,
    }


def _insert_markers(deltas: list[str], spacing: int, new_marker: Callable[[], str]) -> dict[str, int]:
    """Inside words, where Markdown cannot hide them, and at the end. Returns the delta that holds each."""
    markers: dict[str, int] = {}
    last = 0
    for index, delta in enumerate(deltas):
        is_in_word = delta.isalpha() and deltas[index - 1][-1:].isalpha()
        if index - last >= spacing and is_in_word and "`" not in "".join(deltas[index - 3 : index]):
            markers[marker := new_marker()] = last = index
            deltas[index] = delta[:2] + marker + delta[2:]
    markers[marker := new_marker()] = len(deltas)
    deltas.append(f"{marker}\n")
    return markers


def _p95_delay(sent_at: Mapping[str, float], drawn_at: Mapping[str, float]) -> float | None:
    """A character that scrolled past undrawn counts as drawn with the next one that was."""
    drawn, delays = inf, []
    for marker in reversed(list(sent_at)):
        drawn = min(drawn, drawn_at.get(marker, drawn))
        delays.append(drawn - sent_at[marker])
    return _milliseconds(sorted(delays)[int(0.95 * (len(delays) - 1))])


def _milliseconds(seconds: float) -> float | None:
    return 1000 * seconds if seconds < inf else None
