import base64
import os
import sqlite3
from contextlib import closing

import pytest

from tests.support import documents
from tests.support.chat import eventually
from tests.support.dialects import Say
from tests.support.terminal import wait_until
from tether_tui.config.paths import Paths
from tether_tui.core.conversation import Prompt
from tether_tui.core.messages import Attachment
from tether_tui.core.request import Options
from tether_tui.testing import app_showing, settled
from tether_tui.ui.composer.composer import Composer
from tether_tui.ui.composer.tray import Tray


@pytest.fixture
def small_model(configure, server):
    configure(f'[providers.small]\nurl = "{server.url()}"\ncontext = 4000\n')
    return {"base_url": None, "options": Options("small/m")}


def prompt_sent(server):
    return server.exchanges[-1].body["messages"][-1]["content"]


async def test_each_attachment_is_shown_against_the_room_left_and_can_be_removed(
    open_app, server, folder, small_model
):
    (folder / "a.txt").write_text("x" * 2400, encoding="utf-16")
    (folder / "b.pdf").write_bytes(documents.pdf("Private"))
    async with open_app(**small_model) as user:
        await user.write("Compare @a.txt with @b.pdf, says @bob ")
        await user.see("+ b.pdf  1 page")
        first, _ = user.lines(tray := user.chat.query_one(Tray))
        assert first.split() == ["+", "a.txt", "UTF-16-LE", "600", "tokens", "✕"]
        await user.see("room for 4k")
        await user.pilot.click(tray, (78, 1))
        await user.see("+ b.pdf", present=False)
        (folder / "a.txt").write_text("changed since")
        await user.ask("")
    assert (
        prompt_sent(server)
        == '<file name="a.txt">\nchanged since\n</file>\n\nCompare @a.txt with b.pdf, says @bob '
    )


@pytest.mark.parametrize(
    ("word", "reason"), [("@lnog.txt", "Did you mean long.txt?"), ("@long.txt", "long.txt does not fit")]
)
async def test_a_problem_holds_the_message_until_a_second_enter(
    open_app, server, folder, small_model, word, reason
):
    (folder / "long.txt").write_text("word " * 9000)
    async with open_app(**small_model) as user:
        await user.send(text := f"Sum up {word} please")
        await user.see("Press Enter again")
        assert reason in user.screen and user.draft == text and not server.exchanges
        await user.ask("")
    assert prompt_sent(server) == text


async def test_a_second_enter_does_not_pass_a_problem_that_was_not_shown(open_app, server, folder):
    (folder / "a.txt").write_text("a")
    async with open_app() as user:
        await user.send("Compare @a.txt with @other.py please")
        await user.see("without it")
        (folder / "a.txt").unlink()
        await user.press("enter")
        await user.see("without them")
        assert not server.exchanges


@pytest.mark.parametrize("key", ["escape", "ctrl+c"])
async def test_a_stop_ends_the_reading_and_gives_the_message_back(open_app, server, folder, key):
    (folder / "long.pdf").write_bytes(documents.pdf(*["words\n" * 60] * 9000))
    async with open_app() as user:
        await user.send("Read @long.pdf now")
        await user.see("● reading long.pdf")
        await user.press(key)
        await user.see("Reading was stopped")
        assert user.draft == "Read @long.pdf now" and not server.exchanges


async def test_a_url_is_not_fetched_while_it_is_typed(open_app, server):
    async with open_app() as user:
        await user.press(*f"@{server.origin}/page ")
        await user.see("fetched when you send")
    assert "/page" not in dict(server.lookups)


async def test_enter_takes_a_folder_or_a_glob_as_it_was_typed(open_app, folder):
    (folder / "src").mkdir()
    (folder / "src/a.py").write_text("a")
    async with open_app() as user:
        await user.press(*"@src/")
        await user.see("the whole folder")
        await user.press("enter", *"@src/*.py")
        await user.see("+ src/*.py  1 file")
        assert user.draft == "@src/ @src/*.py" and not user.chat.composer.is_completing


@pytest.fixture
def desktop_clipboard(tmp_path, monkeypatch):
    (program := tmp_path / "wl-paste").write_text(f"#!/bin/sh\nsleep 0.1; cat {tmp_path}/clipboard")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setenv("WAYLAND_DISPLAY", "test")
    return tmp_path / "clipboard"


async def test_ctrl_v_pastes_text_or_attaches_an_image_even_if_enter_follows_at_once(
    open_app, server, desktop_clipboard
):
    async with open_app() as user:
        desktop_clipboard.write_text("What is this?")
        await user.press("ctrl+v")
        await eventually(lambda: user.draft == "What is this?")
        desktop_clipboard.write_bytes(documents.image())
        await user.press("ctrl+v")
        await user.see("+ pasted image 1  8×6")
        await user.press("alt+x", "ctrl+v", "enter")
        await eventually(lambda: user.state.outcome)
        assert [one.name for one in user.state.messages[0].attachments] == ["pasted image 2"]
        assert user.chat.draft.attachments == () and server.exchanges[0].mentions("data:image/png")


def stored_files(home):
    with closing(sqlite3.connect(Paths.under(home).database)) as db:
        return db.execute("SELECT count(*) FROM files").fetchone()[0]


