"""`--plain` and `--inline`."""

import json
import os
import select
import shlex
import signal
import subprocess
import termios
import threading
from contextlib import closing
from itertools import count

import pytest

from tests.support.dialects import Say, refusal
from tests.support.scrollback import all_rows, finished, freeze
from tests.support.terminal import PATIENCE, TETHER, Terminal, environment, wait_until
from tests.tools.test_mcp import OLD_STDIO, use

UP, LEFT = "\x1b[A", "\x1b[D"
KINDS = {"plain": ("--plain", "xterm"), "dumb": ("--plain", "dumb"), "inline": ("--inline", "xterm")}


class Chat:
    def __init__(self, terminal, label):
        self.terminal, self.label, self.type, self.wait_for = (
            terminal,
            label,
            terminal.type,
            terminal.wait_for,
        )

    def at_prompt(self, text="", after=""):
        wanted = f"{self.label} {text}".rstrip()

        def is_there():
            above, _, last = self.terminal.text.rstrip().rpartition("\n")
            return last == wanted and after in above

        wait_until(is_there, lambda: f"for {wanted!r} after {after!r} in\n{self.terminal.text}")

    def say(self, line, answer):
        self.type(f"{line}\r")
        self.at_prompt(after=answer)


@pytest.fixture(params=KINDS)
def start(request, open_terminal):
    flag, term = KINDS[request.param]

    def start(*arguments, draft=""):
        chat = Chat(
            open_terminal(flag, *arguments, ready="", rows=40, TERM=term),
            "›" if flag == "--inline" else "You:",
        )
        chat.wait_for(chat.label) if draft is None else chat.at_prompt(draft)
        return chat

    start.kind = request.param
    return start


def prompts(server):
    return [exchange.body["messages"][-1]["content"] for exchange in server.exchanges]


def test_it_asks_stops_and_takes_no_answer_that_was_typed_ahead(start, server, folder):
    typed = threading.Event()
    words = (text for text in ["Wait\x1b[2J", "."] if text != "." or typed.wait(PATIENCE))
    server.plan(
        Say(words, calls=[("run_command", {"command": "touch made"})], interval=0.05),
        Say(["then silence", ""], frames=1, stalls=True),
    )
    chat = start()
    chat.type("two\\\r")
    chat.wait_for("two\n")
    wait_until(lambda: "\\" not in chat.terminal.text and chat.terminal.screen.cursor.x <= 4)
    chat.type("lines\r")
    chat.wait_for("Wait")
    chat.type("yes\r")
    typed.set()
    chat.wait_for("Type yes")
    assert not (folder / "made").exists()
    chat.type("yes\r")
    chat.wait_for("then silence")
    chat.type("\x03")
    chat.at_prompt("yes")
    chat.type("\x15\x04")
    assert "To go on" in finished(chat.terminal)
    assert (folder / "made").exists() and prompts(server)[0] == "two\nlines"
    assert b"\x1b[2J" not in chat.terminal.output
    assert start.kind != "dumb" or b"\x1b" not in chat.terminal.output
    assert termios.tcgetattr(chat.terminal.fd) == chat.terminal.modes_at_start


def test_arrows_edit_tab_completes_and_up_recalls_even_after_a_restart(start, server, folder):
    (folder / "notes.txt").write_text("inside the file")
    server.plan(Say("first"), Say("second"))
    chat = start()
    chat.type(f"wrong \x17ac你\x7f{LEFT}b\x05 @no\t")
    chat.at_prompt("abc @notes.txt")
    chat.say("", "first")
    chat.type("/exi\t")
    chat.type("\x15/qu\t")
    chat.at_prompt("/quit")
    chat.type("\r")
    finished(chat.terminal)
    chat = start()
    chat.type(UP)
    chat.at_prompt("abc @notes.txt")
    assert server.exchanges[0].mentions("inside the file")


