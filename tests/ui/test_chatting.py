import asyncio
import json

import pytest

from tests.support.chat import eventually
from tests.support.dialects import Say, refusal
from tether_tui.config.paths import Paths
from tether_tui.core.protocol import Open
from tether_tui.core.request import Options

STALLING = Say(["partial", ""], frames=1, stalls=True)
NO_MODEL = {"base_url": None, "options": Options()}


async def test_a_stopped_reply_stays_and_one_key_continues_it(open_app, server, clipboard):
    server.plan(STALLING, Say(" and the rest"))
    async with open_app() as user:
        await user.send("hi")
        await user.see("partial")
        await user.press("escape")
        await user.see("■ stopped")
        await user.press("enter")
        await user.see("and the rest")
        await user.press("ctrl+y")
    assert clipboard == ["partial and the rest"]


async def test_up_takes_back_a_message_that_steers(open_app, server):
    server.plan(STALLING)
    async with open_app() as user:
        for text in ("one", "two"):
            await user.send(text)
        await user.see("next step two")
        await user.press("up")
        await eventually(lambda: user.draft == "two" and not user.state.steering)


async def test_queued_messages_can_be_edited_and_come_back_on_stop_and_on_quit(open_app, server):
    server.plan(STALLING, STALLING)
    async with open_app() as user:
        for text in ("one", "/queue two"):
            await user.send(text)
        await user.see("queued two")
        await user.press("up")
        await eventually(lambda: user.draft == "two")
        await user.press("!", "enter")
        await eventually(lambda: user.state.steering == ("two!",))
        await user.press(*"3", "ctrl+c")
        await eventually(lambda: user.draft == "two!\n\n3" and not user.state.is_busy)
        await user.press("enter")
        await user.send("/queue left in the queue")
        await user.see("queued left")
    async with open_app(Open()) as user:
        assert user.draft == "left in the queue"


async def test_a_message_that_cannot_be_sent_comes_back_with_the_reason(open_app, folder):
    (folder / "data.bin").write_bytes(b"\0\1")
    async with open_app() as user:
        await user.send("see @data.bin please")
        await user.see("is not a text file")
        assert user.draft == "see @data.bin please"


async def test_commands_complete_and_a_path_is_a_message(open_app, server):
    async with open_app() as user:
        await user.ask("/etc/hosts is what?")
        await user.press(*"/ren")
        await user.see("Rename this conversation")
        await user.press("tab", *"Hosts", "enter")
        await user.see("tether · Hosts")
        await user.send("/modle")
        await user.see("Did you mean /model?")
    assert [one.body["messages"][-1]["content"] for one in server.exchanges] == ["/etc/hosts is what?"]


async def test_files_are_completed_dropped_and_attached_but_not_from_pasted_lines(open_app, server, folder):
    (folder / "deep").mkdir()
    for name in ("deep/my notes.txt", "dropped.txt", "private.txt"):
        (folder / name).write_text(f"inside {name}")
    async with open_app() as user:
        await user.press(*"@mynot")
        await user.see("deep/my notes.txt")
        await user.press("tab")
        await user.paste(f"'{folder / 'dropped.txt'}'")
        await user.paste("a log\n@private.txt\n.")
        await user.ask("")
    assert [server.exchanges[0].mentions(f"inside {name}") for name in ("deep/my", "dropped", "private")] == [
        True,
        True,
        False,
    ]


async def test_the_draft_is_edited_as_readline_does_and_earlier_prompts_come_back(open_app):
    async with open_app() as user:
        await user.ask("an earlier prompt")
        await user.paste("one two 👩‍👧")
        await user.press(
            "backspace", "alt+b", "ctrl+k", "ctrl+a", "alt+y", "ctrl+e", "ctrl+j", "x", "ctrl+w", "y"
        )
        assert user.draft == "two one \ny"
        await user.press("ctrl+c")
        await user.press("up")
        assert user.draft == "two one \ny"
        await user.press("up")
        assert user.draft == "an earlier prompt"
        await user.press("down", "down", "ctrl+r", *"earl", "enter")
        assert user.draft == "an earlier prompt"


@pytest.mark.parametrize("key", ["escape", "enter"])
async def test_a_draft_comes_back_after_a_message_is_edited(open_app, key):
    async with open_app() as user:
        await user.ask("one")
        await user.paste("half a thought")
        await user.press("shift+tab", "up", "e")
        assert user.draft == "one"
        await user.press(key)
        assert user.draft == "half a thought"


