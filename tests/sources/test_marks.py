"""Which `@` of a text counts as typed, as the text passes from one form to another."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tether_tui.core.conversation import Prompt, as_one_draft
from tether_tui.core.messages import Attachment
from tether_tui.sources.mentions import as_prompt, marked, mentions_in, rewritten, unmarked

WORDS = ["@", " @", '@"', '"', "a", ".env", " ", "\n", ",", "`", "\\ ", ":1-2", "http://x", "("]
TEXTS = st.lists(st.sampled_from(WORDS), max_size=12).map("".join)


@given(TEXTS)
def test_a_paste_attaches_nothing_even_after_an_editor_has_seen_it(text):
    assert as_prompt(marked(text)) == Prompt(text)
    assert rewritten(Prompt(text), f"{text}\n").mentions == ()


@given(TEXTS)
def test_marking_changes_no_text(text):
    assert unmarked(marked(text, mentions_in(text))) == text


def test_a_pasted_name_with_quotes_or_an_escape_is_known_again():
    pasted = Prompt('@"my notes.md":1-2 @my\\ notes.md `@.env`')
    assert rewritten(pasted, pasted.text.replace("`", "") + " @new").mentions == (("new",),)


def test_a_typed_name_ends_before_a_pasted_one_in_a_list():
    assert mentions_in(marked("@a.py,@.env", [("a.py",)])) == [("a.py",)]


def test_joined_drafts_keep_their_mentions_and_folds():
    sent = Prompt("@a.py", (Attachment("a.py", "text/plain", 1, b"a", mention="a.py"),))
    joined = as_one_draft([sent, Prompt(""), Prompt("@b LONG", mentions=(("b",),), folds=((3, 7),))])
    assert joined == Prompt("@a.py\n\n@b LONG", mentions=(("a.py",), ("b",)), folds=((10, 14),))


@pytest.mark.parametrize(
    ("pasted", "edited", "attached"),
    [
        ("foo @.env x", "foo @.env:1 x", []),
        ("foo @.env x", "foo @.env x @.env", []),
        ("mail me@src.io", "mail me@src.io and @src", [("src",)]),
        ("@a.txt.bak", "@a.txt.bak @a.txt", [("a.txt",)]),
    ],
)
def test_in_an_editor_a_changed_paste_stays_a_word_and_a_name_beside_it_is_new(pasted, edited, attached):
    assert list(rewritten(Prompt(pasted), edited).mentions) == attached
