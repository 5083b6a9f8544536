import shutil
import signal
import subprocess
import sys

import pytest

from tests.support.dialects import Say
from tests.support.terminal import environment
from tether_tui.core import events
from tether_tui.core.errors import UsageError
from tether_tui.core.protocol import ListChanges, Open, Shell, Steer, Undo

EDITING = ("write_file", "edit_file", "run_command")
# The real program, which kills itself just before or just after the draft takes the file's place.
KILLED = """
import os, pathlib, sys
from tether_tui.cli import main
moment, replace = sys.argv.pop(1), pathlib.Path.replace
def die(draft, path):
    if draft.name.startswith(".tether-") and path.name == "a":
        if moment == "after":
            replace(draft, path)
        os.kill(os.getpid(), 9)
    return replace(draft, path)
pathlib.Path.replace = die
main()
"""


def write(path, content):
    return "write_file", {"path": path, "content": content}


async def turn_with(chat, server, *calls):
    server.plan(*(Say("", calls=[call]) for call in calls))
    await chat.ask()


async def undo(chat):
    await chat.do(Undo)
    await chat.finish()
    return chat.all(events.ToolCallResult)[-1]


async def test_undo_takes_back_one_turn_at_a_time_after_a_restart_and_tells_the_model(
    start_chat, server, folder
):
    (path := folder / "a").write_bytes(original := b"\xef\xbb\xbfone\r\n")
    chat = await start_chat(allow=EDITING)
    await turn_with(chat, server, write("a", "two\n"))
    await turn_with(chat, server, write("a", "three\n"), write("sub/new", "x\n"), write("a", "four\n"))
    await chat.ask("a turn with no edits")

    chat = await start_chat(opening=Open(chat.id))
    last, whole = await chat.do(ListChanges), await chat.do(ListChanges, whole_conversation=True)
    assert [(one.path, one.diff) for one in last] == [
        ("a", "@@ -1 +1 @@\n-two\n+four"),
        ("sub/new", "@@ -0,0 +1 @@\n+x"),
    ]
    assert whole[0].diff == "@@ -1 +1 @@\n-one\n+four"
    requests = len(server.exchanges)
    assert (await undo(chat)).content.endswith("What commands did cannot be undone.")
    assert path.read_bytes() == b"\xef\xbb\xbftwo\r\n" and not (folder / "sub/new").exists()
    await undo(chat)
    assert path.read_bytes() == original and len(server.exchanges) == requests
    with pytest.raises(UsageError, match="no file edits"):
        await chat.do(Undo)
    await chat.ask("and now?")
    told = server.exchanges[-1].body["messages"][-1]["content"]
    assert "Restored a" in told and "Removed sub/new" in told and told.endswith("and now?")


@pytest.mark.parametrize(
    "meddling", ["echo mine >> a", "rm a", "mv a elsewhere; ln -s elsewhere a", "rm a; mkfifo a"]
)
async def test_undo_never_overwrites_what_has_changed_since(start_chat, server, folder, meddling):
    for name in "ab":
        (folder / name).write_text("old\n")
    chat = await start_chat(allow=EDITING)
    await turn_with(
        chat, server, write("a", "new\n"), write("b", "new\n"), ("run_command", {"command": meddling})
    )
    result = await undo(chat)
    assert (
        "Left a as it is: it has changed since." in result.content and (folder / "b").read_text() == "old\n"
    )
    assert not (folder / "a").is_file() or (folder / "a").read_text().startswith("new\n")


async def test_undo_keeps_a_change_that_was_made_between_two_edits(start_chat, server, folder):
    chat = await start_chat(allow=EDITING)
    edit = ("edit_file", {"path": "a", "old_text": "one", "new_text": "1"})
    await turn_with(chat, server, write("a", "one\n"), ("run_command", {"command": "echo mine >> a"}), edit)
    assert (await undo(chat)).outcome == "error" and (folder / "a").read_text() == "1\nmine\n"