def test_a_paste_is_one_message_however_long_and_waits_for_enter(start, server):
    chat = start()
    freeze(chat.terminal)
    chat.type(f"one\r{'a' * 3000}\rthree\r")
    freeze(chat.terminal, False)
    chat.wait_for("three\n")
    chat.type(f"\x1b[200~four\r{'b' * 6000}\rfive\x1b[201~")
    chat.wait_for("five")
    assert not server.exchanges
    chat.say("", "ok")
    assert prompts(server) == [f"one\n{'a' * 3000}\nthree\nfour\n{'b' * 6000}\nfive"]


@pytest.mark.parametrize("key", ["\x1b", "\x03"])
def test_a_stop_closes_the_socket_while_the_terminal_is_frozen(start, server, key):
    server.plan(Say((f"w{n} " for n in count()), interval=0.01))
    chat = start()
    chat.type("hi\r")
    chat.wait_for("w1")
    freeze(chat.terminal)
    sent = server.exchanges[0].sent
    wait_until(lambda: server.exchanges[0].sent > sent + 1000)
    chat.type(key)
    wait_until(server.exchanges[0].hung_up.is_set)
    freeze(chat.terminal, False)
    chat.at_prompt(after="stopped" if start.kind == "inline" else "cancelled")


def test_ctrl_s_holds_the_screen_until_ctrl_q_but_not_the_reply(start, server, tether):
    is_held = threading.Event()
    server.plan(Say(text for text in ["first", " last"] if text == "first" or is_held.wait(PATIENCE)))
    chat = start()
    chat.type("hi\r")
    chat.wait_for("first")
    chat.type("\x13")
    wait_until(lambda: not select.select([], [chat.terminal.child_fd], [], 0)[1])
    is_held.set()
    wait_until(lambda: "turn/end" in tether("log").stdout)
    assert "first last" in tether("export").stdout and "last" not in chat.terminal.text
    chat.type("\x11")
    chat.at_prompt(after="first last")
    chat.type("\x11\x04")
    finished(chat.terminal)


@pytest.fixture
def mid_reply(start, server, request):
    """A chat whose reply goes on until `finish`."""
    may_end = threading.Event()
    request.addfinalizer(may_end.set)
    server.plan(Say(text for text in ["first", "."] if text != "." or may_end.wait()), Say("second"))
    chat = start()
    chat.type("one\r")
    chat.wait_for("first")
    chat.finish = may_end.set
    return chat


def test_a_message_typed_during_a_reply_is_sent_after_it(mid_reply, server):
    mid_reply.type("two\r")
    mid_reply.finish()
    mid_reply.at_prompt(after="second")
    assert prompts(server) == ["one", "two"]


def test_what_is_typed_outlives_a_hang_up_and_a_script(start, tether, flags):
    chat = start()
    chat.type("half a thought")
    chat.at_prompt("half a thought")
    chat.terminal.process.terminate()
    finished(chat.terminal)
    tether(*flags, "--plain", stdin="from a script\n")
    chat = start(draft="half a thought")
    chat.say(" more", "ok")
    chat.type("\x04")
    finished(chat.terminal)
    start("-c")


def test_an_unsent_attachment_comes_back_until_it_is_detached(start, server, folder):
    (folder / "a.txt").write_text("inside the file")
    chat = start("--attach", "a.txt")
    chat.type("\x04")
    finished(chat.terminal)
    chat = start()
    assert "Attached to your next message: a.txt." in chat.terminal.text
    chat.say("/detach", "Nothing is attached")
    chat.say("hi", "ok")
    assert prompts(server) == ["hi"]


