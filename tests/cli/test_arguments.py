import shlex

import click
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tether_tui.cli.arguments import sort_arguments
from tether_tui.cli.root import tether as root
from tether_tui.core.errors import UsageError


def sort(words):
    found = sort_arguments(root, click.Context(root, **root.context_settings), words)
    return found.flags, found.subcommand, found.words


@pytest.mark.parametrize(
    ("line", "flags", "subcommand", "prompt"),
    [
        ("-q why is it blue", "-q", "", "why is it blue"),
        ("--send 'a b' --json -m x", "--send --json -m x", "", "a b"),
        ("'why not' -m x -c", "-m x -c", "", "why not"),
        ("-cq --raw -mx more", "-cq --raw -mx", "", "more"),
        ("-q --model=x hi", "-q --model=x", "", "hi"),
        ("-q list the planets", "-q", "", "list the planets"),
        ("--code export a map", "--code", "", "export a map"),
        ("-t review log", "-t review", "", "log"),
        ("-s list hello", "-s list", "", "hello"),
        ("--send=-c", "--send", "", "-c"),
        ("--send '-5 degrees'", "--send", "", "-5 degrees"),
        ("help", "--help", "", ""),
        ("help me out", "", "", "help me out"),
        ("-q --help", "-q --help", "", ""),
        ("-q undo git checkout -- file -c", "-q", "", "undo git checkout -- file -c"),
        ("-q explain -- -c", "-q", "", "explain -c"),
        ("--send -la", "--send", "", "-la"),
        ("--send --base-url=http://x --json", "--send --json", "", "--base-url=http://x"),
        ("-q what does ls -l or git push --force do", "-q", "", "what does ls -l or git push --force do"),
        ("-q -- what does grep -c do", "-q", "", "what does grep -c do"),
        ("-q is it so --no-sav", "-q --no-sav", "", "is it so"),
        ("list --home", "--home", "", ""),
        ("list --home h", "--home h", "list", ""),
        ("export -o -c --no-save -h", "--no-save", "export -o -c -h", ""),
        ("search -c --home=h -- --theme", "--home=h", "search -c -- --theme", ""),
        ("serve --port 0 -m x --allow-origin o", "-m x", "serve --port 0 --allow-origin o", ""),
    ],
)
def test_each_word_goes_where_it_was_meant(line, flags, subcommand, prompt):
    found = sort(shlex.split(line))
    assert [" ".join(part) for part in found] == [flags, subcommand, prompt]


@pytest.mark.parametrize(
    ("line", "flag"),
    [
        ("-q what does grep -c do", "-c"),
        ("-q what is grep -c", "-c"),
        ("-q grep -c counts", "-c"),
        ("what is git rebase --continue", "--continue"),
        ("-q explain git commit -m wip", "-m"),
        ("-q explain pip install --no-save", "--no-save"),
        ("--code use df -h", "-h"),
    ],
)
def test_a_flag_among_the_words_of_a_prompt_without_quotes_is_not_guessed_at(line, flag):
    with pytest.raises(UsageError, match=f"^{flag} could be"):
        sort(shlex.split(line))


@given(
    st.sampled_from(["", "-", "--", "-m", "-s", "--base-url=", "--allow=", "--send="]), st.text(min_size=1)
)
def test_a_scripts_text_never_sets_a_value(start, rest):
    flags, subcommand, words = sort(["--send", text := start + rest + " x", "--json"])
    assert (flags, subcommand, words) == (["--send", "--json"], [], [text])


def test_global_flags_work_after_a_subcommand(tether, tmp_path):
    tether("-q", "kept elsewhere", "--replies", "text", "--home", tmp_path / "other")
    assert "kept elsewhere" not in tether("list").stdout
    assert "kept elsewhere" in tether("list", "--home", tmp_path / "other").stdout


def test_a_mistyped_flag_is_refused_and_nothing_is_sent(tether, flags, server):
    done = tether(*flags, "-q", "hi", "--jsno")
    assert (done.returncode, "--json" in done.stderr, server.exchanges) == (2, True, [])
