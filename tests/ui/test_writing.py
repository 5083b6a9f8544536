"""The composer, and keys that arrive faster than the screen changes."""

import asyncio
import threading

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from textual import events
from textual.screen import ModalScreen
from textual.widgets import Input

from tests.support.chat import eventually
from tests.support.dialects import Say
from tether_tui.core.protocol import Cancel, Open, Prepare
from tether_tui.testing import app_showing
from tether_tui.ui.widgets.field import TextField

LONG = "a line of a long log\n" * 5000


async def test_text_can_be_selected_copied_replaced_undone_and_redone(open_app, clipboard):
    async with open_app() as user:
        await user.paste("keep this word")
        await user.press("ctrl+shift+left", "ctrl+c")
        await eventually(lambda: clipboard == ["word"])
        await user.press("shift+end", "X")
        assert user.draft == "keep this X"
        await user.press("ctrl+underscore")
        assert user.draft == "keep this word"
        await user.press("alt+z")
        assert user.draft == "keep this X"
        await user.press("alt+a", "ctrl+w", "alt+y", "alt+y")
        assert user.draft == "keep this X" * 2


async def test_a_click_places_the_cursor(open_app):
    async with open_app() as user:
        await user.paste("one three")
        await user.pilot.click(user.chat.composer.field, (4, 0))
        await user.press(*"two ")
        assert user.draft == "one two three"


async def test_up_and_down_move_through_a_wrapped_draft_before_they_recall(open_app):
    async with open_app() as user:
        await user.ask("earlier")
        await user.paste(draft := "word " * 25)
        await user.press("up")
        assert user.draft == draft
        await user.press("up")
        assert user.draft == "earlier"


async def test_a_long_paste_is_one_thing_that_cannot_be_typed_into_or_half_deleted(open_app):
    async with open_app() as user:
        await user.paste(LONG)
        await user.see("[Text 1: 105,000 characters]")
        await user.press("left", "left", "!")
        assert user.draft == LONG + "!"
        await user.press("backspace", "backspace")
        assert user.draft == ""
        await user.press("ctrl+underscore")
        assert user.draft.startswith(LONG)


@settings(max_examples=15)
@given(st.lists(st.text("ab \n\t\x0b\x0c\x1b\x1c\x85\u2028\u202e你[]", max_size=8), max_size=4))
async def test_a_field_gives_back_exactly_what_was_pasted_and_shows_no_control_character(pastes):
    app = app_showing([])
    async with app.run_test():
        await app.mount(field := TextField())
        for text in pastes:
            field.paste(text)
        assert field.value == "".join(pastes)
        assert field.text.replace("\n", "").replace("\t", "").isprintable()


async def test_keys_typed_ahead_meet_the_screen_that_the_one_before_opened(open_app, server):
    async with open_app() as user:
        await user.press(*"draft", "ctrl+p", *"rename", "enter", *"New title", "enter", *" goes on")
        await user.see("New title")
        assert (user.state.title, user.draft, server.exchanges) == ("New title", "draft goes on", [])


def answer_slowly(user):
    """As a runtime does over a network. The first command takes longest, so later ones could overtake it."""
    call, delays = user.chat.session.call, iter([0.1])

    async def slow_call(command):
        await asyncio.sleep(0 if isinstance(command, Prepare) else next(delays, 0.01))
        return await call(command)

    user.chat.session.call = slow_call


@pytest.mark.parametrize(
    "keys",
    [
        [*"/model sonnet", "enter"],
        [*"/model custom/claude-sonnet", "enter"],
        ["ctrl+l", *"sonnet", "enter"],
        [*"/compare", "enter", *"sonnet", "enter", *"other", "enter", "enter"],
    ],
)
async def test_a_message_typed_ahead_goes_to_the_model_that_was_chosen_before_it(open_app, server, keys):
    server.pages["/v1/models"] = {"data": [{"id": name} for name in ("m", "other", "claude-sonnet")]}
    async with open_app() as user:
        answer_slowly(user)
        await user.press(*keys, *"hello", "enter")
        await eventually(lambda: user.state.outcome)
    asked = {exchange.body["model"] for exchange in server.exchanges if exchange.mentions('"hello"')}
    assert asked - {"other"} == {"claude-sonnet"}


async def test_a_message_typed_ahead_goes_to_the_conversation_that_was_chosen_before_it(open_app, server):
    async with open_app() as user:
        await user.ask("about zebras")
    async with open_app() as user:
        answer_slowly(user)
        await user.press("ctrl+s", *"zebras", "enter", *"and more", "enter")
        await eventually(lambda: len(server.exchanges) == 2)
    assert server.exchanges[1].mentions("about zebras") and server.exchanges[1].mentions("and more")


