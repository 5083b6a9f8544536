import os
import random
import subprocess

import pytest

from tether_tui.sources.walk import walk

NAMES = ["a", "b", "a.log", "keep.log", "c.py"]
PATTERNS = [
    "a",
    "/a",
    "a/",
    "*.log",
    "!keep.log",
    "b/*",
    "!b/a",
    "**/c.py",
    "a/**/b",
    "!a",
    "b/c.py",
    "*",
    "!*/",
    "!*.py",
    "a/**",
    "x\\",
]


def git(folder, *arguments):
    return subprocess.run(["git", *arguments], cwd=folder, check=True, capture_output=True, text=True).stdout


@pytest.mark.parametrize("seed", range(int(os.environ.get("FUZZ_EXAMPLES", "20"))))
def test_the_walk_agrees_with_git(folder, write, seed):
    chance = random.Random(seed)
    git(folder, "init")
    for place in ("", "a/", "b/", "a/b/", "b/a/"):
        write({place + name: "" for name in NAMES[2:]})
        if chance.random() < 0.6:
            write({f"{place}.gitignore": "\r\n".join(chance.sample(PATTERNS, 3))})
    write({".git/info/exclude": chance.choice(PATTERNS)})
    expected = set(git(folder, "ls-files", "--others", "--exclude-standard").split())
    assert {name for name in walk(folder) if not name.endswith("/")} == expected


def test_rules_from_above_reach_a_folder_inside_the_repository(folder, write):
    write({".git/info/exclude": "mine", ".gitignore": "*.log", "app/a.log": "", "app/mine": "", "app/b": ""})
    assert list(walk(folder / "app")) == ["b"]


def test_a_pipe_or_a_device_named_gitignore_is_passed_over(folder, write):
    write({"inner/a": ""})
    os.mkfifo(folder / ".gitignore")
    (folder / "inner/.gitignore").symlink_to("/dev/zero")
    assert list(walk(folder, folder / "inner")) == ["inner/.gitignore", "inner/a"]
    assert len(list(walk(folder))) == 4


def test_a_pattern_that_would_take_years_to_match_does_not_hang_the_walk(folder, write):
    write({".gitignore": "*a" * 20 + "*[bc]*[de]", "a" * 200: "", "kept": ""})
    assert "kept" in list(walk(folder))
