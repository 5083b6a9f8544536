import pytest

from tests.support.drawing import drawn, rows, screen, viewing, with_role


@pytest.mark.parametrize(
    "text",
    [
        "2*3*4", "a*b + c*d", "x**2 + y**2", "(a+b)*(c+d)*e", "edit __init__.py", "use __name__ and __FILE__",
        "sin(2π*i/N) + cos(2π*i/N)", r"Open C:\app\.config\_old", r"see \\host\share\#1", r"match \d+\.\d+\*",
        "Match *.py or *.md", "COUNT(*) and SUM(*)", 'Use "*" or "*"', "Call handlers[name](event)",
        "a <xsl:if> tag", "Date: ____/____/____", "f(*args, **kwargs) and g(**kwargs)", "求 d* 与 d*，",
        "Then:\n    one\n      two", "3. three\n7. seven", "1) one\n2) two", "x = 1\n+ 2", "Run make \\\n  all",
        "f(**options) and 2**10", r"Open .\_build", "see _a_.py",
        r"¯\_(ツ)_/¯", "Prices: $$ (moderate) or $$$", "It is $$-$$$", "$$ is the pid, so kill $$",
        "Open C:\\\nthen", "Open app\\bin\\\nthen", ">90% of them", ">= 3 are needed",
    ],
)  # fmt: skip
def test_marks_that_belong_to_the_text_are_kept(text):
    text += " end"
    assert drawn(text).replace("\n\n", "\n") == drawn(text, is_finished=False).replace("\n\n", "\n") == text


def test_true_markup_is_still_markup():
    assert drawn(r"a \*b\* snake\_case *c* _d_ **e**") == "a *b* snake_case c d e"
    assert with_role("emphasis", "(*one*) and _two_, “*three*”") == "onetwothree"
    assert drawn("1. a\n1. b\n1. c") == "1. a\n2. b\n3. c"


def test_a_backslash_that_breaks_a_line_of_prose_is_not_shown():
    assert (
        drawn("Roses are red\\\nFlat 12\\\nDear all,\\\nhello") == "Roses are red\nFlat 12\nDear all,\nhello"
    )


def test_a_dunder_does_not_close_the_underscore_of_a_private_name():
    assert drawn("_private and __init__ and obj.__dict__") == "_private and __init__ and obj.__dict__"


def test_a_comparison_in_an_item_is_no_quote():
    assert drawn("- >90% pass\n\n>1. quoted") == "• >90% pass\n\n┃ 1. quoted"


@pytest.mark.parametrize("code", [">>> x = 1\n>>> x", ">>> 2 + 2", "* * * * * /bin/job", "* 9-17 * * 1 run"])
def test_a_python_prompt_is_no_quote_and_a_crontab_is_no_list(code):
    assert "".join(row.text + row.end for row in rows(f"Try:\n\n{code}") if row.fill) == f"{code}\n"


@pytest.mark.parametrize("row", ["| || | kept |", "| | one | kept |"])
def test_a_row_that_starts_with_an_empty_cell_keeps_its_excess_cells(row):
    assert "kept" in drawn(f"| a | b |\n|---|---|\n{row}")


PYTHON = """# tool.py

import os

# Walk the tree
def walk(*args):
    '''
    - not a list
    '''

    return a *b* c

if __name__ == "__main__":
    walk()"""
C = '/* one\n * two\n */\n#include <stdio.h>\nint main(void) {\n\tchar *a, **b;\n\n  puts("\\"");\n}'


@pytest.mark.parametrize("code", [PYTHON, C])
@pytest.mark.parametrize("rule", ["", "-" * 40, "─" * 90])
def test_code_with_no_fence_is_a_block_with_every_character_and_indent(code, rule):
    text = f"Here it is:\n{rule}\n{code}\n{rule}\nThis **works**."
    assert "".join(row.text + row.end for row in rows(text) if row.fill) == f"{code}\n"
    assert with_role("strong", text) == "works"
    assert with_role("heading", text) == ""


def test_a_heading_over_prose_is_still_a_heading():
    assert with_role("heading", "# One\nSome words.\n\nTwo\n---\n\nMore.") == "OneTwo"


@pytest.mark.parametrize(
    "inner", ["```python\nx = 1\n```", "Run:\n\n```\nmake\n```", "1. Do\n   ```\n   a\n   ```"]
)
@pytest.mark.parametrize("repeats", [1, 60])
def test_a_markdown_fence_holds_the_fences_inside_it(inner, repeats):
    body = "\n\n".join(["# Title", *[inner] * repeats, "The end."])
    viewport = viewing(f"```markdown\n{body}\n```\n\nAfter **it**.")
    assert screen(viewport).endswith("\nAfter it.")
    assert viewport.code_at(0, 0) == body
