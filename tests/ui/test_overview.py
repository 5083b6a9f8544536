"""The empty screen, the header, the status line, the list of conversations, pictures and the automatic theme."""

import io
from datetime import datetime

import pytest
from PIL import Image

from tests.support.chat import eventually
from tests.support.dialects import Say
from tests.support.terminal import wait_until
from tether_tui.core.protocol import Cancel, ListConversations, New, Send
from tether_tui.core.request import Options
from tether_tui.render.dates import when
from tether_tui.ui.conversation.header import active_profile
from tether_tui.ui.screens.picker import Picker
from tether_tui.ui.terminal import desktop
from tether_tui.ui.widgets.choices import Choice


async def talk(user, server, *prompts):
    """Each in a conversation of its own, and then an empty one."""
    for prompt in prompts:
        server.plan(Say([f"**Answer** to {prompt}"]))
        await user.ask(prompt)
        await user.press("ctrl+n")
        await user.see("Ask anything")


async def click(user, text):
    await user.see(text)
    await user.pilot.click(user.chat.transcript, offset=user.place_of(text))


async def test_the_empty_screen_names_the_folder_and_opens_a_recent_conversation(open_app, server, folder):
    async with open_app() as user:
        await talk(user, server, "pelicans")
        assert any("Folder" in line and folder.name in line for line in user.screen.splitlines())
        await click(user, "pelicans")
        await user.see("Answer to pelicans")


async def test_the_list_draws_previews_keeps_pins_on_top_and_shelves_one_shot_questions(
    open_app, server, tether, flags
):
    server.plan(Say(["42"]))
    tether(*flags, "--send", "quick one")
    async with open_app() as user:
        await talk(user, server, "older", "newer")
        await user.press("ctrl+s")
        await user.see("Answer to newer")
        assert "quick one" not in user.screen
        await user.press("down", "ctrl+g")
        await user.see("› ★ older")
        assert user.chat.panel.list.highlighted == 0
        assert [one.title for one in await user.chat.session.call(ListConversations()) if one.is_pinned] == [
            "older"
        ]
        await user.press("tab", "tab")
        await user.see("› quick one")


async def test_a_draft_with_no_message_can_be_reached_after_switching_away(open_app, server):
    async with open_app() as user:
        await talk(user, server, "first")
        await user.paste("precious")
        await user.press("ctrl+s")
        await user.see("› first")
        await user.press("enter")
        await user.see("Your draft is kept, and ctrl+n goes back to it.")
        await user.press("ctrl+n")
        await eventually(lambda: user.draft == "precious" and not user.state.messages)


async def test_the_list_stops_calling_a_conversation_busy_when_its_reply_ends(open_app, server):
    server.plan(Say("half", frames=2, stalls=True))
    async with open_app() as user:
        await user.send("hi")
        await user.see("half")
        await user.press("ctrl+s")
        await user.see("● busy · this one")
        await user.chat.session.call(Cancel(user.state.id))
        await user.see("● busy", present=False)
        assert "this one" in user.screen


@pytest.mark.parametrize("is_new", [False, True])
async def test_the_list_shows_an_approval_that_another_window_causes_after_it_has_opened(
    open_app, server, is_new
):
    async with open_app() as user:
        await user.ask("earlier")
        await user.press("ctrl+s")
        await user.see("this one")
        call = user.chat.session.call
        other = (await call(New())).id if is_new else user.state.id
        await user.see("needs approval", present=False)
        server.plan(Say("", calls=[("list_files", {})]))
        await call(Send(other, "later"))
        await user.see("needs approval")


