import json
import os
import random
import signal
import sqlite3
import subprocess
import threading
import time
from contextlib import closing
from itertools import count

import pytest

from tests.support.chat import assert_provenance_is_exact
from tests.support.dialects import WIRES, Say
from tests.support.terminal import TETHER, environment, wait_until

KILLS = int(os.environ.get("KILLS", "5"))


def log_of(tether):
    return [json.loads(line) for line in tether("log").stdout.splitlines()]


def saved_text(home):
    with closing(sqlite3.connect(home / "tether.db")) as db:
        rows = db.execute("SELECT data FROM events WHERE type = 'assistant/chunk' ORDER BY seq").fetchall()
    return "".join(
        chunk["content"] for chunk in (json.loads(data) for (data,) in rows) if chunk["channel"] == "text"
    )


@pytest.mark.parametrize("seed", range(KILLS))
def test_a_kill_at_any_point_loses_nothing_that_was_committed(
    seed, server, home, folder, tether, record_property
):
    rng, wire = random.Random(seed), WIRES[seed % len(WIRES)]
    words = [f"w{number} " for number in range(60)]
    run_once = ("run_command", {"command": "echo ran >> runs; sleep 0.3"})
    server.plan(
        Say(words, ["hm"] * 10, [run_once], interval=0.004),
        Say(words, interval=0.004, frames=50, stalls=True),
    )
    flags = ["--base-url", server.url(wire), "--wire", wire, "-m", "m", "--allow", "run_command"]
    command, printed = [*TETHER, "--home", str(home), *flags, "--send", "the prompt"], []
    with subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, cwd=folder, env=environment()
    ) as process:
        reader = threading.Thread(
            target=lambda: printed.extend(
                (time.monotonic(), data) for data in iter(process.stdout.read1, b"")
            )
        )
        reader.start()
        wait_until(lambda: server.exchanges)
        time.sleep(rng.uniform(0, 0.9))
        committed, killed_at = saved_text(home), time.monotonic()
        process.send_signal(signal.SIGKILL)
        reader.join()
    entries = log_of(tether)
    text = "".join(entry["data"]["text"] for entry in entries if entry["type"] == "assistant/message")
    assert text.startswith(committed) and "".join(words * 2).startswith(text)
    assert (entries[1]["data"]["text"], entries[-1]["type"]) == ("the prompt", "turn/end")
    assert_provenance_is_exact(entries)
    calls = sum(len(entry["data"].get("calls", ())) for entry in entries)
    assert calls == sum(entry["type"] == "tool/result" for entry in entries)

    server.planned.clear()
    runs = (folder / "runs").read_text() if (folder / "runs").exists() else ""
    assert tether(*flags, "-c", "--send", "again").stdout == "ok\n"
    assert runs in ("", "ran\n") and (folder / "runs").exists() == bool(runs)
    # How much was lost depends on the machine's speed, so it is reported rather than asserted.
    shown = b""
    lost = [
        killed_at - at for at, data in printed if len((shown := shown + data).replace(b"\n", b"")) > len(text)
    ]
    record_property("lost_ms", round(max(lost, default=0) * 1000))


def test_queued_messages_come_back_in_the_draft_after_a_kill(open_terminal, server, home):
    server.plan(Say(["partial", ""], frames=1, stalls=True))
    terminal = open_terminal()
    terminal.type("one\r")
    terminal.wait_for("partial")
    terminal.type("waiting words\r")
    with closing(sqlite3.connect(home / "tether.db")) as db:
        wait_until(
            lambda: (
                db.execute("SELECT text FROM drafts WHERE slot = 'queue'").fetchone() == ("waiting words",)
            )
        )
    terminal.process.kill()
    terminal.process.wait()
    open_terminal("-c").wait_for("› waiting words")


def test_text_is_committed_while_it_arrives_and_a_live_turn_is_left_alone(
    server, flags, folder, home, tether
):
    server.plan(Say((f"{number} " for number in count()), interval=0.01))
    command = [*TETHER, *flags, "--send", "first"]
    with subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, env=environment()
    ) as process:
        wait_until(lambda: server.exchanges and "5 " in saved_text(home))
        assert log_of(tether)[-1]["type"] == "assistant/chunk"
        assert tether(*flags, "-c", "--send", "second").stdout == "ok\n"
        assert "Another Tether" in tether("delete", "--yes", tether("list").stdout.split()[0]).stderr
        process.send_signal(signal.SIGINT)
    assert process.returncode == 130
    entries = log_of(tether)
    assert [entry["data"]["reason"] for entry in entries if entry["type"] == "turn/end"] == [
        "stop",
        "cancelled",
    ]
    assert_provenance_is_exact(entries)


def test_several_processes_can_create_one_home_at_once(flags, tether, home):
    commands = ([*TETHER, *flags, "--send", f"prompt {number}"] for number in range(8))
    running = [
        subprocess.Popen(one, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, env=environment())
        for one in commands
    ]
    assert [process.wait() for process in running] == [0] * 8
    assert len(tether("list").stdout.splitlines()) == 8
    assert all(path.stat().st_mode & 0o077 == 0 for path in (home, *home.rglob("*")))
