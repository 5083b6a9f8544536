import random
import shutil
import subprocess

import pytest

from tether_tui.core.errors import UsageError
from tether_tui.tools.prefixes import offered_prefixes
from tether_tui.tools.rules import Rule, is_covered
from tether_tui.tools.shell_syntax import simple_commands
from tether_tui.tools.tool import Plan

RULES = [Rule.parse(f"run_command({pattern})") for pattern in ("git status *", "head *", "make test")]


def is_allowed(line, rules=RULES):
    return is_covered(
        "run_command", Plan("", None, form="command", scope=line, commands=simple_commands(line)), rules
    )


@pytest.mark.parametrize(
    "line",
    [
        "git status",
        "git  'status' --short \"a b\" *.py",
        "git status | head -3 && make test; git status\nhead 'a;$(b) > c'",
        'head "a \\"quoted\\" name" é',
    ],
)
def test_a_line_is_allowed_if_every_command_in_it_is_covered(line):
    assert is_allowed(line)


@pytest.mark.parametrize(
    "line",
    [
        *("git statusx", "git", "git -c a=b status", "make test clean", "./git status", "# git status", " "),
        *(f"git status{joint}touch x" for joint in (";", " && ", " || ", " | ", " & ", "\n", " |& ", " #\n")),
        *(f"git status {more}" for more in ("$(id)", "`id`", '"$(id)"', "$HOME", "<(id)", "$'a'", "$((1))")),
        *(
            f"git status {more}"
            for more in ("> x", "2>&1", "< x", "<<< x", "<<E\nx\nE", "&", "'open", "{a,b}")
        ),
        *(
            "A=1 git status",
            "(git status)",
            "{ git status; }",
            "! git status",
            "git status\r",
            "git status\\\nx",
        ),
        "git status " + "x" * 10_000,
    ],
)
def test_anything_else_asks(line):
    assert not is_allowed(line)


def test_an_exact_grant_is_not_read_as_a_prefix():
    granted = [Rule("run_command", scope="ls *")]
    assert is_allowed("ls *", granted) and not is_allowed("ls -la", granted)


@pytest.mark.skipif(not shutil.which("bash"), reason="compares with bash")
def test_the_words_that_are_judged_are_the_words_that_bash_would_run(tmp_path):
    atoms = [*"aab   ;|\n'\"\\#=!{},$()[]-é\t", " a ", " a ", "&&", "''", '""', "1"]
    chance = random.Random(1)
    lines = {"a " + "".join(chance.choices(atoms, k=chance.randint(1, 9))) for _ in range(6000)}
    accepted = sorted(
        line for line in lines if (found := simple_commands(line)) and {one[0] for one in found} == {"a"}
    )
    accepted = [line for line in accepted if "||" not in line]  # bash would skip what follows it
    # `a` only records its arguments, and no other program can be found.
    script = "PATH=; a() { local IFS=$'\\1'; printf '%s\\2' \"$#:$*\" >&3; }; exec 3>&1\n"
    script += "while IFS= read -r -d '' line; do eval \"$line\" </dev/null 2>&1; printf '\\0'; done"
    ran = subprocess.run(
        ["bash", "-c", script], input="\0".join([*accepted, ""]), capture_output=True, text=True, cwd=tmp_path
    )
    assert len(accepted) > 500
    for line, record in zip(accepted, ran.stdout.split("\0")[:-1], strict=True):
        judged = [f"{len(words) - 1}:" + "\1".join(words[1:]) for words in simple_commands(line)]
        assert sorted(record.split("\2")[:-1]) == sorted(judged) and record.endswith("\2"), line


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("git status --short", ["git status *"]),
        ("cd src && pytest tests -q | tail -3", ["cd src", "pytest *", "tail -3"]),
        ("uv run python -m pytest -q", ["uv run python -m pytest *"]),
        ("npm run lint -- --fix", ["npm run lint *"]),
        (".venv/bin/mypy . | head -n 20", [".venv/bin/mypy *", "head -n 20"]),
    ],
)
def test_a_question_offers_a_prefix_that_covers_the_line(line, offered):
    assert list(offered_prefixes(simple_commands(line))) == offered
    assert is_allowed(line, [Rule("run_command", pattern) for pattern in offered])


@pytest.mark.parametrize(
    "line",
    [
        *("python -c 1", "python3 manage.py test", "python -m http.server", "/bin/sh a", "uv run bash"),
        *("sudo ls", "env ls", "ls | xargs wc", "find .", "ls && rm a", "echo a | sh", "npx some-package"),
        *("cat a", "grep -r a .", "tail -3 a", "head *", "sort a", "base64 a", "git diff", "git -C a status"),
        *("git push", "git reset a", "make test", "npm install a", "npm run deploy", "docker run a"),
        *("cd .. && pytest", "cd / && ls", "lsblk", "./ls", "'git status'", "'./my tool' -v"),
    ],
)
def test_no_prefix_is_offered_that_could_read_change_or_run_anything(line):
    assert (commands := simple_commands(line)) and not offered_prefixes(commands)


@pytest.mark.parametrize(
    ("start", "option"),
    [
        ("go test", "-exec sh"),
        ("pytest", "--basetemp=src"),
        ("git diff", "--no-index"),
        ("tsc", "--outDir a"),
    ],
)
def test_a_star_does_not_stand_for_an_option_that_reaches_past_the_programs_job(start, option):
    assert not is_allowed(f"{start} {option} x", [Rule("run_command", f"{start} *")])
    assert is_allowed(f"{start} {option} x", [Rule("run_command", f"{start} {option} *")])


@pytest.mark.parametrize(
    ("written", "site", "is_private", "expected"),
    [
        ("fetch_*", "a.org", False, True),
        ("fetch_url(*.A.org)", "docs.a.org", False, True),
        ("fetch_url(a.org)", "a.org.b.org", False, False),
        ("fetch_url", "localhost:8000", True, False),
        ("fetch_url(*)", "localhost:8000", True, False),
        ("fetch_url(localhost:8000)", "localhost:8000", True, True),
    ],
)
def test_a_private_site_needs_a_rule_that_names_it(written, site, is_private, expected):
    plan = Plan("", None, scope=site, needs_exact_rule=is_private)
    assert is_covered("fetch_url", plan, [Rule.parse(written)]) == expected


@pytest.mark.parametrize(
    ("written", "words"),
    [
        ("run_command(git status", "is not a permission"),
        ("run_command()", "is not a permission"),
        ("run_command(git * main)", "comes last"),
        ("run_command(git status*)", "comes last"),
        ("run_command(make && make install)", "one plain command"),
        ("run_command(echo 'a)", "no closing quotation"),
        ("read_file(src/*)", "only run_command and fetch_url"),
    ],
)
def test_a_permission_that_could_not_mean_what_it_seems_to_is_refused(written, words):
    with pytest.raises(UsageError, match=words):
        Rule.parse(written)


@pytest.mark.parametrize("argument", [".env", ".e*", "link", "--file=.env", "HEAD:.env", "~/.ssh/id_rsa"])
async def test_a_prefix_does_not_cover_a_sensitive_file(use, folder, argument):
    (folder / ".env").touch()
    (folder / "link").symlink_to(".env")
    assert (
        await use("run_command", allow=["run_command(echo *)"], command=f"echo {argument}")
    ).outcome == "denied"
    assert (await use("run_command", allow=["run_command(echo *)"], command="echo a")).content == "a\n"