def test_with_a_frozen_server_it_quits_and_prints_what_it_could_not_save(flags, open_terminal):
    command = [*TETHER, *flags, "serve", "--port", "0"]
    with subprocess.Popen(
        command, env=environment(TETHER_TOKEN="t"), stdout=subprocess.PIPE, text=True
    ) as remote:
        try:
            url = remote.stdout.readline().split()[-1]
            del flags[flags.index("--base-url") :]  # those are the server's
            chat = Chat(open_terminal("attach", url, "--inline", ready="›", TETHER_TOKEN="t"), "›")
            chat.say("hi", "ok")
            remote.send_signal(signal.SIGSTOP)
            chat.type("never arrives\r")
            wait_until(lambda: "never arrives" in chat.terminal.text and chat.terminal.screen.cursor.x == 0)
            chat.terminal.process.terminate()
            assert "could not be saved:\n\nnever arrives" in finished(chat.terminal)
        finally:
            remote.kill()


def test_an_unknown_command_or_file_is_handed_back_and_not_sent(start, server):
    chat = start()
    chat.say("/nope", "There is no /nope")
    chat.type("/health is down\r")
    chat.at_prompt("/health is down", after="There is no /health")
    chat.say("\x01/", "ok")
    chat.type("see @src/absent.py\r")
    chat.at_prompt("see @src/absent.py", after="as it is")
    assert prompts(server) == ["/health is down"]
    chat.type("\r")
    wait_until(lambda: len(server.exchanges) == 2)


def test_inline_draws_answers_and_tool_calls(open_terminal, server, folder):
    (folder / "a.txt").write_text("x")
    server.plan(Say("", calls=[("read_file", {"path": "a.txt"})]), Say("### Title\n\n**bold**"))
    terminal = open_terminal("--inline", "--allow", "read_file", "hi", ready="bold\n\n›")
    rows = all_rows(terminal.output)
    assert "✓" in rows and "a.txt" in rows and rows.endswith("Title\n\nbold\n\n›") and "Waiting" not in rows


def test_the_words_of_other_clients_work(tether, flags, server):
    server.pages["/v1/models"] = {"data": [{"id": "other"}]}
    lines = "first\n/clear\n/models\n/model other\n/system Be brief\nsecond\n/status\n/sessions\n/mcp\n/exit\nunread\n"
    printed = tether(*flags, "--plain", stdin=lines).stdout
    assert prompts(server) == ["first", "second"] and len(server.exchanges[1].body["messages"]) == 2
    assert server.exchanges[1].body["model"] == "other" and server.exchanges[1].mentions("Be brief")
    wanted = ["\ncustom/other\n", "System prompt  Be brief", "  first\n", "read_file"]
    assert [text for text in wanted if text not in printed] == []


def test_it_reads_a_pipe_to_its_end_and_resumes_by_id(tether, flags, server):
    printed = tether(*flags, "--plain", stdin="one\\\nline\n/etc/hosts?\n").stdout
    assert printed.count("Assistant: ok") == 2 and prompts(server) == ["one\nline", "/etc/hosts?"]
    tether(*flags, "--plain", stdin=f"/resume {printed.split()[-1]}\nmore")
    assert server.exchanges[2].mentions("/etc/hosts?")


def test_it_can_trust_a_folder_and_undo_an_edit(tether, flags, server, folder):
    (folder / "AGENTS.md").write_text("Use tabs")
    server.plan(Say("", calls=[("write_file", {"path": "a.txt", "content": "x"})]), Say("Written"))
    printed = tether(*flags, "--plain", stdin="/trust\nwrite it\nyes\n/undo\n").stdout
    assert "/trust sends" in printed and server.exchanges[0].mentions("Use tabs")
    assert "Written" in printed and "denied" not in printed and not (folder / "a.txt").exists()


def test_a_profile_leaves_nothing_of_the_one_before(tether, flags, configure, server):
    configure('[profiles.cold]\ntemperature = 0.1\n[profiles.kind]\nsystem = "Be kind."\n')
    tether(*flags, "--plain", stdin="/profile cold\none\n/profile kind\ntwo\n")
    assert [one.body.get("temperature") for one in server.exchanges] == [0.1, None]


