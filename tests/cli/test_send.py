import json
import signal
import subprocess
import sys
from itertools import repeat
from pathlib import Path

import pytest

from tests.support.dialects import Say, refusal, sse
from tests.support.terminal import PATIENCE, TETHER, Terminal, environment, wait_until

HOSTILE = "a\x1b]52;c;aGk=\x07\x1b]0;title\x07\x1b[2J\x9b2J\rb"


def test_a_text_entry_is_printed_from_one_update(tether):
    assert tether("--replies", "text", "--send", "stream once").stdout == "hello-world\n"
    envelopes = [
        json.loads(line) for line in tether("--replies", "text", "--json", "--send", "hi").stdout.splitlines()
    ]
    assert [one["data"]["content"] for one in envelopes if one["type"] == "message.delta"] == ["hello-world"]
    assert (envelopes[0]["type"], envelopes[-1]["data"]) == (
        "turn.started",
        {"reason": "stop", "error": None},
    )


def test_piped_input_and_files_join_the_prompt_and_continue_goes_on(tether, flags, server, folder):
    for name in ("a.txt", "b.txt", ".env", "../outside"):
        (folder / name).write_text(f"inside {name}")
    tether(
        *flags, "--attach", "a.txt", "--send", "see @b.txt, @.env @../outside @nobody", stdin="\ufeffpiped"
    )
    tether(*flags, "--continue", "--send", "more")
    wanted = (
        "inside a.txt",
        "inside b.txt",
        "@nobody\\n\\npiped",
        "more",
        "inside .env",
        "inside ../outside",
    )
    assert [server.exchanges[1].mentions(text) for text in wanted] == [True] * 4 + [False] * 2


@pytest.mark.parametrize(
    ("say", "printed", "reason"),
    [
        (refusal(400, "no good"), "", "no good"),
        (Say(["half", "way"], frames=1), "half\n", "closed before"),
        (
            Say(raw=sse({"choices": [{"delta": {"content": "x"}, "finish_reason": "length"}]})),
            "x\n",
            "token limit",
        ),
    ],
)
def test_any_other_end_exits_1_with_its_reason(tether, flags, server, say, printed, reason):
    server.plan(say)
    done = tether(*flags, "--send", "hi")
    assert (done.returncode, done.stdout, reason in done.stderr) == (1, printed, True)


@pytest.mark.parametrize(
    "arguments",
    [
        ["--json"],
        ["--send", ""],
        ["-c", "--send", "x"],
        ["-m", "nobody/x", "--send", "x"],
        ["--attach", "absent", "--send", "x"],
        ["--replies", "absent", "--send", "x"],
        ["--base-url", "ftp://x", "--send", "x"],
        ["log"],
        ["log", "\udcff"],
        ["--resume", "\udcff", "--send", "x"],
        ["serve", "--host", ""],
        ["serve", "--allow-origin", "*"],
        ["--raw", "--code", "x"],
        ["-t", "absent", "-q", "x"],
        ["--compare", "one", "-q", "x"],
        [],
    ],
)
def test_wrong_usage_exits_2(tether, arguments):
    done = tether(*arguments)
    assert (done.returncode, done.stdout, done.stderr[:8]) == (2, "", "tether: ")


def test_with_a_schema_standard_output_is_the_json(tether, flags, server, folder):
    (folder / "s.json").write_text('{"type": "object", "required": ["a"]}')
    server.plan(Say('```json\n{"a": 1}\n```'), Say('{"b": 1}'))
    runs = [tether(*flags, "--schema", "s.json", "--send", "hi") for _ in range(2)]
    assert [(done.returncode, json.loads(done.stdout)) for done in runs] == [(0, {"a": 1}), (1, {"b": 1})]


def test_a_closed_pipe_ends_it_quietly(flags, server):
    server.plan(Say(repeat("more "), interval=0.001))
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*TETHER, *flags, "--send", "hi"], env=environment(), **pipes) as process:
        process.stdout.read(5)
        process.stdout.close()
        assert process.stderr.read() == b""
    wait_until(server.exchanges[0].hung_up.is_set)


def test_a_pipe_gets_the_text_exactly_and_no_command_lets_it_control_a_terminal(
    tether, flags, server, folder
):
    server.otherwise = lambda _: Say(HOSTILE)
    server.pages["/v1/models"] = {"data": [{"id": HOSTILE}]}
    done = subprocess.run(
        [*TETHER, *flags, "--send", HOSTILE], input=b"", capture_output=True, env=environment()
    )
    assert done.stdout.decode() == f"{HOSTILE}\n"
    server.plan(refusal(400, HOSTILE))
    sends = (["--raw", "x"], ["--raw", "x"], ["--json", "--send", "x"])
    for arguments in (
        *sends,
        ["list"],
        ["log"],
        ["export"],
        ["export", "--format=json"],
        ["search", "title"],
        ["models"],
    ):
        terminal = Terminal([*flags, *arguments], folder)
        terminal.process.wait()
        terminal.close()
        assert b"title" in terminal.output
        assert not any(control.encode() in terminal.output for control in ("\x1b", "\x07", "\x9b", "\rb"))


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        (
            "from tether_tui.cli import main; main()",
            ["textual", "rich", "pydantic", "pygments", "genai_prices", "mcp", "jsonschema"],
        ),
        (
            "import tether_tui.cli.root, tether_tui.ui.app",
            ["httpx", "pydantic", "genai_prices", "mcp", "pathspec", "pygments"],
        ),
    ],
)
def test_start_up_imports_only_what_it_needs(flags, code, unwanted):
    probe = f"import atexit, sys; atexit.register(lambda: print(*sys.modules)); {code}"
    done = subprocess.run(
        [sys.executable, "-c", probe, *flags, "--send", "hi"],
        input="",
        capture_output=True,
        text=True,
        check=True,
    )
    assert "tether_tui.runtime" in done.stdout
    assert set(unwanted) & set(done.stdout.split()) == set()


