import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from textual import events

from tether_tui.ui.terminal.keyboard import Keyboard, escape_seconds
from tether_tui.ui.terminal.reports import BackgroundReported, VersionReported


def _describe(event):
    match event:
        case events.Paste():
            return f"paste {event.text}"
        case events.Key():
            return event.character if event.is_printable else event.key
        case BackgroundReported():
            return bytes(event.colour).hex()
        case VersionReported():
            return event.version
    return type(event).__name__


def typed(*reads):
    keyboard = Keyboard(0.01)
    return [*map(_describe, [event for data in reads for event in keyboard.feed(data)] + keyboard.give_up())]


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
        ("\x1b[<0;3;4M\x1b[I", ["MouseDown", "AppFocus"]),
        ("a\x1b]11;rgb:ffff/ffff/dddd\x1b\\b", ["a", "ffffdd", "b"]),
        ("\x1b]11;rgba:1e/1e/2e/ff\x07\x1b]11;rgb:f/f/f\x07\x1b]11;\x07", ["1e1e2e", "ffffff"]),
        ("\x1bP>|kitty(0.26.5)\x1b\\a\x1bPb\x1bP", ["kitty(0.26.5)", "a", "alt+shift+p", "b", "alt+shift+p"]),
        ("\x1b]x\x1b]", ["alt+right_square_bracket", "x", "alt+right_square_bracket"]),
    ],
)
def test_a_sequence_means_the_same_wherever_it_is_split(data, keys):
    for at in range(len(data) + 1):
        assert typed(data[:at], data[at:]) == keys


@pytest.mark.parametrize(
    ("data", "key"),
    [
        ("\x1b[1089::99;5u", "ctrl+c"),  # Russian
        ("\x1b[1089;5u", "ctrl+c"),  # the same, from a terminal that reports no alternate keys
        ("\x1b[1103:1071:122;6u", "ctrl+shift+z"),
        ("\x1b[968::99;133u", "ctrl+c"),  # Greek, with Num Lock on
        ("\x1b[1489::99;3u", "alt+c"),  # Hebrew
        ("\x1b[99::105;5u", "ctrl+c"),  # Dvorak, whose C is where QWERTY has I
        ("\x1b[1089::99;;1089u", "с"),
        ("\x1b[97:65;2;65u", "A"),
        ("\x1b\u0441", "alt+c"),
        ("\x1bB", "alt+shift+b"),
    ],
)
def test_a_chord_has_one_name_on_every_layout_and_types_nothing(data, key):
    assert typed(data) == [key]


def test_a_modifier_or_lock_pressed_alone_is_no_key():
    assert typed("\x1b[57441;2u\x1b[57442;5u\x1b[57358u\x1b[57360;129u\x1b[57453u") == []


def test_an_answer_that_comes_long_after_its_escape_is_still_not_typed():
    keyboard = Keyboard(0.01)
    keyboard.feed("\x1b")
    keyboard.give_up()
    assert [*map(_describe, keyboard.feed("]11;rgb:0000/0000/0000\x1b\\"))] == ["000000"]


def test_lines_that_arrive_at_once_are_a_paste_even_unmarked():
    assert typed("one\rtwo\r") == ["paste one\rtwo\r"]
    assert typed("a\r") == ["a", "enter"]


@given(st.lists(st.text("\x1b[]OP>|;:0129~uAM<\r a你", max_size=12)))
@example(["\x1b[:A", "\x1b[9999999u", "\x1b[99999999999999999999u", "\x1b]11;"])
def test_no_input_can_wedge_the_keyboard(reads):
    keyboard = Keyboard(0.01)
    for data in reads:
        keyboard.feed(data)
    keyboard.give_up()
    assert [event.key for event in keyboard.feed("x")] == ["x"]


def test_the_wait_after_escape_honours_escdelay_and_is_longer_over_ssh():
    assert escape_seconds({}) < escape_seconds({"SSH_TTY": "x"}) < escape_seconds({"ESCDELAY": "300"}) == 0.3
