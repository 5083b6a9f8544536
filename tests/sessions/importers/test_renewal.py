import asyncio
import hashlib
import json
from pathlib import Path

import pytest

from tests.support.stored import append, branch, import_into, read, with_database
from tether_tui.core.messages import Usage
from tether_tui.core.protocol import Open
from tether_tui.sessions import log, search
from tether_tui.sessions.entries import AssistantChunk, AssistantMessage, UserMessage
from tether_tui.sessions.importers import storing

CHART = f"file_{'1' * 24}"
PICTURE = {"content_type": "image_asset_pointer", "asset_pointer": f"sediment://{CHART}"}
# Each is a node's id, role, recipient and content.
NODES = [
    ("ask", "user", "all", "Add them."),
    ("lead", "assistant", "all", "Let me see."),
    ("code", "assistant", "python", "2 + 2"),
    ("output", "tool", "all", "4"),
    ("answer", "assistant", "all", "It is four.【1†source】"),
    ("draw", "user", "all", "Draw it."),
    ("picture", "tool", "all", PICTURE),
]


def short(name):
    return hashlib.sha256(name.encode()).hexdigest()[:12]


@pytest.fixture
def export(tmp_path) -> Path:
    mapping, parent = {}, None
    for name, role, recipient, part in NODES:
        message = {"author": {"role": role}, "recipient": recipient, "content": {"parts": [part]}}
        mapping[name], parent = {"parent": parent, "message": message}, name
    (folder := tmp_path / "export").mkdir()
    (folder / "conversations.json").write_text(
        json.dumps([{"id": "c", "update_time": 9, "mapping": mapping}])
    )
    (folder / f"{CHART}-chart.png").write_bytes(b"\x89PNG")
    return folder


@pytest.fixture
def text_only(home, tmp_path) -> Path:
    """Stores the conversation as earlier versions did, and gives a backup of that."""
    events, parent = [], None
    for name, role, _, text in NODES:
        if role != "tool":
            data = {"id": short(name), "role": role, "text": text, "parent": parent}
            if role == "assistant":
                data |= {"model": "chatgpt/unknown", "finish": "stop", "source_event_seqs": []}
            events.append({"seq": len(events) + 1, "type": f"{role}/message", "data": data})
            parent = short(name)
    record = {"id": short("c"), "title": "Sums", "created": 1, "updated": 9, "head": parent, "events": events}
    (path := tmp_path / "backup.json").write_text(json.dumps([record]))
    import_into(home, path)
    return path


@pytest.mark.parametrize("weight", [10**6, 1], ids=["whole", "in parts"])
def test_a_text_only_import_becomes_what_a_first_import_gives(
    home, tmp_path, text_only, export, monkeypatch, weight
):
    import_into(tmp_path / "fresh", export)
    monkeypatch.setattr(storing, "_BATCH_WEIGHT", weight)
    assert import_into(home, export).messages
    assert branch(home)[1] == branch(tmp_path / "fresh")[1]
    assert [hit.excerpt for hit in read(home, search.search, "four", 9)] == ["It is four."]
    assert not import_into(home, export).messages


@pytest.mark.parametrize(("parent", "now"), [("answer", "answer"), ("lead", "code")])
def test_what_the_user_added_stays_on_show(home, text_only, export, parent, now):
    reply = AssistantMessage("a", "assistant", "Eight.", "u", usage=Usage(1, 1, cost=2), source_event_seqs=())
    append(
        home,
        short("c"),
        UserMessage("u", "user", "Twice?", short(parent)),
        AssistantChunk("a", "text", "Eight."),
        reply,
    )
    import_into(home, export)
    listing, messages = branch(home)
    assert [one.id for one in messages[-3:]] == [short(now), "u", "a"]
    assert (messages[1].calls[0].result.content, listing.cost) == ("4", 2)
    assert len(read(home, log.chunks_of, listing.id, "a")) == len(read(home, search.search, "eight", 9)) == 1


def test_a_poorer_source_takes_nothing_away(home, text_only, export):
    import_into(home, export)
    before = branch(home)[1]
    import_into(home, export / "conversations.json")
    assert branch(home)[1] == before and before[-1].attachments


def test_a_conversation_with_a_damaged_event_is_not_written_again(home, text_only, export):
    def damage(db):
        db.execute("INSERT INTO events VALUES (?, 99, 0, 'turn/end', NULL, '{cut')", (short("c"),))

    with_database(home, lambda database: database.write(damage))
    import_into(home, export)
    assert read(home, lambda db: db.execute("SELECT data FROM events WHERE seq = 99").fetchall()) == [
        ("{cut",)
    ]


def exported(path, nodes, updated):
    """Each node is its id, its parent, its role, its recipient and its text. The last is on show."""
    mapping = {
        name: {
            "parent": parent,
            "message": {
                "author": {"role": role},
                "create_time": at,
                "recipient": to,
                "content": {"parts": [text]},
            },
        }
        for at, (name, parent, role, to, text) in enumerate(nodes, 1)
    }
    path.write_text(json.dumps([{"id": "c", "update_time": updated, "mapping": mapping}]))
    return path


