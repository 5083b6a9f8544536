"""The painter against a real terminal's idea of scrolling, erasing and wide glyphs."""

import shutil
import subprocess

import pytest

from tests.support.terminal import environment, wait_until
from tests.terminal.emulator import Emulator
from tests.terminal.frames_at_random import as_cells, as_textual_paints, frames
from tether_tui.ui.terminal.painter import Painter

WIDTH, HEIGHT = 44, 14


@pytest.mark.skipif(not shutil.which("tmux"), reason="tmux is not installed")
@pytest.mark.parametrize("seed", range(4))
def test_tmux_ends_up_showing_a_full_repaint(tmp_path, seed):
    def tmux(*words):
        command = ["tmux", "-u", "-S", "socket", "-f", "/dev/null", *map(str, words)]
        return subprocess.check_output(command, cwd=tmp_path, env=environment(), encoding="utf-8")

    painter, run = Painter(), list(frames(seed, WIDTH, HEIGHT, count=40))
    painted = "".join(painter.paint(as_cells(frame), (0, 0)) for frame in run)
    (tmp_path / "frames").write_text(f"\x1b[?7l{painted}\x1b]2;done\x07", encoding="utf-8")
    tmux("new-session", "-d", "-x", WIDTH, "-y", HEIGHT, "cat frames; read line")
    try:
        wait_until(lambda: tmux("display", "-p", "#{pane_title}") == "done\n")
        captured = tmux("capture-pane", "-peN").removesuffix("\n").replace("\n", "\r\n")
    finally:
        tmux("kill-server")
    shown, wanted = (Emulator(WIDTH, HEIGHT).feed(text) for text in (captured, as_textual_paints(run[-1])))
    assert shown.text == wanted.text
    # tmux does not report the background of cells that were erased at the end of a row.
    for y, line in enumerate(wanted.text.split("\n")):
        assert shown.looks()[y][: len(line)] == wanted.looks()[y][: len(line)]
