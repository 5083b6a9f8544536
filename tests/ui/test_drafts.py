"""No unsent word is lost or out of reach, whatever happens around it."""

import sqlite3
import subprocess
from contextlib import ExitStack, closing
from types import SimpleNamespace

import pytest

from tests.support.chat import eventually
from tests.support.dialects import Say
from tests.support.scrollback import finished
from tests.support.terminal import TETHER, Terminal, environment, wait_until
from tether_tui.core.protocol import Configure, Delete, New
from tether_tui.core.request import Options


@pytest.mark.parametrize("keys", [["up", "down"], ["down"], ["up", "up", "down", "down"]])
async def test_words_added_to_a_recalled_prompt_outlive_up_and_down(open_app, keys):
    async with open_app() as user:
        await user.ask("write me a poem")
        await user.press("up", *" on rain", *keys)
        assert user.draft == "write me a poem on rain"


async def test_a_changed_prompt_joins_the_draft_that_was_set_aside_for_it(open_app):
    async with open_app() as user:
        await user.ask("earlier")
        await user.press(*"half", "up", "!", "up", "down")
        assert user.draft == "half\n\nearlier!"


async def test_ctrl_n_reaches_each_draft_that_an_earlier_start_left_and_then_a_blank_one(open_app):
    for text in ("older", "newer"):
        async with open_app(New()) as user:
            await user.paste(text)
    async with open_app() as user:
        for text in ("newer", "older"):
            assert user.draft == text
            await user.ask("")
            await user.press("ctrl+n")
            await eventually(lambda: not user.state.messages)
        assert user.draft == ""


@pytest.mark.parametrize("later", ["", " and more"])
@pytest.mark.parametrize(("mode", "quit_with"), [((), "\x11"), (("--plain",), None)], ids=["app", "plain"])
def test_a_draft_outlives_the_deletion_of_its_conversation_elsewhere(
    open_terminal, tether, folder, mode, quit_with, later
):
    terminal = open_terminal(*mode, "hi", ready="ok\n")
    terminal.type("my words")
    terminal.wait_for("my words")
    conversation = tether("list").stdout.split()[0]
    assert tether("delete", "--yes", conversation).returncode == 0
    terminal.type(later)
    terminal.wait_for(f"my words{later}")
    terminal.type(quit_with) if quit_with else terminal.process.terminate()
    printed = finished(terminal)
    assert "To go on" not in printed and "was deleted" in printed
    assert "Your draft comes back" in printed
    open_terminal(*mode, ready=f"my words{later}")


async def test_a_draft_leaves_a_deleted_conversation_at_once_and_says_so(open_app, launch):
    async with open_app() as user:
        await user.ask()
        other = await launch()
        await other.call(Delete(user.state.id))
        await user.write("my words")
        await user.see("was deleted elsewhere")
        stored = await other.database.read(lambda db: db.execute("SELECT * FROM drafts").fetchall())
        assert [(row[0] == user.state.id, row[3]) for row in stored] == [(False, "my words")]


async def test_ctrl_n_goes_back_to_a_draft_with_its_own_model_and_takes_none_from_an_open_window(open_app):
    async with open_app() as user:
        await user.ask()
    async with open_app(New()) as other, open_app(New()) as user:
        await user.chat.session.call(Configure(user.state.id, Options("custom/own"), ("model",)))
        await user.paste("mine")
        await user.press("ctrl+s")
        await user.see("› hi")
        await user.press("enter")
        await user.see("Your draft is kept")
        await user.chat.saver.save()
        await other.paste("theirs")
        await other.chat.saver.save()
        await user.press("ctrl+n")
        await eventually(lambda: not user.state.messages)
        assert (user.draft, user.state.options.model) == ("mine", "custom/own")


@pytest.fixture
def attached(flags, folder):
    """A window on a server of its own. `kill` ends the server, and `serve` starts one on the same port."""
    with ExitStack() as stack:

        def serve():
            command = [*TETHER, *flags, "serve", "--port", link.url.rpartition(":")[2]]
            variables = environment(TETHER_TOKEN="t")
            process = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, env=variables))
            stack.callback(process.kill)
            link.kill, link.url = process.kill, process.stdout.readline().decode().split()[-1]

        link = SimpleNamespace(serve=serve, url=":0")
        serve()
        line = ["--home", str(folder / "client"), "attach", link.url]
        link.terminal = stack.enter_context(closing(Terminal(line, folder, TETHER_TOKEN="t")))
        link.terminal.wait_for("○ ready")
        yield link


@pytest.mark.parametrize("is_long_gone", [True, False])
def test_waiting_messages_come_back_as_soon_as_a_killed_server_does(server, attached, home, is_long_gone):
    server.plan(Say(["so far", ""], frames=1, stalls=True))
    terminal = attached.terminal
    for text, shown in [("hi", "so far"), ("steer", "next step steer"), ("/queue later", "queued later")]:
        terminal.send(text)
        terminal.wait_for(shown)
    terminal.type("typed")
    with closing(sqlite3.connect(home / "tether.db")) as db:  # by then the window has let go of the others
        wait_until(lambda: db.execute("SELECT 1 FROM drafts WHERE text = 'typed'").fetchone())
    attached.kill()
    if is_long_gone:
        terminal.wait_for("is lost")
    attached.serve()
    terminal.wait_for(" › steer\n\n   later\n\n   typed\n")
    assert terminal.text.count("typed") == 1


def test_a_remark_that_the_server_cannot_be_reached_goes_when_it_can(attached):
    terminal = attached.terminal
    attached.kill()
    terminal.wait_for("not connected")
    terminal.type("\x1b")
    terminal.wait_for("Cannot reach")
    attached.serve()
    wait_until(lambda: "Cannot reach" not in terminal.text, lambda: terminal.text)


async def test_undoing_a_recall_does_not_double_the_draft(open_app):
    async with open_app() as user:
        await user.ask("earlier")
        await user.write("my draft")
        await user.press("up", "ctrl+underscore", "down")
        assert user.draft == user.chat.draft.unsent.text == "my draft"
