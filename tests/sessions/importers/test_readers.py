import base64
import json
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.stored import branch, import_into, read
from tether_tui.core.messages import Citation
from tether_tui.core.protocol import Open
from tether_tui.sessions import catalogue, tree
from tether_tui.sessions.importers.chatgpt_text import canvas, without_markers
from tether_tui.sessions.importers.storing import import_paths

SAMPLES = Path(__file__).with_name("samples")
PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)


def outline(messages):
    def calls(message):
        return [(one.name, json.loads(one.arguments), one.result.content) for one in message.calls]

    return [(one.role, *filter(None, (one.thinking, one.text, calls(one)))) for one in messages]


def other_branch(home, listing, message):
    (other,) = set(read(home, tree.children, listing.id, message.parent)) - {message.id}
    return read(home, tree.get, listing.id, other)


def test_chatgpt_keeps_canvases_code_output_and_sources_and_marks_what_it_lacks(home):
    summary = import_into(home, SAMPLES / "chatgpt.json")
    listing, messages = branch(home)
    assert outline(messages) == [
        ("user", "[Not imported: image]\n\nWhat is this café?"),
        ("assistant", "Look closely.", "It is Café Luz. See [the menu](https://luz.example/menu)."),
        ("user", "[Not imported: file prices.csv]"),
        ("assistant", [("python", {"code": "print(2 + 2)"}, "4")]),
        ("assistant", "**Canvas: Review**\n\nGood coffee."),
        ("user", "Draw it."),
        ("assistant", "[Not imported: image]"),
    ]
    assert messages[1].citations == (Citation("https://luz.example/", "Luz"),)
    assert (messages[1].model, other_branch(home, listing, messages[1]).model) == (
        "chatgpt/gpt-4o",
        "chatgpt/o3",
    )
    assert (listing.title, listing.created, listing.updated) == ("A café", 1700000000.5, 1700000100)
    assert list(summary.lines())[1:] == [
        "Placeholders stand for what could not be imported: 2 images, 1 file.",
        "Left out 2 hidden notes between the other program and its model.",
    ]


def test_chatgpts_pictures_come_from_the_files_beside_the_conversations(home, tmp_path):
    with zipfile.ZipFile(path := tmp_path / "export.zip", "w", zipfile.ZIP_DEFLATED) as bundle:
        bundle.write(SAMPLES / "chatgpt.json", "conversations-000.json")
        bundle.writestr(f"file_{'1' * 24}-photo.png", PNG)
        bundle.writestr(f"user-1/file_{'2' * 24}-drawn.png", PNG + b"\0")
    assert import_into(home, path).findings.unknown == []
    _, messages = branch(home)
    assert (messages[0].text, messages[0].attachments[0].data) == ("What is this café?", PNG)
    assert (messages[-1].role, messages[-1].attachments[0].data) == ("assistant", PNG + b"\0")


def test_no_marker_of_chatgpts_stays_in_the_text():
    text = "a\ue200products\ue202{}\ue201 b\ue200genui\ue202{}\ue201 c【4†source】 \ue203d\ue204 \ue200cut"
    cleaned, widget = without_markers(
        [text], [{"matched_text": "\ue200products\ue202{}\ue201", "alt": "Mugs"}]
    )
    assert (cleaned, widget.kind) == ("aMugs b c d cut", "widget")


def test_a_canvas_of_code_is_fenced_and_its_edits_are_kept():
    assert canvas('{"name": "x", "type": "code/python", "content": "a = \'```\'"}').endswith(
        "````python\na = '```'\n````"
    )
    assert "became\n\n```\nnew\n```" in canvas('{"updates": [{"pattern": "old", "replacement": "new"}]}')


def test_claude_ai_keeps_branches_attached_text_and_tools_inside_a_reply(home):
    import_into(home, SAMPLES / "claude-ai.json")
    listing, messages = branch(home)
    assert outline(messages) == [
        ("user", "Read this.\n\n[Not imported: file photo.jpg]"),
        ("assistant", "Check the hours.", [("web_search", {"query": "hours"}, "Open 8 to 5.")]),
        ("assistant", "It is open by then."),
    ]
    assert [(one.name, one.data.decode()) for one in messages[0].attachments] == [
        ("notes.txt", "Café at nine.")
    ]
    assert messages[2].citations[0].url == "https://luz.example/"
    assert (other_branch(home, listing, messages[1]).text, listing.updated) == ("A first try.", 1740823260)


def test_open_webui_unfolds_thinking_and_tools(home):
    import_into(home, SAMPLES / "open-webui.json")
    listing, messages = branch(home)
    assert outline(messages) == [
        ("user", "Weather at the café?"),
        ("assistant", "Is 1 < 2?", [("weather", {"city": "Porto"}, "rain")]),
        ("assistant", "It rains."),
    ]
    assert outline([other_branch(home, listing, messages[1])]) == [("assistant", "Guess.", "Sunny.")]
    assert (messages[0].attachments[0].data, messages[1].model) == (PNG, "open-webui/qwen3:8b")
    assert (listing.pinned, json.loads(listing.options)) == (True, {"system": "Be brief."})


