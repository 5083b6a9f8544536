import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from textual import events

from tether_tui.core.errors import UsageError
from tether_tui.ui.actions import ACTIONS
from tether_tui.ui.internals import sequence_parser
from tether_tui.ui.keyboard import Keyboard, escape_seconds
from tether_tui.ui.keymap import Keymap


def typed(*reads):
    keyboard = Keyboard(sequence_parser(), 0.01)
    found = [event for data in reads for event in keyboard.feed(data)] + keyboard.give_up()
    return [
        f"paste {one.text}" if isinstance(one, events.Paste) else getattr(one, "key", "other")
        for one in found
    ]


@pytest.mark.parametrize(
    ("data", "keys"),
    [
        ("\x1b", ["escape"]),
        ("\x1b\x1b[A\x1bOP", ["escape", "up", "f1"]),
        ("\x1b\r\x1bb\x1b\x7f\n", ["alt+enter", "alt+b", "alt+backspace", "ctrl+j"]),
        ("\x1b[13;2u\x1b[27u\x1b[99;5u\x1b[Z", ["shift+enter", "escape", "ctrl+c", "shift+tab"]),
        ("\x1b[200~a\r\x1b[Ab\x1b[201~\r", ["paste a\r\x1b[Ab", "enter"]),
        (
            "\x1b[0;;" + ":".join(map(str, map(ord, "今日は良い天気ですね"))) + "u",
            ["paste 今日は良い天気ですね"],
        ),
        ("\x1b[?62;4cx", ["x"]),
    ],
)
def test_a_sequence_means_the_same_wherever_it_is_split(data, keys):
    for at in range(len(data) + 1):
        assert typed(data[:at], data[at:]) == keys


def test_lines_that_arrive_at_once_are_a_paste_even_unmarked():
    assert typed("one\rtwo\r") == ["paste one\rtwo\r"]
    assert typed("a\r") == ["a", "enter"]


@given(st.lists(st.text("\x1b[O;:0129~uAM<\r a你", max_size=12)))
@example(["\x1b[:A", "\x1b[9999999u", "\x1b[99999999999999999999u"])
def test_no_input_can_wedge_the_keyboard(reads):
    keyboard = Keyboard(sequence_parser(), 0.01)
    for data in reads:
        keyboard.feed(data)
    keyboard.give_up()
    assert [event.key for event in keyboard.feed("x")] == ["x"]


def test_the_wait_after_escape_honours_escdelay_and_is_longer_over_ssh():
    assert (
        escape_seconds({})
        < escape_seconds({"SSH_TTY": "x"})
        < escape_seconds({"SSH_TTY": "x", "ESCDELAY": "300"})
        == 0.3
    )


def test_keys_can_be_rebound_however_they_are_written():
    keymap = Keymap(ACTIONS, {"send": "Shift + Control + S", "newline": ("Return",)})
    assert [keymap.action_for(key).name for key in ("ctrl+shift+s", "enter")] == ["send", "newline"]
    assert keymap.action_for("ctrl+j") is None


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"hlep": "f9"}, "Did you mean help"),
        ({"help": "ctrl+n"}, "ctrl.n is bound to both new and help"),
        ({"help": "hyper-banana"}, "is not a key"),
        ({"help": "h"}, "needed for typing"),
    ],
)
def test_an_unknown_action_or_a_clash_is_named(keys, words):
    with pytest.raises(UsageError, match=words):
        Keymap(ACTIONS, keys)
