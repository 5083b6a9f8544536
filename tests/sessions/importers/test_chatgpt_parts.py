import json

import pytest

from tests.support.stored import branch, import_into
from tether_tui.core.messages import Citation

UPLOAD = f"file_{'1' * 24}"


def message(role, content, name=None, recipient="all", **metadata):
    body = {"content_type": "text", "parts": [content]} if isinstance(content, str) else content
    return {
        "author": {"role": role, "name": name},
        "content": body,
        "recipient": recipient,
        "metadata": metadata,
    }


@pytest.fixture
def imported(home, tmp_path):
    """Imports a line of messages, with files beside it. Gives the messages, and what was left out."""

    def run(*messages, files=None):
        mapping = {str(at): {"parent": str(at - 1), "message": one} for at, one in enumerate(messages)}
        (folder := tmp_path / "export").mkdir()
        (folder / "conversations.json").write_text(json.dumps([{"id": "c", "mapping": mapping}]))
        for name, data in (files or {}).items():
            (folder / name).write_bytes(data)
        left_out = import_into(home, folder).left_out
        return branch(home)[1], left_out

    return run


def test_a_browsed_page_keeps_the_words_of_its_links(imported):
    page = "# 【0†Tides†sea.example】\nBest in 【12†May】 and 【13†late\nJune】."
    (reply,), _ = imported(
        message("assistant", "open(0)", recipient="browser"), message("tool", page, "browser")
    )
    assert reply.calls[0].result.content == "# Tides (sea.example)\nBest in May and late\nJune."


def test_a_search_keeps_the_addresses_of_its_results_and_a_link_that_was_cut_off(imported):
    pages = {"metadata_list": [{"title": "Tides", "url": "https://sea.example/"}]}
    (reply,), _ = imported(message("tool", "See 【3†the tab", "browser", _cite_metadata=pages))
    assert reply.calls[0].result.content == "See the tab\nTides https://sea.example/"


def test_thinking_that_is_stored_as_a_tools_output_is_thinking(imported):
    (reply,), _ = imported(message("tool", "Add them.", "a8km123"), message("assistant", "Four."))
    assert (reply.thinking, reply.text, reply.calls) == ("Add them.", "Four.", ())


def test_a_thought_keeps_its_heading(imported):
    thoughts = {"content_type": "thoughts", "thoughts": [{"summary": "Counting", "content": "Two and two."}]}
    (reply,), _ = imported(message("assistant", thoughts), message("assistant", "Four."))
    assert reply.thinking == "**Counting**\n\nTwo and two."


def test_a_chart_that_code_drew_is_part_of_the_reply(imported):
    drawn = {"messages": [{"message_type": "image", "image_url": f"file-service://{UPLOAD}"}]}
    messages, _ = imported(
        message("assistant", "plot()", recipient="python"),
        message("tool", "<<ImageDisplayed>>", "python", aggregate_result=drawn),
        files={f"{UPLOAD}-chart.png": b"\x89PNG"},
    )
    assert [file.data for file in messages[-1].attachments] == [b"\x89PNG"]


def test_the_placeholder_of_an_uploaded_picture_has_its_name(imported):
    picture = {"parts": [{"content_type": "image_asset_pointer", "asset_pointer": f"sediment://{UPLOAD}"}]}
    (prompt,), _ = imported(message("user", picture, attachments=[{"id": UPLOAD, "name": "pier.jpg"}]))
    assert prompt.text == "[Not imported: image pier.jpg]"


@pytest.mark.parametrize(
    ("data", "is_kept"),
    [("café,3".encode(), True), (b"a" * 200_001, False), (b"\xff\xfe", False), (b"a\0b", False)],
    ids=["text", "long", "not UTF-8", "binary"],
)
def test_an_uploaded_text_is_attached(imported, data, is_kept):
    upload = message("user", "", attachments=[{"id": UPLOAD, "name": "prices.csv"}])
    (prompt,), left_out = imported(upload, files={f"{UPLOAD}-prices.csv": data})
    assert ([file.data for file in prompt.attachments], left_out["file"]) == (
        ([data], 0) if is_kept else ([], 1)
    )


def test_a_found_picture_cites_its_page_and_uncited_results_are_counted(imported):
    references = [{"images": [{"url": "https://sea.example/", "title": "Sea"}]}]
    found = [{"entries": [{"url": "https://other.example/"}]}]
    (reply,), left_out = imported(
        message("assistant", "Here.", content_references=references, search_result_groups=found)
    )
    assert (reply.citations, left_out["hidden note"]) == ((Citation("https://sea.example/", "Sea"),), 1)


