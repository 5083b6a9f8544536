import pytest

from tests.support.dialects import Say
from tether_tui.core import events
from tether_tui.core.protocol import Approve, Grant, ListGrants, Send, Withdraw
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


async def outcomes_without_questions(chat, server, *calls):
    """Denies whatever is asked, so a call that succeeds was covered by a grant."""
    seen = len(chat.all(events.ToolCallResult))
    server.plan(Say("", calls=list(calls)))
    await chat.do(Send, "go")
    while isinstance(
        event := await chat.until(events.ApprovalRequested | events.TurnCompleted), events.ApprovalRequested
    ):
        await chat.do(Approve, event.id, "deny")
    results = {result.id: result.outcome for result in chat.all(events.ToolCallResult)[seen:]}
    return [results[call.id] for call in chat.state.messages[-2].calls]


async def grant(chat, server, call, decision, **more):
    server.plan(Say("", calls=[call]))
    await chat.do(Send, "go")
    question = await chat.until(events.ApprovalRequested)
    await chat.do(Approve, question.id, decision, **more)
    await chat.finish()
    return question


LIST, SEARCH = ("list_files", {}), ("search_files", {"pattern": "x"})
WRITE = ("write_file", {"path": "a", "content": "x"})


def command(line):
    return "run_command", {"command": line}


async def test_one_grant_covers_reading_and_another_editing(chat, server):
    assert (await grant(chat, server, LIST, "conversation")).covers == "reading this folder"
    assert await outcomes_without_questions(chat, server, SEARCH, WRITE) == ["ok", "denied"]
    await grant(chat, server, WRITE, "conversation")
    edit = ("edit_file", {"path": "a", "old_text": "x", "new_text": "y"})
    assert await outcomes_without_questions(chat, server, edit, command("true")) == ["ok", "denied"]


async def test_a_prefix_is_granted_only_when_it_is_chosen(chat, server):
    assert (await grant(chat, server, command("echo a"), "conversation")).prefix == "echo *"
    assert await outcomes_without_questions(chat, server, command("echo a"), command("echo b")) == [
        "ok",
        "denied",
    ]
    await grant(chat, server, command("echo b"), "conversation", by_prefix=True)
    lines = map(command, ("echo c && echo d", "echo c > file", "echo c; ls"))
    assert await outcomes_without_questions(chat, server, *lines) == ["ok", "denied", "denied"]
    assert (await grant(chat, server, command("echo c | wc -l"), "once")).prefix == "wc -l"


async def test_a_folders_grant_outlasts_tether_in_that_folder_alone_until_it_is_withdrawn(
    start_chat, server, folder
):
    await grant(first := await start_chat(), server, LIST, "folder")
    assert not list(folder.iterdir()), "it is kept in Tether's own data"
    (other := folder.parent / "other").mkdir()
    assert await outcomes_without_questions(await start_chat(folder=other), server, LIST) == ["denied"]
    script = await start_chat(is_attended=False, allow=("run_command(true)",))
    assert await script.do(ListGrants) == (Grant("run_command(true)", "launch"),)

    second = await start_chat()
    assert await outcomes_without_questions(second, server, SEARCH) == ["ok"]
    remembered = Grant("reading this folder", "folder")
    assert await second.do(ListGrants) == (remembered,)
    await second.do(Withdraw, remembered)
    assert await outcomes_without_questions(first, server, SEARCH) == ["denied"]


async def test_every_kind_of_grant_can_be_withdrawn(start_chat, server):
    chat = await start_chat(allow=("write_*",))
    await grant(chat, server, LIST, "conversation")
    assert await outcomes_without_questions(chat, server, LIST, WRITE) == ["ok", "ok"]
    for standing in await chat.do(ListGrants):
        await chat.do(Withdraw, standing)
    assert await outcomes_without_questions(chat, server, LIST, WRITE) == ["denied", "denied"]


async def test_words_that_deny_one_call_keep_the_rest_of_that_reply_from_running(start_chat, server, folder):
    server.plan(Say("", calls=[command("ls"), WRITE]))
    chat = await start_chat(allow=("write_file",))
    await chat.do(Send, "go")
    await chat.answer("deny", "Wait, do not edit anything.")
    assert (await chat.finish()).reason == "stop" and not (folder / "a").exists()
    assert server.exchanges[-1].mentions("Wait, do not edit anything.")


def test_a_script_is_denied_a_command_that_no_rule_covers_and_goes_on(tether, flags, server, folder):
    server.plan(Say("", calls=[command("touch a"), command("touch b; mkdir c")]), Say("done"))
    assert tether(*flags, "--allow", "run_command(touch *)", "--send", "go").stdout == "done\n"
    assert [path.name for path in folder.iterdir()] == ["a"]
    assert server.exchanges[-1].mentions("Allowed: run_command(touch *).")