@pytest.mark.parametrize("moment", ["before", "after"])
async def test_a_kill_during_a_write_leaves_no_draft_and_nothing_that_undo_does_not_know(
    start_chat, server, folder, flags, moment
):
    server.plan(Say("", calls=[write("first", "x"), write("new/deep/a", "x")]))
    command = [sys.executable, "-c", KILLED, moment, *flags, "--allow", "write_file", "-q", "go"]
    done = subprocess.run(command, cwd=folder, env=environment(), stdin=subprocess.DEVNULL)
    assert done.returncode == -signal.SIGKILL
    chat = await start_chat(opening=Open())
    assert not list(folder.rglob(".tether-*")) and (folder / "new").exists() == (moment == "after")
    written = ["first", "new/deep/a"] if moment == "after" else ["first"]
    assert [one.path for one in await chat.do(ListChanges)] == written
    assert (await undo(chat)).outcome == "ok" and not list(folder.iterdir())


async def test_undo_removes_only_the_empty_folders_that_the_turn_made(start_chat, server, folder):
    (folder / "mine").mkdir()
    chat = await start_chat(allow=EDITING)
    paths = ("mine/new/a", "mine/new/deep/b", "mine/new/a", "used/deep/c")
    await turn_with(chat, server, *(write(path, str(number)) for number, path in enumerate(paths)))
    (folder / "used/notes").touch()
    await undo(chat)
    assert sorted(str(one.relative_to(folder)) for one in folder.rglob("*")) == ["mine", "used", "used/notes"]


async def test_undo_leaves_a_folder_that_the_user_has_made_afresh(start_chat, server, folder):
    chat = await start_chat(allow=EDITING)
    await turn_with(chat, server, write("sub/new", "x\n"))
    shutil.rmtree(folder / "sub")
    (folder / "sub").mkdir()
    await undo(chat)
    assert (folder / "sub").is_dir()


async def test_a_write_that_failed_is_no_edit(start_chat, server, folder):
    (folder / "file").touch()
    chat = await start_chat(allow=EDITING)
    await turn_with(chat, server, write("file/a", "x"))
    assert await chat.do(ListChanges) == ()


async def test_undo_stops_at_a_message_that_steered_the_turn(start_chat, server, folder):
    chat = await start_chat(allow=("write_file",))
    steps = (write("before", "x"), ("run_command", {"command": "true"}), write("after", "x"))
    server.plan(*(Say("", calls=[call]) for call in steps))
    await chat.do(Steer, "go")
    await chat.until(events.ApprovalRequested)
    await chat.do(Steer, "do something else")
    await chat.finish()
    assert "Removed after" in (await undo(chat)).content and (folder / "before").exists()


async def test_ones_own_command_asks_no_model_and_goes_with_the_next_message(start_chat, server):
    chat = await start_chat(environ=environment(MY_TOKEN="Zq9-a-secret"))
    await chat.do(Shell, "echo ${#MY_TOKEN} $MY_TOKEN; exit 3")
    await chat.finish()
    assert not server.exchanges and not chat.all(events.ApprovalRequested) and not chat.state.can_continue
    await (await start_chat(opening=Open(chat.id))).ask("why?")
    sent = server.exchanges[0].body["messages"][-1]["content"]
    assert "12 [redacted]\n[Exit status 3]" in sent and sent.endswith("why?")


async def test_ones_own_command_runs_in_the_folder_that_the_header_shows(start_chat, folder):
    await (first := await start_chat()).ask()
    (other := folder.parent / "other").mkdir()
    chat = await start_chat(opening=Open(first.id), folder=other)
    await chat.do(Shell, "pwd -P")
    await chat.finish()
    assert chat.all(events.ToolCallResult)[0].content.strip() == chat.state.folder == str(folder)


async def test_ones_own_command_can_be_stopped(chat):
    await chat.do(Shell, "echo started; sleep 600")
    await chat.until(events.ToolCallProgress)
    assert (await chat.stop()).reason == "cancelled"
    assert chat.state.messages[-1].calls[0].result.content == "started\nStopped by the user while running."
