import json

import pytest

from tether_tui.config.templates import describe_templates, find_template
from tether_tui.core.errors import UsageError
from tether_tui.core.request import Options

REVIEW = """\
---
description: Review a change
model: other
system: |
  Be strict.
effort: low
---
Review $ARGUMENTS, and say why.
"""


@pytest.fixture
def prompts(home):
    (folder := home / "prompts").mkdir(parents=True)
    return folder


@pytest.mark.parametrize(
    "saved",
    [
        REVIEW.encode(),
        REVIEW.replace("\n", "\r\n").encode("utf-8-sig"),
        ("\n" + REVIEW.replace("---\n", "---  \n").replace("effort: low", "Effort: LOW").rstrip()).encode(),
        REVIEW.replace("model:", "argument-hint: [file] [why]\nallowed-tools: Bash(git:*)\nmodel:").encode(),
    ],
)
def test_front_matter_gives_options_however_the_file_was_saved(prompts, saved):
    (prompts / "Code Review.MD").write_bytes(saved)
    template = find_template(prompts, "code-review")
    assert template.options == Options("other", "Be strict.\n", effort="low")
    assert (template.description, template.filled("a.py")) == ("Review a change", "Review a.py, and say why.")


def test_arguments_are_put_in_as_they_are_or_else_follow_the_body(prompts):
    (prompts / "twice.md").write_text("$ARGUMENTS / $ARGUMENTS / $ARGUMENTSX $1")
    (prompts / "none.md").write_text("Be brief.\n\n---\nA rule: not front matter\n---\n")
    assert (
        find_template(prompts, "twice").filled(r"\1 $ARGUMENTS")
        == r"\1 $ARGUMENTS / \1 $ARGUMENTS / $ARGUMENTSX $1"
    )
    assert find_template(prompts, "none").filled("why?").endswith("front matter\n---\n\nwhy?")


@pytest.mark.parametrize("written", ["s.json", "{type: object, required: [a]}"])
def test_a_schema_is_a_file_beside_it_or_is_written_in_place(prompts, written):
    (prompts / "s.json").write_text('{"type": "object", "required": ["a"]}')
    (prompts / "t.md").write_text(f"---\nschema: {written}\n---\n")
    assert json.loads(find_template(prompts, "t").options.schema) == {"type": "object", "required": ["a"]}


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("---\nmodle: x\n---\n", "Did you mean model"),
        ("---\neffort: huge\n---\n", "effort"),
        ("---\nmodel: x\ndescription: Review: strictly\n---\n", "line 3"),
        ("---\nmodel: x\nThe body", "never ends"),
        ("---\n- a list\n---\n", "model: NAME"),
        ("---\nschema: absent.json\n---\n", "absent.json"),
        ("---\nschema: {type: 7}\n---\n", "not a valid JSON Schema"),
        ("---\nsystem: !!python/object/apply:os.getcwd []\n---\n", "not YAML"),
    ],
)
def test_a_fault_is_named_and_hides_no_other_template(prompts, text, complaint):
    (prompts / "bad.md").write_text(text)
    (prompts / "good.md").write_text("Say hello\nand more")
    with pytest.raises(UsageError, match=complaint):
        find_template(prompts, "bad")
    assert describe_templates(prompts)["good"] == "Say hello"


def test_a_name_reaches_only_the_folder_of_templates(prompts):
    (prompts.parent / "outside.md").write_text("x")
    with pytest.raises(UsageError, match="no template"):
        find_template(prompts, "../outside")


def test_the_flag_fills_it_with_the_words_and_the_pipe_and_other_flags_beat_it(prompts, tether, server):
    (prompts / "review.md").write_text(REVIEW)
    tether("--base-url", server.url(), "-t", "review", "this", stdin="piped")
    tether("--base-url", server.url(), "-t", "review", "-q", "-m", "m", stdin="piped")
    seen = [(one.body["model"], one.body["messages"][-1]["content"]) for one in server.exchanges]
    assert seen == [("other", "Review this\n\npiped, and say why."), ("m", "Review piped, and say why.")]
    assert all(one.mentions("Be strict.") for one in server.exchanges)


def test_as_a_command_its_options_hold_for_that_message_only(prompts, tether, flags, server):
    (prompts / "review.md").write_text(REVIEW)
    tether(*flags, "--plain", stdin="/review a.py\nthanks\n")
    assert [(one.body["model"], one.mentions("Be strict.")) for one in server.exchanges] == [
        ("other", True),
        ("m", False),
    ]
    assert server.exchanges[0].mentions("Review a.py, and say why.")
