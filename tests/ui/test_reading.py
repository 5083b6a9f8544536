import threading

import pytest
from textual import events

from tests.support.chat import eventually
from tests.support.dialects import Say
from tests.ui.conftest import User
from tether_tui.core.errors import UsageError
from tether_tui.core.events import ConversationReset
from tether_tui.core.messages import Citation, Message
from tether_tui.core.protocol import History, ListProfiles, Open
from tether_tui.render import layout, viewport
from tether_tui.testing import app_showing, settled
from tether_tui.ui.actions import perform

CODE = 'def f():\n\treturn "' + "long " * 30 + '"'


def paragraphs(start, stop):
    return "".join(f"Paragraph {number}. {'Some words go here. ' * 5}\n\n" for number in range(start, stop))


async def test_it_follows_until_the_reader_scrolls_up_and_again_at_the_bottom(open_app, server):
    more = threading.Event()

    def deltas():
        yield paragraphs(0, 30)
        more.wait()
        yield paragraphs(30, 40)

    server.plan(Say(deltas(), frames=2, stalls=True))
    async with open_app() as user:
        await user.send("hi")
        await user.see("Paragraph 29")
        await user.press("pageup")
        await user.see("more below")
        before = user.lines(user.chat.transcript)
        more.set()
        await eventually(lambda: "39" in user.state.streaming.text)
        await user.press()
        assert user.lines(user.chat.transcript) == before
        await user.press(*["pagedown"] * 4)
        await user.see("Paragraph 39")
        await user.see("more below", present=False)


async def test_a_resize_or_a_fold_keeps_the_readers_place(open_app, server):
    server.plan(Say(paragraphs(0, 60), [paragraphs(100, 120)]))
    async with open_app() as user:
        await user.ask()
        await user.press("pageup", "pageup", "pageup")

        def top():
            return next(
                int(line.split(".")[0].split()[1])
                for line in user.lines(user.chat.transcript)
                if "Paragraph" in line
            )

        place = top()
        await user.press("ctrl+t")
        assert top() == place
        for size in ((40, 24), (160, 50), (80, 24)):
            await user.pilot.resize_terminal(*size)
            await user.press()
            assert top() in (place - 1, place)  # a paragraph that was partly hidden may now fit on its row
        assert top() == place


async def test_rows_that_a_resize_leaves_as_they_were_still_reach_the_new_edge(open_app, server):
    server.plan(Say("A short line.\n\n" * 40))
    async with open_app() as user:
        await user.ask()
        for width in (100, 60, 200, 220):
            await user.pilot.resize_terminal(width, 24)
            await user.press()
            rows = user.chat.transcript.rows(
                user.chat.transcript.size.width, user.chat.transcript.size.height
            )
            assert {len(row.text) for row in rows} == {user.chat.transcript.size.width}


async def test_thinking_shows_live_folds_when_the_answer_starts_and_opens_by_click(open_app, server):
    answering = threading.Event()
    server.plan(Say((text for text in ["The answer."] if answering.wait()), ["Pondering."]))
    async with open_app() as user:
        await user.send("hi")
        await user.see("│ Pondering.")
        answering.set()
        await user.see("▸ Thought")
        assert "Pondering" not in user.screen
        await user.pilot.click(user.chat.transcript, user.place_of("Thought"))
        await user.see("│ Pondering.")


async def test_code_is_copied_exactly_by_click_by_cursor_and_by_selection(open_app, server, clipboard):
    server.plan(Say(f"Before.\n\n```python\n{CODE}\n```"))
    async with open_app() as user:
        await user.ask()
        transcript = user.chat.transcript
        await user.pilot.click(transcript, user.place_of("copy"))
        await user.press("shift+tab", "c", "escape")
        await user.send("/copy code")
        await user.pilot.mouse_down(transcript, user.place_of("def"))
        await user.pilot.hover(transcript, (70, 18))
        await user.pilot.mouse_up(transcript, (70, 18))
        await user.press("ctrl+c")
    assert [text.removesuffix("\n") for text in clipboard] == [CODE] * 4