async def test_a_pasted_image_comes_back_after_quitting_and_goes_when_the_draft_is_cleared(
    open_app, home, desktop_clipboard
):
    desktop_clipboard.write_bytes(documents.image())
    async with open_app() as user:
        await user.press("ctrl+v")
        await user.see("+ pasted image 1")
        await eventually(lambda: stored_files(home))
        await user.paste("typed later")
        pasted = user.chat.draft.attachments
    async with open_app() as user:
        assert (user.draft, user.chat.draft.attachments) == ("typed later", pasted)
        await user.press("ctrl+v")
        await user.see("+ pasted image 2")
        await user.press("ctrl+c")
    assert stored_files(home) == 0


async def test_a_pasted_image_stays_with_its_conversation_but_comes_along_to_a_new_one(
    open_app, desktop_clipboard
):
    desktop_clipboard.write_bytes(documents.image())
    async with open_app() as user:
        await user.ask()
        first = user.state.id
        await user.press("ctrl+v")
        await user.see("+ pasted image 1")
        await user.press("ctrl+n")
        await eventually(lambda: user.state.id != first)
        for conversation, count in ((first, 0), (user.state.id, 1)):
            await user.chat.saver.save()
            await user.send(f"/resume {conversation}")
            await eventually(lambda wanted=conversation: user.state.id == wanted)
            assert len(user.chat.draft.attachments) == count


def test_queued_and_unsent_images_outlive_a_kill_and_reach_the_model_from_the_line_chat(
    open_terminal, server, home, desktop_clipboard
):
    server.plan(Say(["so far", ""], frames=1, stalls=True))
    desktop_clipboard.write_bytes(documents.image())
    terminal = open_terminal("hi", ready="so far", PATH=os.environ["PATH"], WAYLAND_DISPLAY="test")
    terminal.type("\x16")
    terminal.wait_for("+ pasted image 1")
    terminal.send("/queue look")
    wait_until(lambda: "+ pasted image 1" not in terminal.text)
    terminal.type("\x16")
    wait_until(lambda: stored_files(home) == 2)
    terminal.process.kill()
    terminal.process.wait()
    terminal = open_terminal("-c", "--plain", ready="You: look")
    assert "Attached to your next message: pasted image 1, pasted image 2." in terminal.text
    terminal.type("\r")
    terminal.wait_for("Assistant: ok")
    assert str(prompt_sent(server)).count(base64.b64encode(documents.image()).decode()) == 2
    wait_until(lambda: stored_files(home) == 1)  # the message's own, since the two are the same


async def test_instructions_are_offered_without_holding_up_a_message_and_asked_about_once(
    open_app, server, folder
):
    (folder / "AGENTS.md").write_text("Use tabs.")
    async with open_app() as user:
        await user.see("/trust no")
        await user.ask()
        assert not server.exchanges[-1].mentions("Use tabs.")
        await user.send("/trust")
        await user.see("/trust no", present=False)
        await user.ask()
        assert server.exchanges[-1].mentions("Use tabs.")
    async with open_app() as user:
        await eventually(lambda: user.chat.composer.trust_offer.briefing)
        assert "/trust" not in user.screen


async def test_the_preamble_is_seen_and_switched_off_and_web_search_is_switched(open_app, server):
    async with open_app() as user:
        await user.send("/system")
        await user.see("Today is")
        await user.press("escape")
        await user.send("/preamble off")
        await user.see("The preamble is off.")
        await user.ask()
        assert not server.exchanges[-1].mentions("Today is")
        for is_on in (True, False):
            await user.send("/web")
            await user.see("· web", present=is_on)


async def test_an_edit_shows_the_earlier_attachments_and_sends_only_those_that_are_left(
    open_app, server, folder
):
    (folder / "named.txt").write_text("inside named")
    files = [Attachment(name, "text/plain", 11, f"inside {name}".encode()) for name in ("kept", "gone")]
    async with open_app() as user:
        user.chat.draft.put_back(Prompt("", tuple(files)))
        await user.ask("see @named.txt")
        await user.send("/edit")
        await user.see("✕")
        await user.pilot.click(user.chat.query_one(Tray), (78, 1))
        await user.press("ctrl+w")
        await user.ask("this")
    assert prompt_sent(server) == '<file name="kept">\ninside kept\n</file>\n\nsee this'


def test_the_rows_of_attachments(snap_compare, folder, monkeypatch):
    """There are more than fit, so the one with a problem comes first."""
    (folder / "src").mkdir()
    for name in ("a.py", "b.py", ".env"):
        (folder / "src" / name).write_text("x = 1\n" * 900)
    (folder / "notes.txt").write_text("Grüße\n" * 50, encoding="utf-16")
    monkeypatch.chdir(folder)

    async def write(pilot):
        await settled(pilot)
        composer = pilot.app.screen.query_one(Composer)
        composer.field.write("See @src/ @notes.txt @https://a.example @src/a.py:1-9 @src/b.py @ntoes.txt now")
        await eventually(lambda: len(composer.query_one(Tray).items) == 6)
        await settled(pilot)

    assert snap_compare(app_showing([]), terminal_size=(80, 11), run_before=write)
