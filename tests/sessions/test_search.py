import pytest

from tests.support.chat import eventually
from tests.support.dialects import Say
from tether_tui.core.protocol import Delete, ListConversations, Search

TEXT = 'We call parseHTTPResponse() in C++. 流式输出解决背压问题. She said "don\'t" - 100% (NOT) Élan'


@pytest.mark.parametrize(
    "query",
    [
        "背压",
        "压",
        "HTTPresp",
        "c++",
        "C+",
        '"don\'t"',
        '"',
        "100%",
        "(NOT)",
        "élan",
        "é",
        "背压 call",
        '"we call"',
        "输出解决",
    ],
)
async def test_it_finds_short_chinese_words_parts_of_names_and_punctuation(chat, server, query):
    server.plan(Say(TEXT))
    await chat.ask()
    (hit,) = await chat.runtime.call(Search(query))
    assert hit.message == chat.state.messages[1].id
    assert query.strip('"').split(" ")[0].lower() in hit.excerpt.lower()


async def test_nothing_in_a_query_is_syntax(chat, server):
    server.plan(Say(TEXT))
    await chat.ask()
    for query in (
        "压背",
        "call OR absent",
        "cal*",
        "text:call",
        "_",
        "",
        "\0",
        '"call we"',
        "parse(",  # each of its runs of three is in the text
        "'; DROP TABLE messages",
    ):
        assert await chat.runtime.call(Search(query)) == ()


async def test_deleting_really_removes_the_text(start_chat, launch, server, home):
    runtime = await launch()
    kept, doomed = await start_chat(runtime=runtime), await start_chat(runtime=runtime)
    await kept.ask("keep this")
    server.plan(Say("zqxjv " * 2000))
    await doomed.ask("zqxjv")
    await doomed.do(Delete)
    await eventually(lambda: not any(b"qxj" in file.read_bytes() for file in home.rglob("*.db*")))
    assert [summary.title for summary in await runtime.call(ListConversations())] == ["keep this"]
    assert len(await runtime.call(Search("keep"))) == 1