async def test_a_selection_scrolls_as_it_goes_and_crosses_messages(open_app, server, clipboard):
    server.plan(Say(paragraphs(0, 12) + "The end"))
    async with open_app() as user:
        await user.ask("my question")
        transcript, (x, y) = user.chat.transcript, user.place_of("The end")
        await user.pilot.mouse_down(transcript, (x + 3, y))
        await user.pilot.hover(transcript, (0, 0))
        await eventually(lambda: transcript.marked and transcript.marked.head.place == (0, 0, 0))
        await user.pilot.mouse_up(transcript, (0, 0))
        await user.press("ctrl+c")
    assert clipboard[0].strip() == f"my question\n\n{paragraphs(0, 12).replace(' ' + chr(10), chr(10))}The"


async def test_the_cursor_edits_regenerates_and_moves_between_branches(open_app, server):
    server.plan(Say("first answer"), Say("second answer"), Say("third answer"))
    async with open_app() as user:
        await user.ask("question")
        await user.press("shift+tab", "r")
        await user.see("‹ 2/2 ›  custom/m\n\n second answer")
        await user.see("○ ready")
        await user.press("shift+tab", "left")
        await user.see("first answer")
        await user.press("up", "e", *"!", "enter")
        await user.see("third answer")
        await user.see("○ ready")
        await user.pilot.click(user.chat.transcript, user.place_of("‹"))
        await user.see("second answer")
    assert server.exchanges[2].body["messages"][1:] == [{"role": "user", "content": "question!"}]


async def test_a_code_block_that_was_cut_and_continued_is_one_block(open_app, server, clipboard, tether):
    server.plan(
        Say(["So:\n\n```python\ndef f():\n    ret"], frames=1),
        Say(["urn"], frames=1),
        Say([" 1\n``", "`\n\nDone."], interval=0.02),
    )
    async with open_app() as user:
        for text in ("hi", "", ""):
            await user.ask(text)
        await user.see("return 1\n\n Done.")
        assert "interrupted" not in user.screen and "continued" not in user.screen
        await user.send("/copy code")
        await eventually(lambda: clipboard == ["def f():\n    return 1"])
    assert tether("export").stdout.endswith("So:\n\n```python\ndef f():\n    return 1\n```\n\nDone.\n")


async def test_the_cursor_falls_back_to_the_message_when_its_block_is_folded_away(
    open_app, server, clipboard
):
    server.plan(Say("The answer.", ["One.\n\nTwo.\n\n```\ncode\n```"]))
    async with open_app() as user:
        await user.ask()
        await user.press("ctrl+t", "shift+tab", "ctrl+t", "c")
    assert clipboard == ["The answer."]


async def test_a_click_is_dropped_if_the_text_has_moved_since_the_button_went_down(open_app, server):
    server.plan(Say("```\ncode\n```", ["One.\n\nTwo.\n\nThree."]), Say("More.", ["Hm."]))
    async with open_app(size=(80, 40)) as user:
        await user.ask()
        await user.ask()
        transcript, (x, y) = user.chat.transcript, user.place_of("More.")
        on_second_fold = {"x": x, "y": y - 2, "delta_x": 0, "delta_y": 0, "button": 1}
        no_keys = {"shift": False, "meta": False, "ctrl": False}
        await user.press("ctrl+t")
        transcript.on_mouse_down(events.MouseDown(transcript, **on_second_fold, **no_keys))
        await user.press("ctrl+t")
        await user.see("Hm.", present=False)
        transcript.on_mouse_up(events.MouseUp(transcript, **on_second_fold, **no_keys))
        await user.press()
        await user.see("Hm.", present=False)


