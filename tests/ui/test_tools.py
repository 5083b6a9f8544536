import pytest

from tests.support.chat import eventually
from tests.support.dialects import Say
from tether_tui.core.protocol import Send
from tether_tui.ui.conversation import approval


def command(line):
    return Say("", calls=[("run_command", {"command": line})])


def write(path, content):
    return Say("", calls=[("write_file", {"path": path, "content": content})])


async def answer(user, question, *keys):
    await user.see(question)
    await eventually(lambda: user.chat.approval.is_armed)
    await user.press(*keys)


async def test_enter_allows_once(open_app, server):
    server.plan(command("echo one"), command("echo two"))
    async with open_app() as user:
        await user.send("go")
        await answer(user, "Run this command?", "enter")
        await user.see("✓ $ echo one")
        await user.see("? $ echo two")


@pytest.mark.parametrize(
    "keys", [["enter"] * 5, ["right", "enter"], ["tab", "enter"], ["x", "backspace", "enter"]]
)
async def test_keys_that_come_before_the_keyboard_is_quiet_approve_nothing(
    open_app, server, folder, monkeypatch, keys
):
    monkeypatch.setattr(approval, "QUIET_SECONDS", 3600)
    server.plan(command("touch made"))
    async with open_app() as user:
        await user.send("go")
        await user.see("Run this command?")
        await user.press(*keys)
        await user.see("keys count after half a second of quiet")
        assert user.state.approvals and not (folder / "made").exists()


@pytest.mark.parametrize("keys", [["x", "backspace", "enter"], ["f1", "enter", "enter"], ["ctrl+t", "enter"]])
async def test_any_other_key_breaks_the_quiet(open_app, server, monkeypatch, keys):
    server.plan(command("touch made"))
    async with open_app() as user:
        await user.send("go")
        await answer(user, "Run this command?")
        monkeypatch.setattr(approval, "QUIET_SECONDS", 3600)
        await user.press(*keys)
        await user.see("keys count after half a second of quiet")


async def test_sending_words_denies_and_tab_allows_without_losing_them(open_app, server, folder):
    server.plan(command("touch allowed"), command("touch denied"))
    async with open_app() as user:
        await user.send("go")
        await user.see("touch allowed")
        await user.paste("not that one")
        await answer(user, "enter denies", "tab", "enter")
        await user.see("? $ touch denied")
        assert user.draft == "not that one"
        await user.press("enter")
        await user.see("○ ready")
        assert server.exchanges[-1].body["messages"][-1]["content"].endswith("denied this call. not that one")
        assert [path.name for path in folder.iterdir()] == ["allowed"] and user.draft == ""


async def test_a_prefix_is_granted_with_an_arrow_and_withdrawn_in_tools(open_app, server):
    server.plan(command("echo one"), command("echo two"), Say("Done."), command("echo three"))
    async with open_app() as user:
        await user.send("go")
        await answer(user, "commands like echo *", "right", "right", "enter")
        await user.see("Done.")
        await user.send("/tools")
        await user.see("allowed in this folder")
        await user.press("enter")
        await user.see("allowed in this folder", present=False)
        await user.press("escape")
        await user.send("again")
        await user.see("? $ echo three")


@pytest.mark.parametrize(("size", "is_strip"), [((80, 24), True), ((140, 30), False)])
async def test_the_panel_gives_its_room_back_unless_it_is_pinned(open_app, server, folder, size, is_strip):
    async with open_app(size=size, allow=("run_command",)) as user:
        transcript = user.chat.transcript
        room = transcript.size
        for pins in (False, True):
            server.plan(command("until rm go 2>/dev/null; do sleep 0.01; done"))
            await user.send("go")
            await user.see("1 call")
            await eventually(lambda: transcript.size != room)
            assert (transcript.size.width == room.width) == is_strip
            if pins:
                await user.press("ctrl+o")
            (folder / "go").touch()
            await user.see("○ ready")
            await user.see("Tools", present=pins)
            await eventually(lambda pins=pins: (transcript.size != room) == pins)


async def test_diff_shows_the_edits_and_undo_takes_them_back(open_app, server, folder):
    (path := folder / "a.py").write_text("x = 1\n")
    server.plan(write("a.py", "x = 2\n"), write("a.py", "x = 3\n"))
    async with open_app(allow=("write_file",)) as user:
        await user.ask()
        await user.see("± Changed a.py")
        await user.send("/diff")
        await user.see("changed 1 file")
        assert "1 - x = 1\n  1 + x = 3" in user.screen
        await user.press("escape")
        await user.send("/undo")
        await user.see("Restore a.py")
        await user.press("enter")
        await user.see("What commands did cannot be undone.")
        await eventually(lambda: path.read_text() == "x = 1\n")


async def test_only_the_latest_turn_offers_diff_and_undo(open_app, server):
    server.plan(write("first", "x"), Say("Done."), write("second", "x"), Say("Done again."))
    async with open_app(allow=("write_file",), size=(80, 50)) as user:
        await user.ask()
        await user.see("± Changed first · /diff · /undo")
        await user.ask()
        await user.see("± Changed second · /diff · /undo")
        assert "± Changed first\n" in user.screen
        await user.send("/undo")
        await user.see("Restore second")
        await user.press("enter")
        await user.see("± Changed second\n")


async def test_undo_takes_back_only_the_edits_that_it_listed(open_app, server, folder):
    server.plan(write("listed", "x"), Say("Done."), write("later", "x"), Say("Done again."))
    async with open_app(allow=("write_file",)) as user:
        await user.ask()
        await user.send("/undo")
        await user.see("Restore listed")
        await user.chat.session.call(Send(user.state.id, "as another window would"))
        await user.see("✓ Wrote later")
        await user.see("○ ready")
        await user.press("enter")
        await user.see("nothing was undone")
        assert (folder / "later").exists() and (folder / "listed").exists()


async def test_words_that_answer_a_question_bring_the_files_that_they_mention(open_app, server, folder):
    (folder / "a.py").write_text("the contents")
    server.plan(command("touch made"))
    async with open_app() as user:
        await user.send("go")
        await user.see("Run this command?")
        await user.send("no, see @a.py first")
        await eventually(lambda: server.exchanges[-1].mentions("the contents"))
        assert not (folder / "made").exists()


async def test_an_exclamation_mark_runs_ones_own_command_but_not_pasted_lines(open_app, server):
    async with open_app() as user:
        await user.ask("!echo $((6 * 7))")
        await user.see("    42")
        assert not server.exchanges
        await user.ask("!important\necho pasted")
        assert server.exchanges[0].mentions("42") and server.exchanges[0].mentions("!important")


@pytest.mark.parametrize("size", [(80, 24), (40, 24)])
async def test_a_long_question_leaves_the_draft_and_whole_answers_in_view(open_app, server, size):
    server.plan(write("long", "line\n" * 100))
    async with open_app(size=size) as user:
        await user.send("go")
        await user.see("There is more")
        await user.paste("one\ntwo\nthree\nfour\nfive\nthe last line")
        await user.see("the last line")
        await user.see("● waiting for your")
        assert "Allow for this conversation" in user.screen
