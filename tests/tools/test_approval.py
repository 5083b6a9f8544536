import pytest

from tests.support.dialects import Say
from tether_tui.core import events
from tether_tui.core.protocol import Approve, Send
from tether_tui.core.text import revealed


def calling(name, field, *values):
    return Say("", calls=[(name, {field: value}) for value in values])


async def test_a_denial_and_its_reason_go_to_the_model(chat, server, folder):
    server.plan(calling("run_command", "command", "touch made"))
    await chat.do(Send, "go")
    assert (await chat.answer("deny", "Use git instead.")).preview == "touch made"
    await chat.finish()
    assert chat.all(events.ToolCallResult)[0].outcome == "denied"
    assert server.exchanges[1].mentions("Use git instead.") and not (folder / "made").exists()


@pytest.mark.parametrize(
    ("say", "decision", "questions"),
    [
        (calling("read_file", "path", "a", "a"), "once", 2),
        (calling("read_file", "path", "a", "b"), "conversation", 1),
        (calling("run_command", "command", "true", "true", "true; false"), "conversation", 2),
        (calling("read_file", "path", ".env", ".env"), "conversation", 2),
    ],
)
async def test_an_answer_covers_only_what_it_says(start_chat, launch, server, say, decision, questions):
    runtime = await launch()
    for _ in range(2):  # and never another conversation
        server.plan(say)
        chat = await start_chat(runtime=runtime)
        await chat.do(Send, "go")
        for _ in range(questions):
            await chat.answer(decision)
        await chat.finish()
        assert len(chat.all(events.ApprovalRequested)) == questions


@pytest.mark.parametrize(
    "path",
    [
        ".env",
        "sub/.Env.local",
        ".ssh/id_rsa",
        ".git/hooks/x",
        "innocent",
        "home/config.toml",
        "home/keys.json",
    ],
)
async def test_a_standing_permission_never_covers_secrets(start_chat, server, folder, path):
    (folder / "innocent").symlink_to(".env")
    server.plan(Say("", calls=[("write_file", {"path": path, "content": "x"})]))
    chat = await start_chat(home=folder / "home", allow=("write_file",), is_attended=False)
    await chat.ask()
    assert chat.all(events.ToolCallResult)[0].outcome == "denied"
    assert not (folder / path).exists()


async def test_a_file_that_changed_after_its_diff_was_shown_is_asked_about_again(chat, server, folder):
    (path := folder / "a").write_text("old\n")
    server.plan(Say("", calls=[("write_file", {"path": "a", "content": "new\n"})]))
    await chat.do(Send, "go")
    first = await chat.until(events.ApprovalRequested)
    path.write_text("mine\n")
    await chat.do(Approve, first.id, "once")
    second = await chat.answer("deny")
    await chat.finish()
    assert (first.preview, second.preview) == ("@@ -1 +1 @@\n-old\n+new", "@@ -1 +1 @@\n-mine\n+new")
    assert path.read_text() == "mine\n"


def test_invisible_characters_are_spelled_out():
    assert revealed("rm\u200b \u202e\x1b\r\xa0é你\n") == "rm‹U+200B› ‹U+202E›‹U+001B›‹U+000D›‹U+00A0›é你\n"


def test_without_the_app_only_the_allowed_tools_are_offered(tether, flags, server, configure):
    configure('allow = ["run_command"]')
    tether(*flags, "--send", "hi")
    tether(*flags, "--allow", "read_file", "--send", "hi")
    assert [[tool["function"]["name"] for tool in one.body.get("tools", [])] for one in server.exchanges] == [
        [],
        ["read_file"],
    ]
    misspelt = tether(*flags, "--allow", "readfile", "--send", "hi")
    assert (misspelt.returncode, "Did you mean read_file?" in misspelt.stderr) == (2, True)