async def test_code_is_copied_whole_from_a_long_reply_that_was_never_on_screen(clipboard, monkeypatch):
    monkeypatch.setattr(viewport, "_PARSE_SECONDS", 0)
    code = "\n".join(f"line {number}" for number in range(5000))
    messages = (
        Message("1", "assistant", f"```\n{code}\n```", finish="stop"),
        Message("2", "assistant", paragraphs(0, 30), finish="stop"),
    )
    app = app_showing([ConversationReset("shown", messages=messages)])
    async with app.run_test() as pilot:
        await settled(pilot)
        perform(app.chat, "copy", "code")
        await eventually(lambda: clipboard)
    assert len(clipboard[0]) == len(code)


async def test_older_messages_that_cannot_be_had_are_asked_for_again_only_on_scrolling():
    asked = []

    async def call(command):
        if isinstance(command, History):
            asked.append(command)
            raise UsageError("The server has gone.")
        return {} if isinstance(command, ListProfiles) else ()

    app = app_showing([ConversationReset("shown", messages=(Message("1", "user", "hi"),), has_older=True)])
    app.chat.session.call = call
    async with app.run_test() as pilot:
        user = User(app, pilot)
        await user.see("The server has gone.")
        await user.press(*"typing")
        assert len(asked) == 1
        await user.press("pageup")
        await eventually(lambda: len(asked) == 2)


@pytest.mark.parametrize("joint", ["?@", "#@", "\\@"])
async def test_a_source_is_listed_under_the_host_that_it_opens(joint):
    source = Citation(url=f"https://ads.example{joint}bank.example", title="Title")
    reply = Message("1", "assistant", "hi", citations=(source,), finish="stop")
    app = app_showing([ConversationReset("shown", messages=(reply,))])
    async with app.run_test() as pilot:
        await settled(pilot)
        assert "1 ads.example Title" in User(app, pilot).screen


async def test_find_reaches_into_folds_and_pages_that_are_not_loaded(open_app, chat, server):
    server.plan(Say("plain", ["a hidden needle"]), Say("a **bold** needle and a NEEDLE"))
    for _ in range(60):
        await chat.ask()
    async with open_app(Open()) as user:
        await user.press("ctrl+f")
        await user.paste("needle")
        await user.see("3 matches")

        def current():
            return [
                text
                for row in user.chat.transcript.rows(*user.chat.transcript.size)
                for text, roles in row.spans
                if "current" in str(roles)
            ]

        assert current() == ["NEEDLE"]
        await user.press("enter", "enter")
        await user.see("│ a hidden needle")
        assert current() == ["needle"]


async def test_opening_and_resizing_lay_out_only_a_screenful(open_app, chat, server):
    server.otherwise = lambda _: Say(
        paragraphs(len(server.exchanges) * 100, len(server.exchanges) * 100 + 100)
    )
    for _ in range(30):
        await chat.ask()
    layout._rows.cache_clear()
    async with open_app(Open()) as user:
        await user.see("Paragraph 2999")
        await user.pilot.resize_terminal(100, 30)
        await user.press("pageup")
        assert layout._rows.cache_info().misses < 100
        await user.press("ctrl+home")
        await user.see("Paragraph 0.")


async def test_a_clicked_link_goes_to_the_browser(open_app, server, tmp_path, monkeypatch):
    (browser := tmp_path / "browser").write_text(f'#!/bin/sh\necho "$1" > {tmp_path}/opened')
    browser.chmod(0o700)
    monkeypatch.setenv("BROWSER", str(browser))
    server.plan(Say("See [the docs](https://example.org/a_(b))."))
    async with open_app() as user:
        await user.ask()
        await user.pilot.click(user.chat.transcript, user.place_of("docs"))
        await user.see("Opened")
    assert (tmp_path / "opened").read_text() == "https://example.org/a_(b)\n"


@pytest.mark.breaks_formatting
async def test_a_bug_in_formatting_does_not_end_the_chat(open_app, server, monkeypatch):
    monkeypatch.setattr("tether_tui.render.maths.on_one_line", lambda _: 1 / 0)
    server.plan(Say("it is $q^9$ here"), Say("**next** one"))
    async with open_app() as user:
        await user.send("one")
        await user.see("it is $q^9$ here")
        await user.see("Shown as written")
        await user.send("two")
        await user.see("next one")