CITE = "\ue200cite\ue202turn0search1\ue201"
PAGE = {"type": "webpage_extended", "url": "https://sea.example/", "title": "Sea"}


def research(state):
    app = {
        "html_asset_pointer": "internal://deep-research",
        "resource_name": "Research",
        "widget_state": state,
    }
    return (
        message("assistant", '{"path": "/start"}', recipient="api_tool.call_tool"),
        message("tool", '{"session_id": "s"}', "api_tool.call_tool", chatgpt_sdk=app),
    )


@pytest.mark.parametrize("encode", [json.dumps, dict])
def test_the_report_of_deep_research_is_the_reply(imported, encode):
    report = message("assistant", "# Tides\n\nTwice a day【3†L1-L4】.", content_references=[PAGE])
    (asking, reply), left_out = imported(*research(encode({"status": "completed", "report_message": report})))
    assert (asking.calls[0].result.content, left_out) == ('{"session_id": "s"}', {})
    assert (reply.text, reply.citations) == ("# Tides\n\nTwice a day.", (Citation(PAGE["url"], "Sea"),))


@pytest.mark.parametrize("state", [None, "{cut", "[]", '{"report_message": null}'])
def test_an_app_without_a_report_leaves_a_placeholder(imported, state):
    (_, reply), left_out = imported(*research(state))
    assert (reply.text, left_out) == ("[Not imported: widget Research]", {"widget": 1})


def test_a_canvas_that_the_user_wrote_is_part_of_the_prompt(imported):
    documents = [{"type": "code/python", "title": "Sums", "content": "print(2 +)"}]
    (prompt,), _ = imported(message("user", "Mend it.", canvas={"user_created_textdocs": documents}))
    assert prompt.text == "Mend it.\n\n**Canvas: Sums**\n\n```python\nprint(2 +)\n```"


def test_a_canvas_loses_its_markers_and_keeps_its_sources(imported):
    request = json.dumps({"name": "Tides", "type": "document", "content": f"At noon.{CITE}"})
    (reply,), _ = imported(
        message("assistant", request, recipient="canmore.create_textdoc", content_references=[PAGE])
    )
    assert (reply.text, len(reply.citations)) == ("**Canvas: Tides**\n\nAt noon.", 1)


@pytest.mark.parametrize("pattern", [".*", r"[\s\S]*", r"^[\s\S]*$"])
def test_a_change_that_matches_the_whole_canvas_is_a_rewrite(imported, pattern):
    request = json.dumps({"updates": [{"pattern": pattern, "multiple": False, "replacement": "At six."}]})
    (reply,), _ = imported(message("assistant", request, recipient="canmore.update_textdoc"))
    assert reply.text == "**Canvas, rewritten**\n\n```\nAt six.\n```"


def test_thinking_loses_its_markers(imported):
    thoughts = {"content_type": "thoughts", "thoughts": [{"content": f"Noon.{CITE}"}]}
    (reply,), _ = imported(message("assistant", thoughts), message("tool", f"Six.{CITE}", "a8km123"))
    assert reply.thinking == "Noon.\n\nSix."


def test_the_words_that_a_prompt_asks_about_are_quoted(imported):
    (prompt,), _ = imported(message("user", "Why?", targeted_reply="At noon\nor six"))
    assert prompt.text == "> At noon\n> or six\n\nWhy?"


def test_a_table_that_code_showed_is_attached_or_counted(imported):
    shown = [
        {"type": "table", "file_id": UPLOAD, "title": "Heights"},
        {"type": "table", "file_id": "file-gone", "title": "Times"},
    ]
    (_, reply), left_out = imported(
        message("assistant", "show()", recipient="python"),
        message("tool", "", "python", ada_visualizations=shown),
        files={f"{UPLOAD}-heights.csv": b"noon,3"},
    )
    assert (reply.attachments[0].data, reply.text) == (b"noon,3", "[Not imported: file Times]")
    assert left_out == {"file": 1}


def test_a_file_that_a_reply_offers_for_download_is_counted_once(imported):
    link = "[Get it](sandbox:/mnt/data/tide%20table(2).xlsx)"
    (reply,), left_out = imported(message("assistant", f"{link} or {link}"))
    assert (reply.text.endswith("\n\n[Not imported: file tide table(2).xlsx]"), left_out) == (
        True,
        {"file": 1},
    )