async def test_escape_overtakes_a_long_backlog_of_edits_and_none_is_lost(open_app, server):
    server.plan(Say(["begun", ""], frames=1, stalls=True))
    async with open_app() as user:
        await user.send("go")
        await user.see("begun")
        call, drafts_at_stop = user.chat.session.call, []

        async def noting(command):
            drafts_at_stop.extend([user.draft] * isinstance(command, Cancel))
            return await call(command)

        user.chat.session.call = noting
        await user.press(*["a", "b", "backspace"] * 30, "escape")
        await eventually(server.exchanges[0].hung_up.is_set)
        assert (drafts_at_stop, user.draft) == ([""], "a" * 30)


@pytest.mark.parametrize("text", ["a\u3000b", "a\xa0!", "می\u200cروم", "👩\u200d🚀", "\U0001fae9"])
async def test_characters_that_python_calls_unprintable_can_be_typed(open_app, text):
    async with open_app() as user:
        await user.press(*text)
        assert user.draft == text


async def test_a_picker_that_opened_while_the_user_was_away_gets_its_keys(open_app):
    async with open_app() as user:
        await user.ask()
        await user.app.on_event(events.AppBlur())
        await eventually(lambda: not user.app.app_focus)
        user.app.action_perform("rename")
        await user.see("A new title")
        await user.press(*" there", "enter")
        await eventually(lambda: user.state.title == "hi there")


async def test_enter_still_answers_a_picker_when_it_is_bound_to_a_new_line(open_app, configure):
    configure('[keys]\nsend = "ctrl+j"\nnewline = "enter"')
    async with open_app() as user:
        await user.press("a", "enter", "b", "ctrl+p", *"rename", "enter", *"Title", "enter")
        await eventually(lambda: user.state.title == "Title")
        assert user.draft == "a\nb"


async def test_a_message_that_is_stopped_on_its_way_out_is_not_sent(open_app, server):
    async with open_app() as user:
        async with user.chat.sending:
            await user.send("not after all")
            await user.press("escape")
        await user.see("stopped before it was sent")
        assert (user.draft, server.exchanges) == ("not after all", [])


async def test_a_message_stays_in_the_saved_draft_until_it_has_been_sent(open_app):
    async with open_app() as user:

        async def saved():
            await user.chat.saver.save()
            return (await user.chat.session.call(Open(user.state.id))).draft

        await user.ask()
        async with user.chat.sending:
            await user.send("on its way")
            assert await saved() == "on its way"
        await eventually(lambda: not user.chat.outgoing)
        assert await saved() == ""


async def test_an_enter_that_was_typed_before_a_file_was_offered_sends_the_words_as_typed(
    open_app, server, folder
):
    (folder / "bobsleigh.txt").write_text("not asked for")
    async with open_app() as user:
        early = events.Key("enter", None)
        await user.press(*"ask @bob")
        await user.see("bobsleigh.txt")
        await user.app.on_event(early)
        await eventually(lambda: server.exchanges)
    assert server.exchanges[0].mentions("ask @bob") and not server.exchanges[0].mentions("bobsleigh")


async def test_a_stock_input_on_a_stock_modal_screen_gets_its_keys(open_app):
    class Stock(ModalScreen):
        def compose(self):
            yield Input()

    async with open_app() as user:
        await user.app.push_screen(screen := Stock())
        await user.press(*"abc", "left", "backspace")
        assert (screen.query_one(Input).value, user.draft) == ("ac", "")


@pytest.mark.parametrize("key", ["x", "escape"])
async def test_typing_or_escape_goes_back_from_the_transcript_to_the_draft(open_app, key):
    async with open_app() as user:
        await user.ask()
        await user.press("shift+tab", key, *"cr")
        assert (user.draft, user.chat.transcript.cursor) == (key.replace("escape", "") + "cr", None)


async def test_a_message_that_is_on_its_way_out_when_the_app_ends_is_kept(open_app):
    async with open_app() as user:
        await user.ask()
        await user.chat.sending.acquire()
        await user.send("on its way")
        await user.paste("the next")
    async with open_app(Open()) as user:
        assert user.draft == "on its way\n\nthe next"


async def test_a_stall_in_mid_reply_is_named_until_text_arrives_again(open_app, server):
    more, now = threading.Event(), [0]
    server.plan(
        Say((text for text in ["one ", "two"] if text == "one " or more.wait()), frames=2, stalls=True)
    )
    async with open_app(clock=lambda: now[0]) as user:
        await user.send("hi")
        await user.see("one")
        now[0] = 5
        await user.see("nothing has arrived for 5 s")
        more.set()
        await user.see("● streaming")
