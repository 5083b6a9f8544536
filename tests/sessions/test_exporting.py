import json
import random
import re
from collections import Counter
from html.parser import HTMLParser
from string import ascii_lowercase

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.dialects import Say
from tests.support.drawing import drawn
from tests.support.stored import append, exchange, read
from tether_tui.core.messages import Attachment, Citation, ToolCall, ToolResult
from tether_tui.core.protocol import Compare, Export, Keep, Regenerate, Rename
from tether_tui.sessions import conversations, exporting
from tether_tui.sessions.entries import AssistantMessage, UserMessage
from tether_tui.sessions.exporting.markup import from_markdown
from tether_tui.sessions.exporting.mathml import mathml

MARKUP = '</title></style></pre><marquee onstart="x">"\'&amp;'


class Page(HTMLParser):
    """Fails on a tag that is not closed in order."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text, self.open, self.depth = set(), [], "", [], 0
        self.feed(html)
        assert self.open == []

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes
        if tag not in ("meta", "br", "hr", "img"):
            self.open.append(tag)
            self.depth = max(self.depth, len(self.open))

    def handle_endtag(self, tag):
        assert self.open.pop() == tag

    def handle_data(self, data):
        self.text += data

    def assert_is_inert(self):
        assert not self.tags & {"marquee", "script", "link", "iframe"}
        for name, value in self.attributes:
            assert not name.startswith("on")
            assert name != "href" or re.match("https?://|mailto:|#", value, re.I)
            assert name != "src" or value.startswith("data:image/")


def test_outside_text_stays_text_wherever_it_is_on_the_page(home):
    files = (
        Attachment(MARKUP, "text/plain", 1, b"x"),
        Attachment(MARKUP, "image/png", 1, b"x"),
        Attachment("a", 'image/svg+xml"', 1, b"x"),
    )
    call = ToolCall("1", MARKUP, json.dumps({MARKUP: MARKUP}), result=ToolResult(MARKUP, "error"))
    text = f"{MARKUP}\n\n```{MARKUP}\n{MARKUP}\n```\n\n$\\text{{{MARKUP}}}$ `{MARKUP}` [a](ftp://x) ![b](https://x/b.png)"
    fields = {
        "thinking": MARKUP,
        "model": MARKUP,
        "calls": (call,),
        "citations": (Citation("javascript:x", MARKUP),),
    }
    replies = (
        AssistantMessage(name, "assistant", text, "u", source_event_seqs=(), **fields)
        for name in (MARKUP, "b")
    )
    append(home, "c", UserMessage("u", "user", MARKUP, attachments=files), *replies)
    html = read(
        home, lambda db: conversations.rename(db, "c", MARKUP) or exporting.document(db, ["c", "c"], "html")
    )
    page = Page(html)
    page.assert_is_inert()
    assert page.text.count(MARKUP) > 20 and "default-src 'none'" in html


PIECES = ["<marquee>", "<script>", "[a](javascript:x)", "<details>", "</details>", "<summary>s</summary>", "<sub>", "</sub>", "$", "$$", "\\[", "\\]", "`", "```", "*", "**", "~~", "\n", "\n\n", "> ", "- ", "1. ", "# ", "|a|\n|-|\n", "[", "](", ")", '"', "https://x/", "![", "x "]  # fmt: skip


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=14))
def test_any_markdown_gives_inert_html_whose_tags_all_close(pieces):
    Page(from_markdown("".join(pieces))).assert_is_inert()


def test_code_is_highlighted_and_prices_are_not_maths():
    html = from_markdown("From $5 to $10, or $x^2$.\n\n```python\ndef f(): pass\n```")
    assert "From $5 to $10, or <math" in html and '<span class="keyword">def</span>' in html


@pytest.mark.parametrize(
    ("latex", "expected"),
    [
        (r"\frac{a}{2}", "<mfrac><mrow><mi>a</mi></mrow><mrow><mn>2</mn></mrow></mfrac>"),
        (r"\sqrt[3]{x}", "<mroot><mrow><mi>x</mi></mrow><mrow><mn>3</mn></mrow></mroot>"),
        (r"x_1^2", "<msubsup><mi>x</mi><mrow><mn>1</mn></mrow><mrow><mn>2</mn></mrow></msubsup>"),
        (r"\lim_{n}", "<munderover>"),
        (r"\begin{vmatrix}a\end{vmatrix}", '<mo stretchy="true">|</mo><mrow><mtable>'),
        (r"\overline{z}", '<mrow class="bar"><mi>z</mi></mrow>'),
    ],
)
def test_a_formula_becomes_mathml(latex, expected):
    assert expected in mathml(f"${latex}$", is_block=False)


def test_a_formula_that_cannot_be_drawn_is_shown_as_its_source():
    assert r"<code>$\unheardof{x}$</code>" in from_markdown(r"So $\unheardof{x}$.")


async def test_the_page_has_every_branch_and_markdown_has_the_current_one(chat, server):
    server.plan(Say("first try"), Say("second try"))
    await chat.ask()
    await chat.do(Regenerate)
    await chat.finish()
    await chat.do(Rename, "Two tries")
    html = await chat.do(Export, "html")
    assert re.search(
        r'<details class="branch"><summary>Branch 1 of 2.*first try.*</details>.*second try', html, re.S
    )
    assert await chat.do(Export) == "# Two tries\n\n## You\n\nhi\n\n## Assistant (custom/m)\n\nsecond try\n"


def test_what_lies_past_the_head_is_a_branch_and_not_the_conversation(home):
    append(home, "c", *exchange(0, "shown"), *exchange(1, "left behind"))

    def export(db, form):
        conversations.move_head(db, "c", "a0")
        return exporting.document(db, ["c"], form)

    assert "left behind" not in read(home, export, "markdown") and "left behind" in read(home, export, "html")


def test_branches_of_branches_never_nest_deeper_than_a_browser_allows(home):
    names = [(f"deep{n}", f"deep{n - 1}" if n else None) for n in range(400)]
    names += [(f"newer{n}", f"deep{n}") for n in reversed(range(400))]
    append(home, "c", *(UserMessage(name, "user", f"({name})", parent) for name, parent in names))
    page = Page(read(home, exporting.document, ["c"], "html"))
    assert page.depth < 50 and all(f"({name})" in page.text for name, _ in names)


async def test_a_comparison_is_exported_with_every_answer_under_its_model(chat, server, tether, tmp_path):
    server.otherwise = lambda exchange: Say(f"I am {exchange.body['model']}")
    await chat.do(Compare, ("alpha", "beta"))
    await chat.ask("Who?")
    answers = "## Assistant (alpha)\n\nI am alpha\n\n## Assistant (beta)\n\nI am beta\n"
    assert (await chat.do(Export)).endswith(answers)
    assert re.search(
        'class="comparison".*alpha</h2>.*I am alpha.*beta</h2>.*I am beta',
        await chat.do(Export, "html"),
        re.S,
    )
    (saved := tmp_path / "saved.json").write_text(await chat.do(Export, "json"))
    elsewhere = ("--home", tmp_path / "elsewhere")
    tether(*elsewhere, "import", saved)
    assert tether(*elsewhere, "export").stdout.endswith(answers)
    assert tether(*elsewhere, "export", "--format", "json").stdout == saved.read_text()
    await chat.do(Keep, chat.state.runs[0].id)
    assert (await chat.do(Export)).endswith(
        "## Assistant (beta)\n\nI am beta\n\n## Assistant (alpha, kept)\n\nI am alpha\n"
    )


class Seen(Page):
    """What a reader of the page gets: its text, the numbers of its items, and where its links go."""

    def __init__(self, markdown):
        super().__init__(from_markdown(markdown))

    def handle_starttag(self, tag, attributes):
        super().handle_starttag(tag, attributes)
        found = dict(attributes)
        self.text += found.get("value") or found.get("href") or ""

    def handle_data(self, data):
        if "annotation" not in self.open:
            super().handle_data(data)


WORD = re.compile(r"Q[a-z]{4}|\d")
BLOCKS = ["\n", "\n", "\n\n", "\n- ", "\n+ ", "\n1. ", "\n5. ", "\n9) ", "\n> ", "\n  ", "\n    ", "\n# ", "\n  # ", "\n---\n", "\n```", "\n```@\n", "\n$$\n", "\n$$\nx\n$$ @", "\n<details>\n", "\n</details>\n", "\n<summary>@</summary>\n", "\nimport os\n", "\n> [!NOTE] ", "\n| @ | @ |\n|-|-|\n", "\n|@|\n|-|\n|@|@|", "\n[r]: https://r/@ ", "\n[^n]: "]  # fmt: skip
INLINES = ["@", "@", "@", "|", "|", "`", "*", "**", "`@ | @`", "$|x|$", "$\\text{@}$", "[@](https://x/@)", '[@](@ "@")', '![@](https://x "@")', "![@](@)", "[@][r]", "[r]", "[^n]", "<kbd>@</kbd>", "<br>", "<https://x/@>", "[ ]"]  # fmt: skip


@pytest.mark.parametrize(
    ("markdown", "expected"),
    [
        (
            "|a|b|c|\n|-|-|-|\n| count | `ls | wc -l` | KEEPME |",
            "<code>ls | wc -l</code></td><td>KEEPME</td>",
        ),
        ("|a|b|c|\n|-|-|-|\n| abs | $|x|$ | THIRD |", "</math></td><td>THIRD</td>"),
        ("|a|b|c|\n|-|-|-|\n| a | b | c | EXTRA |", "<td>c | EXTRA</td>"),
        ("1. a\n5. b\n9. c", '<li value="1">a</li><li value="5">b</li><li value="9">c</li>'),
        ("1. a\n1. b", '<li value="1">a</li><li value="2">b</li>'),
        ("$$\nx\n$$ so *it* is", "</math> so <em>it</em> is"),
        ("2\n+ 3", '<li class="plus">3</li>'),
        ("- # a comment", "<p dir=auto># a comment</p>"),
        ("[a][1]\n\n[1]: https://x\n[1]: https://y", '<a href="https://x">a[1]</a>'),
        ("[a](src/b.py)", 'a <span class="note">(src/b.py)</span>'),
        ("<summary><b>A `b`</b></summary>", "<strong>A <code>b</code></strong>"),
    ],
)
def test_the_page_reads_markdown_as_the_app_does(markdown, expected):
    assert expected in from_markdown(markdown).replace("\n", "")


@pytest.mark.parametrize("seed", range(10))
def test_every_word_that_the_app_draws_is_on_the_page(seed):
    rng = random.Random(seed)
    for _ in range(100):
        text = " ".join(rng.choices(BLOCKS + INLINES, k=rng.randint(1, 16))).replace("\n ", "\n")
        text = re.sub("@", lambda _: "Q" + "".join(rng.choices(ascii_lowercase, k=4)), text)
        assert not Counter(WORD.findall(drawn(text, width=400))) - Counter(WORD.findall(Seen(text).text)), (
            text
        )