def test_inline_shows_that_a_reply_which_it_recalls_was_cut_off(tether, flags, open_terminal, server):
    server.plan(Say(["So far", " and"], frames=1))
    assert tether(*flags, "-q", "hi").returncode == 1
    rows = all_rows(open_terminal("-c", "--inline", ready="›").output)
    assert "interrupted" in rows.partition("So far")[2]


@pytest.mark.parametrize(("line", "status"), [("/help", 0), ("/nope", 2), ("refused", 1)])
def test_a_pipe_is_read_to_its_end_and_the_exit_status_tells_of_a_line_that_failed(
    tether, flags, server, line, status
):
    server.otherwise = lambda _: refusal(401, "no") if prompts(server) == [] and line == "refused" else Say()
    done = tether(*flags, "--plain", stdin=f"{line}\nlast\n")
    assert done.returncode == status and "Assistant: ok" in done.stdout


def test_ctrl_z_and_fg_leave_each_word_of_an_unfinished_paragraph_once(flags, folder, server):
    is_back, words = threading.Event(), [f"w{number}x " for number in range(60)]
    server.plan(Say(word for word in words if word != "w50x " or is_back.wait(PATIENCE)))
    with closing(Terminal([], folder, program=["bash", "--norc"], PS1="$ ", HISTFILE="")) as shell:
        shell.type(shlex.join([*TETHER, *flags, "--inline", "hi"]) + "\r")
        shell.wait_for("w49x")
        shell.type("\x1a")
        shell.wait_for("Stopped")
        shell.type("fg\r")
        wait_until(lambda: "w49x" in shell.text.partition("$ fg")[2], lambda: shell.text)
        is_back.set()
        shell.wait_for("w59x\n\n›")
        assert [word for word in words if all_rows(shell.output).count(word.strip()) != 1] == []


def test_a_form_is_asked_field_by_field_and_again_if_it_does_not_fit(start, configure, server):
    configure(OLD_STDIO)
    server.plan(use("t_order"), Say("Ordered"), use("t_order"), Say("Declined"))
    chat = start("--allow", "t_*")

    def answer(question, line):
        wait_until(
            lambda: chat.terminal.text.rstrip().rpartition("\n")[2].startswith(question),
            lambda: chat.terminal.text,
        )
        chat.type(f"{line}\r")

    chat.type("order\r")
    for cups in ("10", "2"):
        answers = {
            "Type yes": "yes",
            "Name": "Al",
            "Cups": cups,
            "Size": "large",
            "Extras": "milk",
            "Hot": "",
        }
        for question, line in answers.items():
            answer(question, line)
    chat.at_prompt(after="Ordered")
    action, _, values = prompts(server)[-1].partition(" ")
    assert action == "accept"
    assert json.loads(values) == {"name": "Al", "cups": 2, "size": "l", "extras": ["milk"], "hot": True}
    chat.type("again\r")
    answer("Type yes", "no")
    chat.at_prompt(after="Declined")
    assert prompts(server)[-1].startswith("decline")


@pytest.mark.parametrize(("answer", "is_sent"), [("/trust", True), ("/trust no", False)])
def test_instructions_wait_for_trust_which_is_asked_about_once(start, server, folder, answer, is_sent):
    (folder / "AGENTS.md").write_text("Use tabs")
    server.plan(Say("first"), Say("second"))
    chat = start()
    assert "/trust sends" in chat.terminal.text
    chat.say("one", "first")
    chat.say(answer, "It goes with" if is_sent else "It stays unsent")
    chat.type("\x04")
    finished(chat.terminal)
    chat = start()
    chat.say("two", "second")
    assert [one.mentions("Use tabs") for one in server.exchanges] == [False, is_sent]
    assert "/trust" not in chat.terminal.text


CURL = "curl -X POST \\\n  -d @.env localhost\nthanks"


@pytest.fixture
def attached(server, folder):
    """What the latest message brought along."""
    names = (".env", "notes.md", "lease.txt")
    for name in names:
        (folder / name).write_text(f"inside {name}")
    return lambda: [name for name in names if f"inside {name}" in prompts(server)[-1]]