async def test_the_header_says_when_another_conversation_waits_for_approval(open_app, server):
    server.plan(Say("", calls=[("list_files", {})]))
    async with open_app() as user:
        await user.send("go")
        await eventually(lambda: user.state.approvals)
        await user.press("ctrl+n")
        await user.see("? 1 waiting for approval")
        await user.press("ctrl+s")
        await user.see("needs approval")
        await user.press("enter")
        await user.see("? 1 waiting", present=False)


async def test_a_draft_outlives_a_look_at_earlier_prompts(open_app):
    async with open_app() as user:
        await user.ask("earlier")
        await user.paste("half a thought")
        await user.press("up")
        assert user.draft == "earlier"
    async with open_app(Open()) as user:
        assert user.draft == "half a thought"
        await eventually(lambda: user.chat.draft.earlier)
        await user.press("up", "enter", "up", "up")
        assert user.draft == "half a thought"


async def test_a_message_goes_to_the_conversation_it_was_written_in(open_app, server):
    async with open_app() as user:
        await user.ask("first topic")
        await user.press("ctrl+n")
        await user.see("Ask anything.")
        files_are_read = asyncio.Event()

        async def slowly(prompt, in_place_of):
            await files_are_read.wait()
            return prompt

        user.chat.composer.with_mentions = slowly
        await user.send("second topic")
        await user.press("ctrl+s")
        await user.see("first topic")
        await user.press(*"first", "enter", "left", "left")
        files_are_read.set()
        await eventually(lambda: len(server.exchanges) == 2)
    assert not server.exchanges[1].mentions("first topic")


@pytest.mark.parametrize("command", ["/export", "/schema"])
async def test_a_file_name_may_start_with_a_tilde_that_is_nobodys_home(open_app, folder, command):
    (folder / "~nobody-at-all.json").write_text("not JSON")
    async with open_app() as user:
        await user.send(f"{command} ~nobody-at-all.json")
        await eventually(lambda: user.chat.remark.spans)
        assert "~nobody-at-all.json" in user.chat.remark.spans[0][0]


async def test_slash_commands_change_the_next_request(open_app, server, configure, folder):
    configure('[profiles.terse]\nstop = ["END"]')
    (folder / "s.json").write_text('{"type": "object"}')
    server.plan(Say('{"colour": "teal"}'))
    async with open_app() as user:
        for command in (
            "/profile terse",
            "/system Be kind.",
            "/temperature 0,5",
            "/effort HIGH",
            "/schema s.json",
            "/tools",
        ):
            before = user.state.options
            await user.send(command)
            await eventually(lambda before=before: user.state.options != before or user.chat.panel)
        await user.press("enter")
        await user.see("☐ read_file")
        await user.press("escape")
        await user.ask()
        await user.see("└ colour teal")
    body = server.exchanges[0].body
    assert (body["stop"], body["temperature"], body["reasoning_effort"]) == (["END"], 0.5, "high")
    assert '"write_file"' in json.dumps(body["tools"]) and '"read_file"' not in json.dumps(body["tools"])
    assert "Be kind." in body["messages"][0]["content"]


async def test_with_no_model_the_tour_plays_unsaved_and_login_leads_to_a_real_chat(
    open_app, server, configure, tether
):
    configure(f'[providers.groq]\nurl = "{server.url()}"\nenabled = false')
    async with open_app(**NO_MODEL, speed=100, size=(100, 50)) as user:
        for text in ("Thought", "✓ Read", "/login"):
            await user.see(text)
        server.pages["/nobody/models"] = {"data": [{"id": "real"}]}
        await user.send("/login lmstudio")
        await user.see("API key for lmstudio")
        await user.paste("sk-secret-0123456789")
        await user.see("•" * 20)
        await user.press("enter")
        await user.see("› lmstudio/real")
        await user.press("enter")
        await user.see("real · lmstudio")
        await user.ask("a real question")
    assert [line.split("  ")[2] for line in tether("list").stdout.splitlines()] == ["a real question"]
    assert [one["role"] for one in server.exchanges[0].body["messages"]] == ["system", "user"]