def test_claude_code_joins_the_lines_of_a_reply_and_keeps_a_subagent_apart(home):
    import_into(home, SAMPLES / "claude-code.jsonl")
    _, messages = branch(home)
    reads = [("Read", {"file_path": "a.py"}, "x = 1"), ("Read", {"file_path": "b.py"}, "No such file.")]
    assert outline(messages) == [
        ("user", "Read the café's files."),
        ("assistant", "Both at once.", reads),
        ("assistant", "Only a.py exists."),
        ("user", "/compact briefly"),
        ("summary", "We read a.py."),
    ]
    assert [call.result.outcome for call in messages[1].calls] == ["ok", "error"]
    assert messages[-1].covers == messages[-2].id and not any(one.branch for one in messages)
    assert [(one.title, one.folder, one.one_shot) for one in read(home, catalogue.listings)] == [
        ("Reading two files", "/srv/shop", False),
        ("Look around.", "/srv/shop", True),
    ]


def test_codex_says_nothing_twice(home):
    import_into(home, SAMPLES / "codex.jsonl")
    listing, messages = branch(home)
    assert outline(messages) == [
        ("user", "Rename the café."),
        ("assistant", "One patch.", [("apply_patch", {"input": "*** Begin Patch"}, "Done.")]),
        ("assistant", "Renamed."),
    ]
    assert (listing.title, listing.folder, messages[2].model) == (
        "Rename the café.",
        "/srv/shop",
        "codex/gpt-5-codex",
    )


def test_pi_keeps_its_tree_and_what_was_withheld_from_the_model_stays_out(home):
    import_into(home, SAMPLES / "pi.jsonl")
    listing, messages = branch(home)
    assert outline(messages) == [
        ("user", "List the café's files."),
        ("assistant", "Use ls.", [("bash", {"command": "ls"}, "a.py")]),
        ("user", "!pwd", [("run_command", {"command": "pwd"}, "/srv/shop")]),
        ("summary", "We listed files."),
    ]
    assert (listing.title, messages[-1].covers) == ("Files", messages[1].id)
    assert other_branch(home, listing, messages[1]).finish == "cancelled"


@pytest.mark.parametrize("form", ["list", "lines", "request"])
def test_a_plain_list_of_roles_and_contents(home, tmp_path, form):
    listed = json.loads((SAMPLES / "plain.json").read_text())
    records = {"list": [listed], "lines": listed, "request": [{"messages": listed}]}[form]
    (path := tmp_path / "chat").write_text("\n".join(map(json.dumps, records)))
    import_into(home, path)
    listing, messages = branch(home)
    assert outline(messages) == [
        ("user", "Add the café's bills.\n\n[Not imported: image https://luz.example/bill.png]"),
        ("assistant", "Use the tool.", [("add", {"a": 2}, "4")]),
        ("assistant", "Four."),
    ]
    assert (json.loads(listing.options), listing.updated) == ({"system": "Be brief."}, path.stat().st_mtime)


def test_a_plain_list_keeps_ollamas_images_an_older_function_call_and_a_refusal(home, tmp_path):
    listed = [
        {"role": "user", "content": "Where?", "images": [base64.b64encode(PNG).decode()]},
        {"role": "assistant", "content": None, "function_call": {"name": "find", "arguments": '{"a": 1}'}},
        {"role": "function", "name": "find", "content": "Oslo"},
        {"role": "assistant", "content": None, "refusal": "I cannot say."},
    ]
    (path := tmp_path / "chat.json").write_text(json.dumps(listed))
    import_into(home, path)
    _, (prompt, call, refusal) = branch(home)
    assert [(file.media_type, file.size) for file in prompt.attachments] == [("image/png", len(PNG))]
    assert (json.loads(call.calls[0].arguments), call.calls[0].result.content) == ({"a": 1}, "Oslo")
    assert refusal.text == "I cannot say."


def test_a_plain_list_may_hold_items_of_the_responses_api(home, tmp_path):
    listed = [
        {"role": "user", "content": [{"type": "input_text", "text": "Where?"}]},
        {"type": "function_call", "call_id": "c", "name": "find", "arguments": "{}"},
        {"type": "function_call_output", "call_id": "c", "output": "Oslo"},
        {"role": "assistant", "content": [{"type": "output_text", "text": "In Oslo."}]},
    ]
    (path := tmp_path / "chat.json").write_text(json.dumps(listed))
    import_into(home, path)
    _, (prompt, call, reply) = branch(home)
    assert (prompt.text, call.calls[0].result.content, reply.text) == ("Where?", "Oslo", "In Oslo.")


