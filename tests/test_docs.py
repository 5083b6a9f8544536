"""Runs the manual's commands and examples, and holds its tables to the code."""

import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from scripts.keys_page import with_current_tables
from tests.support.terminal import environment
from tether_tui.cli.root import tether as command_line
from tether_tui.config.providers import load_providers
from tether_tui.config.settings import Settings, load_settings
from tether_tui.config.themes import load_theme
from tether_tui.core.events import EVENT_TYPES
from tether_tui.sessions.entries import ENTRY_TYPES
from tether_tui.ui.actions import keymap_with

ROOT = Path(__file__).parents[1]
PAGES = {page.name: page for page in (ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")))}
_BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```', re.M | re.S)


def text_of(page):
    return PAGES[page].read_text()


def blocks(page, language):
    return [(title, body) for kind, title, body in _BLOCK.findall(text_of(page)) if kind == language]


def pages_with(language):
    return pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, language)])


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@pages_with("console")
def test_each_session_runs_and_prints_what_it_shows(page, server, configure, home, folder, tmp_path):
    if "curl " in "".join(body for _, body in blocks(page, "console")) and not shutil.which("curl"):
        pytest.skip("curl is not installed")
    server.pages["/v1/models"] = {"data": [{"id": "m"}]}
    server.pages["/nobody/models"] = {"data": []}
    server.pages["/nobody/api/tags"] = {"models": []}
    configure(f'model = "mine/m"\n[providers.mine]\nurl = "{server.url()}"\n')
    (tmp_path / "tether").symlink_to(home)
    for _, title, body in _BLOCK.findall(text_of(page)):
        if title:
            (folder / title).write_text(body)

    lines = [line for _, body in blocks(page, "console") for line in body.splitlines()]
    script = "\n".join(line[2:] for line in lines if line.startswith("$ ")).replace("7878", str(free_port()))
    variables = environment(
        PATH=f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        XDG_CONFIG_HOME=str(tmp_path),
        XDG_DATA_HOME=str(tmp_path),
    )
    done = subprocess.run(
        ["bash", "-e", "-c", f"trap 'kill $(jobs -p) 2>/dev/null || true' EXIT\n{script}"],
        input="",
        capture_output=True,
        text=True,
        cwd=folder,
        env=variables,
    )

    assert done.returncode == 0, done.stdout + done.stderr
    printed = iter(done.stdout.splitlines())
    for shown in (line for line in lines if not line.startswith("$ ")):
        pattern = ".*".join(map(re.escape, shown.split("…")))
        assert any(re.fullmatch(pattern, line) for line in printed), f"{shown} is not in\n{done.stdout}"


@pages_with("sh")
def test_the_commands_that_need_a_terminal_or_a_network_are_well_formed(page):
    targets = re.findall(r"^(\w+):", (ROOT / "Makefile").read_text(), re.M)
    for line in (line for _, body in blocks(page, "sh") for line in body.splitlines()):
        words = shlex.split(line, comments=True)
        if "make" in words:
            assert words[words.index("make") + 1] in targets
        elif "tether" in words:
            command_line.make_context("tether", words[words.index("tether") + 1 :])


@pages_with("toml")
def test_each_config_and_theme_loads(page, tmp_path):
    for title, body in blocks(page, "toml"):
        (path := tmp_path / (title or "config.toml")).write_text(body)
        if title:
            assert load_theme(path).accent in body
        else:
            settings = load_settings(path)
            assert load_providers(settings, {}) and keymap_with(settings.keys).keys_of("send")


@pytest.mark.parametrize("page", PAGES)
def test_each_link_leads_somewhere(page):
    prose = re.sub(r"`[^`]*`", "", _BLOCK.sub("", text_of(page)))
    for target, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose):
        path = PAGES[page].parent / target if target else PAGES[page]
        assert path.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w ]", "", one.lower()).replace(" ", "-") for one in headings]


def test_the_architecture_names_files_that_exist():
    names = re.findall(r"`(\w+/[\w/]+\.(?:py|json))`", text_of("architecture.md"))
    assert names and [name for name in names if not (ROOT / "tether_tui" / name).exists()] == []


def test_every_action_is_listed_with_its_keys():
    assert with_current_tables(text_of("keys.md")) == text_of("keys.md"), "run `make docs`"


def test_every_preset_and_type_of_event_is_listed():
    presets = load_providers(Settings(), {}).values()
    wanted = {
        "providers.md": [f"| `{one.name}` | `{one.wire}` |" for one in presets],
        "protocol.md": [f"`{kind}`" for kind, _ in EVENT_TYPES],
        "storage.md": [f"`{kind}`" for kind in ENTRY_TYPES],
    }
    assert [name for page, names in wanted.items() for name in names if name not in text_of(page)] == []
