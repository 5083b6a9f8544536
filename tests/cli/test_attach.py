"""What the flags do when the runtime is on a server."""

import subprocess

import pytest

from tests.support.terminal import TETHER, environment


@pytest.fixture
def attach(tether, flags, configure, folder, tmp_path):
    configure('system = "Be kind."\n[profiles.cold]\ntemperature = 0.1\nsystem = "Be cold."\n')
    command, variables = [*TETHER, *flags, "serve", "--port", "0"], environment(TETHER_TOKEN="t")
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=folder, env=variables) as serving:
        line = ["attach", serving.stdout.readline().split()[-1], "--plain", "--home", tmp_path / "client"]
        yield lambda *arguments: tether(*line, *arguments, stdin="hi\n", TETHER_TOKEN="t")
        serving.terminate()


def test_the_flags_of_the_model_reach_the_server(attach, server):
    attach("-m", "other")
    attach("-c", "-p", "cold", "--temperature", "0.5")
    first, second = (exchange.body for exchange in server.exchanges)
    assert (first["model"], second["model"], second["temperature"]) == ("other", "other", 0.5)
    assert server.exchanges[0].mentions("Be kind.") and server.exchanges[1].mentions("Be cold.")


def test_a_flag_that_the_server_would_not_obey_is_refused(attach, server):
    for *flag, named in [
        ("--no-save", "--no-save"),
        ("--allow", "read_file", "--allow"),
        ("-p", "hot", "hot"),
    ]:
        done = attach(*flag)
        assert (done.returncode, named in done.stderr, server.exchanges) == (2, True, [])
