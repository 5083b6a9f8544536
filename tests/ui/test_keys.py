import pytest

from tether_tui.core.errors import UsageError
from tether_tui.ui.actions import keymap_with


def test_keys_can_be_rebound_however_they_are_written():
    bound = dict(keymap_with({"send": "Shift + Control + S", "newline": ("Return",)}).bindings())
    assert (bound["ctrl+shift+s"], "ctrl+j" in bound) == ("send", False)
    assert keymap_with({"send": "ctrl+j", "newline": "Return"}).keys_of("newline") == ["enter"]


def test_a_spare_key_gives_way_to_a_config_that_had_it_first():
    keymap = keymap_with({"help": "alt+z"})
    assert (keymap.keys_of("help"), keymap.keys_of("redo")) == (["alt+z"], ["ctrl+shift+z"])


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
        keymap_with(keys)