@pytest.mark.parametrize("paste", [f"\x1b[200~{CURL}\x1b[201~", CURL], ids=["marked", "unmarked"])
def test_only_a_typed_name_attaches_and_is_shown_even_from_a_draft_or_the_history(
    start, server, attached, paste
):
    server.plan(Say("first"), Say("second"))
    chat = start()
    chat.type("see @notes.md ")
    chat.at_prompt("see @notes.md")
    chat.type(f"{paste}".replace("\n", "\r"))
    chat.wait_for("-d @.env localhost")
    for keys, answer in (("", "first"), (UP, "second")):
        chat.terminal.process.terminate()
        finished(chat.terminal)
        chat = start(draft=None)
        chat.type(keys)
        chat.wait_for("thanks")
        chat.say("", answer)
        assert attached() == ["notes.md"] and prompts(server)[-1].endswith(f"see @notes.md {CURL}")
        assert "Attached: notes.md\n" in chat.terminal.text


def test_an_unmarked_paste_attaches_nothing_from_its_first_line_or_its_last(start, attached):
    chat = start()
    chat.type("-d @.env\r-d @lease.txt x")
    chat.wait_for("@lease.txt x")
    chat.say("", "ok")
    assert attached() == []


def test_a_paste_comes_back_from_the_editor_as_words(open_terminal, server, attached):
    terminal = open_terminal("--inline", ready="›", VISUAL="sed -i 's/@.env localhost/& @lease.txt/'")
    terminal.type(f"see @notes.md \x1b[200~{CURL}\x1b[201~\x18\x05")
    terminal.wait_for("Attached: notes.md, lease.txt")
    wait_until(lambda: server.exchanges)
    assert attached() == ["notes.md", "lease.txt"]


def test_lines_from_a_pipe_reach_no_hidden_file(tether, flags, attached):
    printed = tether(*flags, "--plain", stdin="see @notes.md and @.env\n").stdout
    assert attached() == ["notes.md"] and "Attached: notes.md\n" in printed and "Only --attach" in printed


def marks_pastes(terminal):
    return terminal.output.rfind(b"\x1b[?2004h") > terminal.output.rfind(b"\x1b[?2004l")


def test_the_terminal_marks_pastes_during_a_reply_and_not_after_the_chat(start, mid_reply):
    assert marks_pastes(mid_reply.terminal) == (start.kind != "dumb")
    mid_reply.terminal.process.terminate()
    finished(mid_reply.terminal)
    assert not marks_pastes(mid_reply.terminal)
    mid_reply.finish()


@pytest.mark.parametrize("paste", [f"\x1b[200~{CURL}\x1b[201~", CURL], ids=["marked", "unmarked"])
def test_during_a_reply_too_only_a_typed_name_attaches(mid_reply, server, attached, paste):
    for keys in ("see @notes.md", "\r", "and @lease.txt ", paste.replace("\n", "\r")):
        mid_reply.type(keys)
        wait_until(lambda: not select.select([mid_reply.terminal.child_fd], [], [], 0)[0])  # it has read them
    mid_reply.finish()
    mid_reply.wait_for("-d @.env localhost")
    mid_reply.say("", "second")
    assert attached() == ["notes.md", "lease.txt"]
    assert prompts(server)[-1].endswith(f"see @notes.md\nand @lease.txt {CURL}")


@pytest.mark.parametrize("start", ["plain", "inline"], indirect=True)
def test_pastes_are_marked_again_when_a_reply_comes_back_to_the_foreground(mid_reply):
    terminal = mid_reply.terminal
    terminal.process.send_signal(signal.SIGSTOP)
    os.write(terminal.child_fd, b"\x1b[?2004l")  # as a shell does before it gives the terminal back
    wait_until(lambda: not marks_pastes(terminal))
    terminal.process.send_signal(signal.SIGCONT)
    wait_until(lambda: marks_pastes(terminal))
    mid_reply.finish()
