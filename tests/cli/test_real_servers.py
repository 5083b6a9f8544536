"""Runs only when REAL_MODEL names a model that both Ollama and llama.cpp serve on their usual ports."""

import json
import os
import signal
import subprocess

import pytest

from tests.support.chat import assert_provenance_is_exact
from tests.support.terminal import TETHER, environment

MODEL = os.environ.get("REAL_MODEL")
OLLAMA = "http://127.0.0.1:11434"
pytestmark = pytest.mark.skipif(not MODEL, reason="REAL_MODEL is not set")


def assert_answered(done):
    ending = json.loads(done.stdout.splitlines()[-1])["data"]
    assert ending["reason"] in ("stop", "length"), ending
    assert '"message.delta"' in done.stdout


def test_both_servers_are_found_and_one_is_chosen(tether):
    assert {line.partition("/")[0] for line in tether("models").stdout.splitlines()} >= {
        "ollama",
        "llama.cpp",
    }
    assert_answered(tether("--max-tokens", 8, "--json", "--send", "Hello"))


@pytest.mark.parametrize("provider", ["ollama", "llama.cpp"])
def test_a_reply_can_be_stopped_and_the_conversation_continued(tether, home, provider):
    flags = ["-m", f"{provider}/{MODEL}", "--allow", "read_file", "--temperature", "0"]
    command = [*TETHER, "--home", str(home), *flags, "--send", "Write a very long story."]
    with subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, env=environment()
    ) as process:
        start = process.stdout.read(10).decode()
        process.send_signal(signal.SIGINT)
        process.stdout.read()
    assert process.returncode == 130
    assert_answered(tether(*flags, "-c", "--max-tokens", 8, "--json", "--send", "Go on."))
    entries = [json.loads(line) for line in tether("log").stdout.splitlines()]
    assert next(
        entry["data"]["text"] for entry in entries if entry["type"] == "assistant/message"
    ).startswith(start)
    assert_provenance_is_exact(entries)


def test_one_conversation_goes_over_each_of_ollamas_wires(tether):
    for number, wire in enumerate(("ollama", "openai-chat", "anthropic", "openai-responses")):
        flags = [
            "--base-url",
            OLLAMA + "/v1" * wire.startswith("openai"),
            "--wire",
            wire,
            "-m",
            MODEL,
            *["-c"] * bool(number),
        ]
        assert_answered(
            tether(
                *flags,
                "--allow",
                "read_file",
                "--effort",
                "low",
                "--max-tokens",
                8,
                "--json",
                "--send",
                "Name a colour.",
            )
        )


@pytest.mark.parametrize("provider", ["ollama", "llama.cpp"])
def test_a_schema_gives_valid_json(tether, folder, provider):
    schema = {
        "type": "object",
        "properties": {"pet": {"enum": ["cat", "dog"]}},
        "required": ["pet"],
        "additionalProperties": False,
    }
    (folder / "s.json").write_text(json.dumps(schema))
    done = tether("-m", f"{provider}/{MODEL}", "--schema", "s.json", "--temperature", 0, "--send", "Choose.")
    assert json.loads(done.stdout)["pet"] in ("cat", "dog")