async def test_with_only_paid_providers_the_picker_opens_once(open_app, server, configure):
    configure()
    server.pages["/v1/models"] = {"data": [{"id": "large"}, {"id": "small"}]}
    paid = {"environ": {"OPENAI_API_KEY": "k", "OPENAI_BASE_URL": server.url()}, **NO_MODEL}
    async with open_app(**paid) as user:
        await user.see("openai/small")
        await user.press(*"sml", "enter")
        await user.see("small · openai")
    async with open_app(**paid) as user:
        await user.see("small · openai")
        assert user.chat.panel is None


async def test_the_status_line_counts_down_and_then_shows_what_is_known(open_app, server):
    server.pages["/v1/models"] = {"data": [{"id": "m", "context_length": 900}]}
    server.plan(refusal(429, "busy", retry_after="2"), Say(list("abc"), interval=0.05))
    async with open_app(retries=1, size=(120, 24)) as user:
        await user.send("hi")
        for text in ("retrying in", "tok/s · first token", "2% of 900"):
            await user.see(text)


async def test_conversations_are_switched_renamed_searched_exported_and_deleted(open_app, server, folder):
    server.plan(Say("\n\n".join(["a needle", *"x" * 50])), STALLING)
    async with open_app() as user:
        await user.ask("first topic")
        await user.press("ctrl+n")
        await user.see("Ask anything.")
        await user.send("second topic")
        await user.see("partial")
        await user.send("/search NEEDL")
        await user.see("first topic  a needle")
        await user.press("enter")
        await user.see("1 match")
        assert " a needle" in user.lines(user.chat.transcript)
        await user.press("escape")
        await user.send("/export")
        await eventually((folder / "first-topic.md").exists)
        await user.press("ctrl+s")
        await user.see("● busy")
        await user.press(*"first", "ctrl+r", *"!", "enter")
        await user.see("› first topic!")
        await user.press("ctrl+d", "down", "enter")
        await user.see("Nothing matches.")
        await user.press("ctrl+u", "enter")
        await user.see("● streaming")
        await user.see("partial")


async def test_a_theme_is_previewed_live_and_kept_only_if_chosen(open_app, home):
    Paths.under(home).themes.mkdir(parents=True)
    (Paths.under(home).themes / "mine.toml").write_text('background = "#102030"')
    async with open_app() as user:
        for key, kept in (("escape", "auto"), ("enter", "mine")):
            await user.send("/theme min")
            await eventually(lambda: user.app.current_theme.colours.background == "#102030")
            await user.press(key)
            assert user.app.theme == kept
    async with open_app() as user:
        assert user.app.theme == "mine"


async def test_the_inspector_pauses_a_real_stream_and_shows_where_each_thing_came_from(
    open_app, server, clipboard
):
    server.plan(Say(["alpha ", "omega"]))
    async with open_app(size=(120, 40)) as user:
        await user.press("f3")
        await user.see("the screen is paused")
        await user.send("hi")
        await user.see("turn/end")
        await user.see("◌ the screen is paused")
        assert user.state.messages == ()
        await user.press("f3")
        await user.see("alpha omega")
        await user.see("turn.completed")
        await user.press("tab", "up", "up")
        await user.see('→ Text "omega"')
        await user.see('data: {"choices"')
        await user.press("right", "right", "right", "down")
        await user.see("chunks:")
        await user.press("f8")
        await user.see("curl -N")
    assert "/chat/completions" in clipboard[0]


@pytest.mark.parametrize("size", [(1, 1), (9, 4), (20, 8), (250, 60)])
async def test_every_screen_survives_any_size(open_app, server, size):
    server.plan(
        Say("| a |\n|-|\n| 你 |\n```py\nx\n```", ["hm"], [("write_file", {"path": "a", "content": "你"})])
    )
    async with open_app(size=size) as user:
        await user.send("hi")
        await eventually(lambda: user.state.approvals)
        await user.press("ctrl+o", "f2", "ctrl+t", "pageup")
        for key in ("f1", "ctrl+s", "ctrl+p", "ctrl+f", "/"):
            await user.press(key)
            await asyncio.sleep(0.05)
            assert "bug" not in str(user.chat.remark.spans)
            await user.press("escape")
        assert user.app.return_code is None and user.state.approvals


async def test_a_page_goes_to_its_end_and_back(open_app):
    async with open_app() as user:
        await user.press("f1", "end")
        await user.see("/quit")
        await user.press("home")
        await user.see("Chatting")
