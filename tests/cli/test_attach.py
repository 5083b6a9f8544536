"""The command line, when the runtime is on a server."""

import subprocess
from contextlib import closing

import pytest

from tests.support.dialects import Say
from tests.support.scrollback import finished
from tests.support.terminal import TETHER, Terminal, environment


@pytest.fixture
def serving(flags, configure, folder):
    configure('system = "Be kind."\n[profiles.cold]\ntemperature = 0.1\nsystem = "Be cold."\n')
    command, variables = [*TETHER, *flags, "serve", "--port", "0"], environment(TETHER_TOKEN="t")
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=folder, env=variables) as process:
        process.url = process.stdout.readline().split()[-1]
        yield process
        process.terminate()


@pytest.fixture
def attach(tether, serving, tmp_path):
    line = ["attach", serving.url, "--plain", "--home", tmp_path / "client"]
    return lambda *arguments: tether(*line, *arguments, stdin="hi\n", TETHER_TOKEN="t")


def test_the_flags_of_the_model_reach_the_server(attach, server):
    attach("-m", "other")
    attach("-c", "-p", "cold", "--temperature", "0.5")
    first, second = (exchange.body for exchange in server.exchanges)
    assert (first["model"], second["model"], second["temperature"]) == ("other", "other", 0.5)
    assert server.exchanges[0].mentions("Be kind.") and server.exchanges[1].mentions("Be cold.")


def test_a_flag_that_the_server_would_not_obey_is_refused(attach, server):
    for *flag, named in [
        ("--no-save", "--no-save"),
        ("--replies", "text", "--replies"),
        ("-p", "hot", "hot"),
    ]:
        done = attach(*flag)
        assert (done.returncode, named in done.stderr, server.exchanges) == (2, True, [])


def test_a_harmless_flag_of_the_servers_is_only_remarked_on(attach, server):
    done = attach("--retries", "1")
    assert (done.returncode, "--retries has no effect" in done.stderr, len(server.exchanges)) == (0, True, 1)


def test_a_server_that_dies_in_mid_reply_is_reported_and_ctrl_c_says_how_to_leave(serving, server, folder):
    server.plan(Say(["So far", ""], frames=1, stalls=True))
    line = ["--home", str(folder), "attach", serving.url, "--inline"]
    with closing(Terminal(line, folder, columns=200, TETHER_TOKEN="t")) as terminal:
        terminal.wait_for("›")
        terminal.type("hi\r")
        terminal.wait_for("So far")
        serving.kill()
        terminal.wait_for("is lost")
        terminal.type("\x03")
        terminal.wait_for("Ctrl+C quits")
        terminal.type("\x03")
        assert finished(terminal).count("So far") == 1