def in_a_line(nodes):
    return [
        (name, before and before[0], *rest)
        for before, (name, *rest) in zip([None, *nodes], nodes, strict=False)
    ]


def test_an_older_export_never_shortens_a_reply(home, tmp_path):
    for updated, text in ((200, "Once upon a time."), (100, "Once upon")):
        nodes = in_a_line([NODES[0], ("story", "assistant", "all", text)])
        import_into(home, exported(tmp_path / "export.json", nodes, updated))
    assert branch(home)[1][-1].text == "Once upon a time."


@pytest.mark.parametrize("weight", [350, 700, 1000, 1300])
def test_wherever_it_is_cut_into_parts_it_ends_on_the_exports_branch(
    home, tmp_path, text_only, monkeypatch, weight
):
    nodes = in_a_line([*NODES[:6], ("last", "assistant", "all", "The newest.")])
    nodes.insert(4, ("side", "output", "assistant", "all", "An abandoned answer."))
    monkeypatch.setattr(storing, "_BATCH_WEIGHT", weight)
    import_into(home, exported(tmp_path / "export.json", nodes, 100))
    assert branch(home)[1][-1].text == "The newest."


async def test_a_window_whose_last_message_was_joined_to_a_call_can_still_send(home, tmp_path, start_chat):
    nodes = in_a_line(NODES[:5])
    await asyncio.to_thread(import_into, home, exported(tmp_path / "old.json", nodes[:2], 10))
    chat = await start_chat(opening=Open(short("c")))
    await asyncio.to_thread(import_into, home, exported(tmp_path / "new.json", nodes, 100))
    await chat.ask("Twice?")
    assert [one.text for one in chat.state.messages[-3:]] == ["It is four.", "Twice?", "ok"]


def test_the_files_of_an_export_replace_their_placeholders(home, export):
    import_into(home, export / "conversations.json")
    assert import_into(home, export).messages == 1
    last = branch(home)[1][-1]
    assert (last.text, [file.data for file in last.attachments]) == ("", [b"\x89PNG"])


def import_reply(home, **reply):
    """Imports an Open WebUI chat of one exchange, whose ids are the same each time."""
    messages = {"u": {"role": "user", "content": "Go."}, "a": {"parentId": "u", **reply}}
    chat = {"id": "c", "chat": {"history": {"messages": messages, "currentId": "a"}}}
    (path := home.parent / "chat.json").write_text(json.dumps(chat))
    return import_into(home, path)


def test_a_reply_with_sources_is_replaced_when_it_has_been_continued(home):
    sources = [{"source": {"name": "tides.pdf"}}]
    import_reply(home, content="At noon", sources=sources)
    assert import_reply(home, content="At noon and midnight.", sources=sources).messages == 1
    assert [one.text for one in branch(home)[1]] == ["Go.", "At noon and midnight."]


def test_a_source_gains_its_address(home):
    for url in (None, "https://sea.example/"):
        import_reply(home, content="Noon.", sources=[{"source": {"name": "Sea", "url": url}}])
    assert branch(home)[1][-1].citations[0].url == url


def test_a_canvas_that_was_stored_as_an_edit_becomes_a_rewrite(home, tmp_path):
    request = json.dumps({"updates": [{"pattern": ".*", "replacement": "Six."}]})
    for recipient, text in (("all", "**Canvas, edited**\n\nSix."), ("canmore.update_textdoc", request)):
        nodes = in_a_line([NODES[0], ("change", "assistant", recipient, text)])
        import_into(home, exported(tmp_path / "export.json", nodes, 10))
    assert branch(home)[1][-1].text.startswith("**Canvas, rewritten**")


def test_a_reply_that_was_edited_since_comes_in_with_its_first_form_beside_it(home):
    import_reply(home, content="At noon.")
    import_reply(home, content="At six.", originalContent="At noon.")
    assert branch(home)[1][-1].text == "At six."
    assert len(read(home, search.search, "noon", 9)) == 1


def thinking(text):
    return {"output": [{"type": "reasoning", "content": [{"type": "output_text", "text": text}]}]}


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"content": "At noon."}, {"content": "At six."}),
        ({"content": '{"at": "noon"}'}, {"content": '{"at":'}),
        ({"content": "Noon.", "sources": [{"source": {"name": "tides.pdf"}}]}, {"content": "Noon."}),
        ({"content": "Noon.", "files": [{"name": "a", "content": "b"}]}, {"content": "Noon."}),
        ({"content": "Noon.", "code_executions": [{"code": "1"}]}, {"content": "Noon."}),
        (thinking("Add them up."), thinking("Add")),
    ],
    ids=["words", "JSON", "source", "file", "call", "thinking"],
)
def test_a_change_that_would_lose_something_is_not_made_and_is_reported(home, first, second):
    import_reply(home, **first)
    before = branch(home)[1]
    assert list(import_reply(home, **second).lines()) == [
        "Nothing was new in 1 conversation.",
        "Kept the earlier import of 1 message that the source has changed.",
    ]
    assert branch(home)[1] == before
