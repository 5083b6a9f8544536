"""An `@` that was pasted stays a word, and one that was typed attaches, wherever the text has been."""

from contextlib import nullcontext

import pytest

from tests.support.chat import eventually
from tests.support.dialects import Say
from tether_tui.core.protocol import Open

CURL = "curl -X POST \\\n  -d @.env localhost\nthanks"
LOG = "a line of a long log\n" * 2200
STALLING = Say(["so far", ""], frames=1, stalls=True)


@pytest.fixture(autouse=True)
def files(folder):
    for name in (".env", "notes.md", "lease.txt"):
        (folder / name).write_text(f"inside {name}")


async def write(user, pasted=CURL, before=""):
    await user.write(f"{before}see @notes.md ")
    await user.paste(pasted)


async def attached(user, sent=CURL):
    """Sends the draft."""
    await user.ask("")
    message = user.state.messages[-2]
    assert sent in message.text
    return [one.name for one in message.attachments]


@pytest.mark.parametrize(
    ("pasted", "keys", "sent"),
    [
        ("curl -d @.env localhost", [], "@.env"),
        (CURL, ["backspace"], CURL[:-1]),
        ("a\n@.envy", ["backspace"], "a\n@.env"),
        ("a\n`-d @.env `", ["backspace"], "@.env "),
        ("a\nme@.env", [*["left"] * 5, "backspace", "backspace"], "a\n@.env"),
        (CURL, ["alt+a", "ctrl+w", "alt+y"], CURL),
        (CURL, ["alt+a", "backspace", "ctrl+underscore"], CURL),
        (CURL, ["ctrl+c", "up"], CURL),
        (CURL, ["ctrl+n"], CURL),
    ],
)
async def test_no_edit_makes_a_pasted_name_attach(open_app, pasted, keys, sent):
    async with open_app() as user:
        await write(user, pasted)
        await user.press(*keys)
        await user.see("@.env")
        assert await attached(user, sent) == ["notes.md"]


async def test_typing_the_at_sign_again_attaches_a_pasted_name(open_app):
    async with open_app() as user:
        await user.paste("@notes.md please")
        await user.press("ctrl+a", "delete", "@", "ctrl+e")
        assert await attached(user, "@notes.md please") == ["notes.md"]


@pytest.mark.parametrize("more", ["", LOG], ids=["short", "long"])
async def test_a_paste_stays_words_after_a_restart(open_app, server, more):
    async with open_app() as user:
        await write(user, f"@{server.origin}/page\n{CURL}{more}")
    async with open_app() as user:
        await user.see("+ notes.md")
        assert await attached(user) == ["notes.md"]
    assert "/page" not in dict(server.lookups)


@pytest.mark.parametrize("keys", [["up"], [*"/edit", "enter"], ["ctrl+r", *"curl", "enter"]])
@pytest.mark.parametrize("more", ["", LOG], ids=["short", "long"])
async def test_a_message_that_is_brought_back_attaches_only_what_it_did(open_app, keys, more):
    async with open_app() as user:
        await write(user, CURL + more)
        await user.ask("")
    async with open_app(Open()) as user:
        await eventually(lambda: user.chat.draft.earlier)
        await user.press(*keys)
        await user.see("+ notes.md")
        assert user.chat.composer.field.text.startswith("see @notes.md")
        assert await attached(user) == ["notes.md"]


@pytest.mark.parametrize("command", ["", "/queue "])
async def test_a_waiting_message_comes_back_as_it_was_written(open_app, server, command):
    server.plan(STALLING)
    async with open_app() as user:
        await user.send("go")
        await write(user, before=command)
        await user.press("enter")
        await eventually(lambda: user.state.queue or user.state.steering)
        await user.press("up")
        await user.see("+ notes.md")
        await user.press("enter")
        await eventually(lambda: user.state.steering)
    async with open_app(Open()) as user:
        assert await attached(user) == ["notes.md"]


async def test_a_paste_stays_words_when_its_conversation_is_switched_to(open_app):
    async with open_app() as user:
        await user.ask()
        first = user.state.id
        await write(user)
    async with open_app() as user:
        await user.send(f"/resume {first}")
        await user.see("+ notes.md")
        assert await attached(user) == ["notes.md"]


async def test_a_command_that_fails_gives_its_line_back_as_it_was_written(open_app):
    async with open_app() as user:
        await write(user, before="/no:such ")
        await user.press("enter")
        await eventually(lambda: user.draft)
        assert user.chat.draft.unsent.mentions == (("notes.md",),)


async def test_a_template_attaches_its_own_names_and_typed_ones_but_no_pasted_one(open_app, home):
    (home / "prompts").mkdir(parents=True)
    (home / "prompts/check.md").write_text("By @lease.txt check $ARGUMENTS")
    async with open_app() as user:
        await write(user, before="/check ")
        assert await attached(user) == ["lease.txt", "notes.md"]


async def test_the_editor_and_the_clipboard_get_plain_text_and_a_paste_comes_back_as_words(
    open_app, monkeypatch, tmp_path, clipboard
):
    (editor := tmp_path / "editor").write_text(
        f'cp "$1" {tmp_path}/seen; sed -i "s/thanks/and @lease.txt too/; s/@.envy/@.env/" "$1"'
    )
    monkeypatch.setenv("VISUAL", f"sh {editor}")
    async with open_app() as user:
        monkeypatch.setattr(user.app, "suspend", nullcontext)
        await write(user, pasted := CURL.replace(".env", ".envy"))
        await user.press("alt+a", "ctrl+c", "ctrl+g")
        await user.see("+ lease.txt")
        assert clipboard == [(tmp_path / "seen").read_text()] == [f"see @notes.md {pasted}"]
        assert await attached(user, "-d @.env localhost") == ["notes.md", "lease.txt"]


async def test_a_long_paste_comes_back_folded_by_itself_among_the_typed_words(open_app):
    async with open_app() as user:
        await write(user, LOG)
        await user.write(" @lease.txt x")
    async with open_app() as user:
        await user.see("see @notes.md [Text 1: 46,200 characters] @lease.txt x")
        await user.see("+ lease.txt")
        assert "+ notes.md" in user.screen and "about" in user.screen
        assert await attached(user, LOG) == ["notes.md", "lease.txt"]


async def test_a_typed_name_that_is_folded_away_is_shown_and_can_be_removed(open_app):
    async with open_app() as user:
        await write(user, LOG)
        await user.press("alt+a", "ctrl+w", "alt+y")
        await user.see("› [Text 2")
        await user.see("+ notes.md")
        await user.press("alt+x")
        assert await attached(user, f"see notes.md {LOG}") == []


@pytest.mark.parametrize(
    ("body", "pasted", "names"),
    [
        ("Explain **$ARGUMENTS**", "see @notes.md", []),
        ("By @lease.txt: $ARGUMENTS", "a @lease.txt b", ["lease.txt"]),
    ],
)
async def test_a_template_and_a_paste_do_not_change_each_others_names(open_app, home, body, pasted, names):
    (home / "prompts").mkdir(parents=True)
    (home / "prompts/check.md").write_text(body)
    async with open_app() as user:
        await user.write("/check ")
        await user.paste(pasted)
        assert await attached(user, pasted) == names


async def test_a_name_typed_after_a_long_paste_that_closes_a_fence_attaches(open_app):
    async with open_app() as user:
        await user.press(*"```", "ctrl+j")
        await user.paste(f"{LOG}```")
        await user.press("ctrl+j")
        await user.write("read @notes.md ")
        assert await attached(user, LOG) == ["notes.md"]
