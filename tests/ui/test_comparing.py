"""Several answers side by side."""

import re

import pytest

from tests.support.chat import eventually
from tests.support.dialects import Say
from tether_tui.core.protocol import Open
from tether_tui.core.text import duration

WIDE = (120, 30)


@pytest.fixture(autouse=True)
def each_model_names_itself(server):
    """`slow` and `slower` say their first words, and then nothing."""

    def answer(exchange):
        model = exchange.body["model"]
        if model.startswith("slow"):
            return Say([f"{model} begins", ""], frames=1, stalls=True)
        return Say(f"{model} answers")

    server.otherwise = answer
    server.pages["/v1/models"] = {"data": [{"id": name} for name in ("m", "one", "two")]}


def asked(server):
    return [exchange.body["model"] for exchange in server.exchanges]


async def test_answers_stream_side_by_side_and_the_kept_one_goes_on(open_app, server):
    async with open_app(size=WIDE) as user:
        await user.send("/compare one,two")
        await user.see("comparing 2 models")
        await user.send("the question")
        await user.see("two answers")
        await user.see("one answers")
        row = next(row for row in user.screen.split("\n") if "one answers" in row)
        assert row.index("one answers") < 60 <= row.index("two answers")
        await user.press("tab", "alt+k")
        await user.see("one answers", present=False)
        await user.ask("and then?")
    assert asked(server)[2:] == ["two"]
    assert server.exchanges[2].mentions("two answers") and not server.exchanges[2].mentions("one answers")


async def test_one_column_stops_and_continues_alone_and_escape_stops_all(open_app, server):
    async with open_app(size=WIDE) as user:
        await user.send("/compare slow,slower")
        await user.send("go")
        await user.see("slow begins")
        await user.see("slower begins")
        closed = {exchange.body["model"]: exchange.hung_up for exchange in server.exchanges}
        await user.press("tab", "ctrl+x")
        await eventually(closed["slower"].is_set)
        await user.see("■ stopped")
        assert not closed["slow"].is_set()
        await user.press("enter")
        await eventually(lambda: asked(server)[2:] == ["slower"])
        await user.press("escape")
        await eventually(lambda: closed["slow"].is_set() and not user.state.is_busy)


async def test_narrow_columns_become_tabs_that_show_how_each_is_doing(open_app, clipboard):
    async with open_app(size=(80, 24)) as user:
        await user.send("/compare one,slow,two")
        await user.send("go")
        for text in ("1 ✓ one", "2 ● slow", "3 ✓ two", "one answers"):
            await user.see(text)
        assert "two answers" not in user.screen
        await user.pilot.click(offset=(60, 1))
        await user.see("two answers")
        await user.press("ctrl+y")
        await eventually(lambda: clipboard == ["two answers"])


async def test_after_an_answer_others_are_picked_and_all_come_back_after_a_restart(open_app, server):
    async with open_app(size=WIDE) as user:
        await user.ask("the question")
        await user.send("/compare")
        await user.see("custom/two")
        await user.press(*"two", "enter")
        await user.see("Compare these")
        await user.press("enter")
        await user.see("two answers")
        await user.see("m answers")
        await user.send("/keep 1")
        await user.see("two answers", present=False)
    async with open_app(Open(), size=WIDE) as user:
        await user.send("/columns")
        await user.see("two answers")
        await user.see("m answers")
    assert asked(server) == ["m", "two"]


async def test_edit_takes_the_last_message_of_the_chosen_column(open_app):
    async with open_app(size=WIDE) as user:
        await user.send("/compare one,two")
        await user.ask("the first")
        await user.ask("the second")
        await user.send("/edit")
        assert user.draft == "the second"


async def test_a_reply_that_began_out_of_sight_gets_no_made_up_figures(open_app):
    async with open_app(size=WIDE) as user:
        await user.send("/compare slow,slower")
        await user.send("go")
        await eventually(lambda: user.screen.count("tok/s") == 2)
        conversation = user.state.id
        await user.press("ctrl+n")
        await user.send(f"/resume {conversation}")
        await user.see("slower begins")
        assert "tok/s" not in user.screen


async def test_a_column_behind_another_columns_approval_says_that_it_waits(open_app, server, folder):
    for name in "ab":
        (folder / name).touch()
    server.plan(*(Say("", calls=[("read_file", {"path": name})]) for name in "ab"))
    async with open_app(size=WIDE) as user:
        await user.send("/compare one,two")
        await user.see("comparing 2 models")
        await user.send("go")
        await user.see("waiting for your approval")
        await user.see("waiting to run read_file")


async def test_a_paused_column_says_so_until_it_is_let_go(open_app):
    async with open_app(size=WIDE) as user:
        await user.send("/compare slow,slower")
        await user.send("go")
        await user.see("slower begins")
        await user.press("f3", "tab")
        await user.see("this column is paused")
        assert user.screen.count("this column is paused") == 1
        await user.press("f2")
        await user.see("is paused", present=False)


async def test_a_column_gives_only_the_wait_that_the_runtime_measured(open_app):
    async with open_app(size=WIDE) as user:
        await user.send("/compare slow,slower")
        await user.send("go")
        await user.see("tok/s")
        assert not re.search(r"first \d", user.screen)
        await user.press("escape")
        await eventually(lambda: not user.state.is_busy)
        await user.see(f"first {duration(user.state.runs[0].messages[-1].timing.first_token)}")


async def test_the_model_that_answered_is_asked_again_if_it_is_picked_as_the_same(open_app, server):
    async with open_app(size=WIDE) as user:
        await user.ask("why?")
        await user.send("/compare")
        for awaited, keys in (("custom/one", "custom/m"), ("the same", ""), ("Compare these", "custom/one")):
            await user.see(awaited)
            await user.press(*keys, "enter")
        await user.see("column 4")
        await user.see("Compare these")
        await user.press("enter")
        await eventually(lambda: sorted(asked(server)) == ["m", "m", "one"])
