"""Slash commands: templates, the words of other clients, and saving a profile."""

import pytest

from tests.support.chat import eventually
from tether_tui.config.settings import load_settings
from tether_tui.core.request import Options
from tether_tui.ui.actions.commands import command_in


@pytest.fixture
def prompts(home):
    (folder := home / "prompts").mkdir(parents=True)
    (folder / "review.md").write_text(
        "---\ndescription: Look [it] over\nmodel: other\n---\nReview: $ARGUMENTS"
    )
    (folder / "review-all.md").write_text("Review everything")
    return folder


def sent(server):
    return [(one.body["model"], one.body["messages"][-1]["content"]) for one in server.exchanges]


async def test_a_template_is_offered_and_its_options_hold_for_one_message(open_app, server, prompts):
    async with open_app() as user:
        await eventually(lambda: any(one.value == "/review " for one in user.chat.composer.commands))
        await user.press(*"/rev")
        await user.see("Look [it] over")
        await user.press("tab")
        await user.ask("a.py\nand b.py")
        await user.ask("thanks")
        await user.ask("/review")
    assert sent(server) == [("other", "Review: a.py\nand b.py"), ("m", "thanks"), ("other", "Review:")]


async def test_a_faulty_template_keeps_what_was_typed(open_app, server, prompts):
    async with open_app() as user:
        (prompts / "late.md").write_text("---\nmodle: x\n---\n")
        await user.send("/late my words")
        await user.see("Did you mean model?")
        assert (user.draft, server.exchanges) == ("/late my words", [])


async def test_a_template_with_the_name_of_a_command_is_reached_through_the_picker(open_app, server, prompts):
    (prompts / "edit.md").write_text("Copy-edit: $ARGUMENTS")
    async with open_app() as user:
        await user.send("/template")
        await user.see("/template edit")
        await user.press("enter")
        await eventually(lambda: user.draft)
        await user.ask("teh")
    assert sent(server) == [("m", "Copy-edit: teh")]


@pytest.mark.parametrize("text", ["/health is down", "/Xyzzy", "/add-dir src", "/tmp"])
async def test_an_unknown_command_is_sent_only_with_a_second_slash(open_app, server, text):
    async with open_app() as user:
        await user.send(text)
        await user.see("nothing was sent")
        assert (user.draft, server.exchanges) == (text, [])
        await user.press("home", "/")
        await user.ask("")
    assert sent(server) == [("m", text)]


def test_the_words_of_other_clients_name_actions():
    words = ["/exit", "/clear", "/models", "/sessions", "/status"]
    assert [command_in(word)[0] for word in words] == ["quit", "new", "model", "resume", "status"]
    assert command_in("/mcp")[0] in ("tools", "mcp")
    assert [command_in(text) for text in ("/etc/hosts", "// a comment", "/ 2", "/.env")] == [None] * 4


async def test_status_shows_the_settings_and_clear_starts_afresh(open_app):
    async with open_app(options=Options("m", "Be [b]rief")) as user:
        await user.ask()
        await user.send("/status")
        await user.see("Be [b]rief")
        assert user.state.id in user.screen and "tokens" in user.screen
        await user.press("escape")
        await user.send("/clear")
        await eventually(lambda: not user.state.messages)


async def test_a_saved_profile_works_at_once_and_is_replaced_only_when_asked(
    open_app, configure, server, home
):
    configure(f'# My own words\n[providers.mine]\nurl = "{server.url()}"\n')
    async with open_app(base_url=None, options=Options("mine/m", "First")) as user:
        await user.send("/save-profile terse")
        await user.see("Saved.")
        await user.send("/system Second")
        await eventually(lambda: user.state.options.system == "Second")
        await user.send("/save-profile terse")
        await user.see("Keep it as it is")
        await user.press("enter")
        await user.send("/profile terse")
        await eventually(lambda: user.state.options.system == "First")
    assert load_settings(home / "config.toml").profiles == {"terse": Options("mine/m", "First")}
    assert (home / "config.toml").read_text().startswith("# My own words\n")
