from pathlib import Path

import pytest

from tether_tui.core.errors import UsageError
from tether_tui.ui.terminal import desktop


@pytest.mark.parametrize("url", ["file:///etc/passwd", "javascript:alert(1)", "ssh://host", "--version"])
async def test_only_web_links_are_opened(url):
    with pytest.raises(UsageError, match="Only http and https"):
        await desktop.open_link(url)


@pytest.mark.parametrize(("status", "claims_success"), [(0, True), (1, False)])
async def test_copy_claims_success_only_when_it_knows(tmp_path, monkeypatch, status, claims_success):
    (program := tmp_path / "wl-copy").write_text(f"#!/bin/sh\nexit {status}")
    program.chmod(0o700)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("WAYLAND_DISPLAY", "test")
    assert (await desktop.copy("hi", (written := []).append)).startswith("Copied") == claims_success
    assert written == ["\x1b]52;c;aGk=\x07"] * (not claims_success)


def test_a_title_cannot_end_its_own_sequence():
    desktop.set_title("one\x07\x1b]52;c;aGk=\x9c\ntwo", (written := []).append)
    assert written[0].removeprefix("\x1b]2;").removesuffix("\x07").isprintable()


@pytest.mark.parametrize(
    ("ending", "is_opened"), [("exit 0", True), ("exit 3", False), ("exec sleep 3", True)]
)
async def test_a_file_is_opened_without_waiting_for_its_viewer(tmp_path, monkeypatch, ending, is_opened):
    for name in ("xdg-open", "open"):
        (tmp_path / name).write_text(f'#!/bin/sh\necho "$1" > opened\n{ending}')
        (tmp_path / name).chmod(0o700)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    monkeypatch.chdir(tmp_path)
    assert await desktop.open_file(Path("-a.png")) == is_opened
    assert Path("opened").read_text() == f"{tmp_path}/-a.png\n"