def test_an_empty_id_deletes_nothing(tether):
    tether("--replies", "text", "--send", "keep this")
    assert tether("delete", "--yes", "").returncode == 2
    assert "keep this" in tether("list").stdout


def test_arguments_that_are_not_text_or_are_huge_cause_no_crash(tether, flags):
    assert tether(*flags, "-m", "m\udcff", "-s", "caf\udce9", "--send", "caf\udce9").stdout == "ok\n"
    assert tether("search", "--limit", 10**30, "caf\udce9").returncode == 0


def test_output_that_cannot_be_written_is_reported_in_one_line(flags):
    with Path("/dev/full").open("w") as full:
        done = subprocess.run(
            [*TETHER, *flags, "--send", "hi"],
            input=b"",
            stdout=full,
            stderr=subprocess.PIPE,
            env=environment(),
        )
    assert (done.returncode, done.stderr) == (
        1,
        b"tether: Cannot write the output: No space left on device.\n",
    )


def test_sources_go_to_standard_error_once_each(tether, folder):
    source = {"kind": "citation", "url": "https://example.com", "title": "Example"}
    steps = [{"kind": "text", "text": "So."}, source, source]
    (folder / "s.json").write_text(json.dumps([{"kind": "reply", "steps": steps}]))
    done = tether("--replies", "s.json", "--send", "hi")
    assert (done.stdout, done.stderr) == ("So.\n", "Source: Example https://example.com\n")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("form", ["--send", "--json"])
def test_a_stalled_pipe_slows_the_reply_but_a_signal_ends_it(tether, flags, server, number, form):
    server.plan(Say(repeat("x" * 10_000)))
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen([*TETHER, *flags, form, "hi"], env=environment(), **pipes) as process:
        sent = [-1]

        def has_stalled():
            sent.append(server.exchanges[0].sent if server.exchanges else 0)
            return len(sent) > 30 and sent[-30] == sent[-1] > 100_000

        wait_until(has_stalled)
        process.send_signal(number)
        assert process.wait(PATIENCE) == 130
    assert sent[-1] < 20_000_000 and '"cancelled"' in tether("log").stdout


def test_with_its_output_piped_a_bare_prompt_is_sent(tether, flags, server):
    assert tether(*flags, "why", "not", stdin="piped").stdout == "ok\n"
    assert server.exchanges[0].mentions("why not\\n\\npiped")


@pytest.mark.parametrize(
    ("reply", "code"),
    [
        ("Run:\n\n```sh\nls\t-l\n\npwd\n```\n\nOr:\n\n```\nno\n```", "ls\t-l\n\npwd\n"),
        ("    stray\n\n1. Then:\r\n   ~~~\r\n   if x:\r\n       y\r\n   ~~~", "if x:\n    y\n"),
        ("````md\n```py\nx\n```\n````", "```py\nx\n```\n"),
        ("```\nnever closed", "never closed\n"),
    ],
)
def test_code_is_the_first_block_alone(tether, flags, server, reply, code):
    server.plan(Say(list(reply)))
    done = tether(*flags, "--code", "hi")
    assert (done.returncode, done.stdout) == (0, code)


def test_prose_is_never_printed_as_code(tether, flags, server):
    server.plan(Say("rm is risky"))
    done = tether(*flags, "--code", "hi")
    assert (done.returncode, done.stdout, "no code block.\nrm is risky" in done.stderr) == (1, "", True)


def test_half_a_script_is_never_printed_as_code(tether, folder):
    steps = [{"kind": "text", "text": "```sh\nrm -r build"}]
    (folder / "cut.json").write_text(json.dumps([{"kind": "reply", "steps": steps, "finish": "length"}]))
    done = tether("--replies", "cut.json", "--code", "hi")
    assert (done.returncode, done.stdout) == (1, "")
    assert "token limit" in done.stderr and "rm -r build" in done.stderr


def test_code_comes_from_the_answer_and_not_from_the_way_to_it(tether, flags, server):
    server.plan(Say("```\nold\n```", calls=[("list_files", {})]), Say("```\nnew\n```"))
    assert tether(*flags, "--allow", "list_files", "--code", "hi").stdout == "new\n"


def test_a_reply_with_no_answer_says_so(tether, flags, server):
    server.otherwise = lambda _: Say("", thinking=["hm"])
    done = tether(*flags, "-q", "hi")
    assert (done.stdout, "answer" in done.stderr) == ("", True)
    assert "answer" in tether(*flags, "--plain", stdin="hi\n").stdout.partition("You:")[2]


@pytest.mark.parametrize("closing", ["<&-", ">&-", "2>&-", "<&- >&- 2>&-"])
@pytest.mark.parametrize("mode", ["-q", "--plain"])
def test_a_closed_standard_stream_is_no_failure(flags, server, mode, closing):
    command = ["sh", "-c", f'exec "$@" {closing}', "sh", *TETHER, *flags, mode, "hi"]
    done = subprocess.run(command, input="", capture_output=True, text=True, env=environment())
    assert (done.returncode, done.stderr, len(server.exchanges)) == (0, "", 1)
