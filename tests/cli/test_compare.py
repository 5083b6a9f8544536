"""`--compare` without the app."""

import json
import threading

import pytest

from tests.support.dialects import Say, refusal
from tests.support.scrollback import finished
from tests.support.terminal import PATIENCE


@pytest.fixture(autouse=True)
def _models(server):
    """`slow` ends only after `quick` has, so that printing in order takes holding back."""
    quick_is_done = threading.Event()

    def quick():
        yield "**quick** answer"
        quick_is_done.set()

    def slow():
        yield "slow "
        quick_is_done.wait(PATIENCE)
        yield "answer"

    replies = {"slow": lambda: Say(slow(), interval=0.1), "quick": lambda: Say(quick())}
    server.otherwise = lambda exchange: replies.get(exchange.body["model"], lambda: refusal(400, "no good"))()


def test_answers_are_printed_one_after_another_under_their_names(tether, flags):
    done = tether(*flags, "--send", "--compare", "slow, quick", "hi")
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.replace("custom/", "") == "## slow\n\nslow answer\n\n## quick\n\n**quick** answer\n"


def test_one_that_fails_is_named_once_and_spares_the_others(tether, flags):
    done = tether(*flags, "--compare", "bad,quick", "-q", "hi")
    assert (done.returncode, done.stdout.endswith("answer\n")) == (1, True)
    assert done.stderr.count("no good") == 1 and "bad: " in done.stderr


def test_envelopes_interleave_and_one_ends_them_all(tether, flags):
    lines = tether(*flags, "--compare", "slow,quick", "--json", "-q", "hi").stdout.splitlines()
    envelopes = [json.loads(line) for line in lines]
    deltas = [one["data"] for one in envelopes if one["type"] == "message.delta"]
    assert deltas[-1]["content"].endswith("answer") and "quick" not in deltas[-1]["content"]
    assert len({delta["message_id"] for delta in deltas}) == 2
    assert [one["type"] for one in envelopes].index("turn.completed") == len(envelopes) - 1


def test_on_a_terminal_each_is_drawn(open_terminal):
    terminal = open_terminal("--compare", "slow,quick", "-q", "hi", ready="")
    assert finished(terminal).replace("custom/", "") == "slow\n\nslow answer\n\nquick\n\nquick answer"


@pytest.mark.parametrize(
    ("flag", "line"), [(["--compare", "slow,quick"], ""), ([], "/compare slow, quick\n")]
)
def test_the_line_chat_goes_on_with_the_one_that_is_kept(tether, flags, server, flag, line):
    printed = tether(*flags, *flag, "--plain", stdin=f"{line}hi\n/keep 2\nmore\n").stdout
    assert printed.index("slow answer") < printed.index("**quick** answer")
    assert [one.body["model"] for one in server.exchanges[2:]] == ["quick"]
    assert not server.exchanges[2].mentions("slow answer")
