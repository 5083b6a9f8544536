from tests.support.stored import append, exchange, read
from tether_tui.sessions import catalogue


def test_the_newest_conversations_are_the_first_of_all(home):
    for name in "bca":
        append(home, name, *exchange(0, name))
    append(home, "b", *exchange(1, "again"))
    assert read(home, catalogue.newest, 2) == read(home, catalogue.listings)[:2]
    assert [one.id for one in read(home, catalogue.newest, 2)] == ["b", "a"]
