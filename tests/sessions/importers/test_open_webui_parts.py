import html
import json

import pytest

from tests.support.stored import branch, import_into, read
from tether_tui.core.messages import Citation
from tether_tui.sessions import tree

PICTURE = "data:image/png;base64,iVBORw=="
OUTPUT = {"stdout": "2 < 3", "stderr": "careful", "result": None}


def attribute(value):
    return html.escape(json.dumps(value))


@pytest.fixture
def imported(home, tmp_path):
    """Imports a prompt and a reply with these fields. Gives the reply's messages, and what was left out."""

    def run(**reply):
        messages = {
            "u": {"role": "user", "content": "Go."},
            "a": {"role": "assistant", "parentId": "u", **reply},
        }
        (path := tmp_path / "chats.json").write_text(
            json.dumps([{"chat": {"history": {"messages": messages}}}])
        )
        left_out = import_into(home, path).left_out
        return branch(home)[1][1:], left_out

    return run


def test_a_call_in_html_is_decoded_and_keeps_its_files(imported):
    arguments, result = attribute('{"city": "Évora"}'), attribute('rain\n"heavy"')
    (asking, showing), left_out = imported(
        content=f'<details type="tool_calls" name="weather" arguments="{arguments}" result="{result}" '
        f'files="{attribute([PICTURE])}" embeds="{attribute(["<p>"])}">\n<summary>Done</summary>\n</details>'
    )
    (call,) = asking.calls
    assert (json.loads(call.arguments), call.result.content) == ({"city": "Évora"}, 'rain\n"heavy"')
    assert (showing.attachments[0].data, left_out["widget"]) == (b"\x89PNG", 1)


@pytest.mark.parametrize(
    "reply",
    [
        {
            "content": f'<details type="code_interpreter" done="true" output="{attribute(OUTPUT)}">\n'
            "<summary>Analyzed</summary>\n```python\nprint('&lt;')\n```\n</details>"
        },
        {"output": [{"type": "open_webui:code_interpreter", "code": "print('&lt;')", "output": OUTPUT}]},
        {"code_executions": [{"code": "print('&lt;')", "result": {"output": "2 < 3", "error": "careful"}}]},
    ],
)
def test_code_that_ran_is_a_call_with_its_output(imported, reply):
    (message,), _ = imported(**reply)
    (call,) = message.calls
    assert (json.loads(call.arguments), call.result.content) == ({"code": "print('&lt;')"}, "2 < 3\ncareful")


def test_a_failed_call_stays_failed_and_keeps_its_files(imported):
    files = [{"type": "image", "url": PICTURE}]
    (asking, showing), left_out = imported(
        output=[
            {"type": "function_call", "call_id": "c", "name": "draw", "arguments": "{}"},
            {
                "type": "function_call_output",
                "call_id": "c",
                "output": "No.",
                "status": "failed",
                "files": files,
            },
            {"type": "open_webui:context_compaction", "summary": "So far."},
        ]
    )
    assert (asking.calls[0].result.outcome, len(showing.attachments)) == ("error", 1)
    assert left_out == {"hidden note": 1}


def test_an_error_and_a_merged_answer_keep_their_words(imported):
    (reply,), _ = imported(content="Half", merged={"content": "Both agree."}, error={"content": "No credit."})
    assert (
        reply.text
        == "Half\n\n**Merged from the answers of all models**\n\nBoth agree.\n\n**Error:** No credit."
    )


def test_an_edited_reply_has_its_first_form_beside_it(imported, home):
    (reply,), _ = imported(content="Mine.", originalContent="The model's.")
    conversation = branch(home)[0].id
    siblings = read(home, tree.children, conversation, reply.parent)
    assert [read(home, tree.get, conversation, one).text for one in siblings] == ["The model's.", "Mine."]
    assert reply.text == "Mine."


@pytest.mark.parametrize("field", ["sources", "citations"])
def test_sources_are_cited_and_their_passages_counted(imported, field):
    sources = [
        {"source": {"name": "search"}, "metadata": [{"source": "https://sea.example/", "title": "Sea"}]},
        {"source": {"name": "tides.pdf"}, "document": ["High at noon."]},
    ]
    (reply,), left_out = imported(content="Noon.", **{field: sources})
    assert reply.citations == (Citation("https://sea.example/", "Sea"), Citation(None, "tides.pdf"))
    assert left_out == {"hidden note": 1}