async def test_a_long_list_holds_only_what_is_near_the_view_and_every_choice_can_be_reached(open_app):
    async with open_app() as user:
        picker = Picker("Many", [Choice(number, f"number {number}.") for number in range(2000)])
        user.chat.start(user.chat.ask(picker))
        await user.see("› number 0.")
        assert picker.list.option_count < 200
        await user.press(*["pagedown"] * 10)
        await user.see("› number 140.")
        for top in range(150, 400, 50):  # as the wheel does
            picker.list.scroll_to(y=top, animate=False, immediate=True)
            await user.see(f"number {top}.")
        await user.press(*"1777")
        await user.see("› number 1777.")
        await user.press(*["backspace"] * 4, "up")
        await user.see("› number 1999.")
        await user.press("down")
        await user.see("› number 0.")


async def test_a_narrow_status_line_keeps_the_context_in_use_and_the_first_key(open_app, server):
    async with open_app(size=(44, 24)) as user:
        server.plan(Say(["Hello"]))
        await user.ask()
        line = user.screen.splitlines()[-1]
        assert ("tokens" in line, "f1 help" in line, "first token" in line, "…" in line) == (
            True,
            True,
            False,
            False,
        )


def test_a_profile_is_named_while_all_its_settings_hold():
    profiles = {
        "empty": Options(),
        "deep": Options(effort="high"),
        "study": Options(effort="high", web_search=True),
    }
    assert active_profile(Options("a/b", effort="high"), profiles) == "deep"
    assert active_profile(Options("a/b", effort="high", web_search=True), profiles) == "study"
    assert active_profile(Options("a/b", effort="low"), profiles) == ""


@pytest.mark.parametrize(
    ("moment", "expected"),
    [
        ("2026-03-11 14:59:30", "just now"), ("2026-03-11 14:20", "40 min ago"), ("2026-03-11 09:05", "today 09:05"),
        ("2026-03-10 23:00", "yesterday 23:00"), ("2026-03-06 08:00", "Fri 08:00"), ("2026-01-02 08:00", "2 Jan"),
        ("2024-12-25 08:00", "25 Dec 2024"),
    ],
)  # fmt: skip
def test_a_date_is_as_exact_as_its_age_calls_for(moment, expected):
    assert when(datetime.fromisoformat(moment).timestamp(), datetime(2026, 3, 11, 15).timestamp()) == expected


@pytest.fixture
def png():
    Image.new("RGB", (40, 8), "red").save(file := io.BytesIO(), "PNG")
    return file.getvalue()


@pytest.fixture
def viewer(monkeypatch):
    async def open_file(path):
        opened.append(path.read_bytes())
        return True

    opened = []
    monkeypatch.setattr(desktop, "open_file", open_file)
    return opened


async def test_an_attached_image_is_drawn_and_a_key_opens_it(open_app, server, folder, png, viewer):
    (folder / "red.png").write_bytes(png)
    async with open_app() as user:
        server.plan(Say(["Red."]))
        await user.ask("What is @red.png ?")
        await user.see("▀" * 40)
        await user.press("shift+tab", "up", "o")
        await eventually(lambda: viewer == [png])


async def test_of_the_files_that_a_reply_names_only_generated_images_are_drawn_or_opened(
    open_app, server, home, folder, png, viewer
):
    (home / "images").mkdir(parents=True)
    made, private = home / "images" / "made.png", folder / "private.png"
    made.write_bytes(png)
    private.write_bytes(png)
    async with open_app(size=(200, 40)) as user:
        server.plan(Say([f"Image saved as `{private}`\n\nImage saved as `{made}`"]))
        await user.ask()
        await user.see("▀" * 40)
        await click(user, "  private.png")
        await user.see("private.png is not among the images")
        assert (user.screen.count("▀" * 40), viewer) == (4, [])
        await click(user, "  made.png")
        await eventually(lambda: viewer == [png])


def test_the_default_theme_turns_light_when_the_terminal_says_that_it_is_white(open_terminal, home):
    terminal = open_terminal(COLORTERM="truecolor")
    terminal.type("\x1b]11;rgb:ffff/ffff/ffff\x1b\\")
    wait_until(lambda: terminal.screen.buffer[0][1].fg == "00676b")
    assert terminal.screen.buffer[2][0].bg == "default"