def test_each_line_that_is_a_list_is_a_conversation(home, tmp_path):
    lists = [[{"role": "user", "content": word}, {"role": "assistant", "content": "ok"}] for word in "abc"]
    (path := tmp_path / "chats.jsonl").write_text("\n".join(map(json.dumps, lists)))
    import_into(home, path)
    assert sorted(listing.title for listing in read(home, catalogue.listings)) == ["a", "b", "c"]


def test_a_text_that_starts_with_pk_is_no_broken_archive(home, tmp_path):
    (folder := tmp_path / "mixed").mkdir()
    (folder / "notes.txt").write_text("PKI notes")
    (folder / "chat.json").write_bytes((SAMPLES / "plain.json").read_bytes())
    assert not import_into(home, folder).findings.problems


OLDER_LOGS = """
    PRAGMA journal_mode = WAL;
    CREATE TABLE _llm_migrations (name);
    CREATE TABLE conversations (id, name);
    CREATE TABLE responses (id, conversation_id, model, system, prompt, response, datetime_utc);
    CREATE TABLE tool_calls (response_id, name, arguments, tool_call_id);
    CREATE TABLE tool_results (response_id, name, output, tool_call_id);
    INSERT INTO conversations VALUES ('c', 'The time');
    INSERT INTO responses VALUES
        ('r1', 'c', 'gpt-4o', 'Be brief.', 'What time is it?', '', '2025-01-01T00:00:00'),
        ('r2', 'c', 'gpt-4o', NULL, '', 'Noon.', '2025-01-01T00:00:01');
    INSERT INTO tool_calls VALUES ('r1', 'clock', '{}', 't');
    INSERT INTO tool_results VALUES ('r2', 'clock', '12:00', 't');
"""
NEWER_LOGS = """
    CREATE TABLE threads (id, name, tip_message_hash);
    CREATE TABLE messages (hash, parent_hash, role);
    CREATE TABLE parts (message_hash, position, type, text, payload);
    CREATE TABLE fragments (id, content);
    CREATE TABLE turns (thread_id, parent_message_hash, tip_message_hash, model, datetime_utc);
    INSERT INTO threads VALUES ('c', 'Continued', 'h4');
    INSERT INTO messages VALUES ('h2', NULL, 'assistant'), ('h3', 'h2', 'user'), ('h4', 'h3', 'assistant');
    INSERT INTO fragments VALUES (1, 'A poem.');
    INSERT INTO parts VALUES
        ('h2', 0, 'text', 'Noon.', NULL),
        ('h3', 0, 'text', NULL, '{"text_ref": [{"fragment": 1}, {"literal": " Rate it."}]}'),
        ('h4', 1, 'text', 'Short.', NULL), ('h4', 0, 'reasoning', 'Two words.', NULL);
    INSERT INTO turns VALUES ('c', 'h3', 'h4', 'gpt-5', '2026-01-01T00:00:00+00:00');
"""


def test_llms_log_is_read_in_both_its_forms_and_never_written_to(home, folder):
    for script, added in ((OLDER_LOGS, 3), (NEWER_LOGS, 2)):
        with closing(sqlite3.connect(path := folder / "logs.db")) as db:
            db.executescript(script)
        before = path.read_bytes()
        assert import_into(home, path).messages == added
        assert (list(folder.iterdir()), path.read_bytes()) == ([path], before)
    listing, messages = branch(home)
    assert outline(messages) == [
        ("user", "What time is it?"),
        ("assistant", [("clock", {}, "12:00")]),
        ("assistant", "Noon."),
        ("user", "A poem. Rate it."),
        ("assistant", "Two words.", "Short."),
    ]
    assert (listing.title, listing.created, messages[-1].model) == ("The time", 1735689600, "llm/gpt-5")


@pytest.mark.parametrize("wire", ["openai-chat", "openai-responses", "anthropic", "gemini", "ollama"])
async def test_every_imported_conversation_can_be_continued_on_every_wire(launch, start_chat, server, wire):
    runtime = await launch(wire)
    await import_paths(runtime.database, [SAMPLES], lambda share: None)
    listings = await runtime.database.read(catalogue.listings)
    for listing in listings:
        chat = await start_chat(opening=Open(listing.id), runtime=runtime)
        assert (await chat.ask()).reason == "stop"
        assert server.exchanges[-1].mentions(chat.state.messages[-3].text.partition("\n")[0])
    assert len(server.exchanges) == len(listings) == 8


def test_claude_code_takes_no_title_from_a_summary_without_words(home, tmp_path):
    first, *rest = (SAMPLES / "claude-code.jsonl").read_text().splitlines()
    (path := tmp_path / "session.jsonl").write_text(
        "\n".join([json.dumps(json.loads(first) | {"summary": None}), *rest])
    )
    import_into(home, path)
    assert branch(home)[0].title == "Read the café's files."