def test_a_file_that_holds_its_own_text_is_attached(imported):
    (reply,), _ = imported(content="See.", files=[{"type": "text", "name": "note", "content": "Low at six."}])
    assert [(file.name, file.data) for file in reply.attachments] == [("note", b"Low at six.")]


def test_a_chat_with_no_record_around_it_keeps_its_branches(home, tmp_path):
    prompt, answer = {"role": "user", "content": "Go."}, {"role": "assistant", "parentId": "u"}
    messages = {"u": prompt, "a": answer | {"content": "One."}, "b": answer | {"content": "Two."}}
    chat = {"title": "Bare", "history": {"messages": messages, "currentId": "a"}, "messages": [prompt]}
    (path := tmp_path / "chat.json").write_text(json.dumps(chat))
    assert import_into(home, path).messages == 3
    listing, shown = branch(home)
    assert (listing.title, shown[-1].text) == ("Bare", "One.")


def test_an_attached_note_keeps_its_text(imported):
    note = {"type": "note", "name": "Harbour", "data": {"content": {"md": "Low at six."}}}
    (reply,), left_out = imported(content="See.", files=[note])
    assert ([(file.name, file.data) for file in reply.attachments], left_out) == (
        [("Harbour", b"Low at six.")],
        {},
    )


def test_a_tools_source_keeps_the_address_that_its_passages_lack(imported):
    source = {"source": {"name": "Sea", "url": "https://sea.example/"}, "metadata": [{"source": "Sea"}]}
    (reply,), _ = imported(content="Noon.", sources=[source])
    assert reply.citations == (Citation("https://sea.example/", "Sea"),)


SUMMARY = {"summary_title": {"content": ["Tides"]}, "summary_thought": {"content": ["Look it up."]}}


@pytest.mark.parametrize(
    ("field", "key", "thinking", "answer"),
    [
        ("content_list", "phase", {"phase": "thinking_summary", "content": "", "extra": SUMMARY}, "answer"),
        ("content_blocks", "type", {"type": "reasoning", "content": "**Tides**\n\nLook it up."}, "text"),
    ],
    ids=["Qwen Chat", "Z.ai"],
)
def test_a_reply_that_is_a_list_of_blocks_is_not_lost(imported, field, key, thinking, answer):
    blocks = [thinking, {key: answer, "content": "Noon."}, {key: "slides", "content": ""}]
    (reply,), _ = imported(content="", **{field: blocks})
    assert reply.thinking == "**Tides**\n\nLook it up."
    assert reply.text == "Noon.\n\n[Not imported: unknown part slides]"


def test_an_error_of_any_shape_keeps_its_words(imported):
    (reply,), _ = imported(content="", error={"code": "Busy"})
    assert reply.text == '**Error:** {"code":"Busy"}'


def test_an_arenas_reply_names_the_model_that_wrote_it(imported):
    (reply,), _ = imported(content="Noon.", model="arena-model", selectedModelId="small")
    assert reply.model == "open-webui/small"


def test_a_summary_for_the_model_is_counted(imported):
    assert imported(content="Noon.", contextSummary="So far.")[1] == {"hidden note": 1}


def test_a_search_of_files_keeps_its_queries(imported):
    (reply,), _ = imported(output=[{"type": "file_search_call", "queries": ["neap"]}])
    assert "neap" in reply.calls[0].arguments


def test_a_file_of_the_whole_chat_goes_with_the_first_prompt(home, tmp_path):
    sent, loose = ({"type": "file", "id": name, "name": name} for name in ("a.pdf", "b.pdf"))
    messages = {"u": {"role": "user", "content": "Go.", "files": [sent]}}
    chat = {"history": {"messages": messages}, "files": [sent | {"status": "uploaded"}, loose]}
    (path := tmp_path / "chat.json").write_text(json.dumps(chat))
    assert import_into(home, path).left_out == {"file": 2}
    assert branch(home)[1][0].text.endswith("[Not imported: file b.pdf]")
