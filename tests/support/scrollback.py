"""What a terminal holds once it has been written to, with the rows that have scrolled off."""

import termios

import pyte

from tests.support.terminal import wait_until


def all_rows(output, columns=80, rows=24):
    screen = pyte.HistoryScreen(columns, rows, history=100_000)
    pyte.Stream(screen).feed(output if isinstance(output, str) else bytes(output).decode(errors="replace"))
    lines = [*screen.history.top, *(screen.buffer[y] for y in range(rows))]
    text = "\n".join("".join(line[x].data for x in range(columns)).rstrip() for line in lines)
    return text.rstrip("\n")


def finished(terminal, status=0):
    """Waits for the program to end, and for all that it wrote."""
    wait_until(lambda: terminal.process.poll() is not None, lambda: terminal.text)
    assert terminal.process.returncode == status, terminal.text
    with open(terminal.child_fd, "wb", buffering=0, closefd=False) as end:
        end.write(b"\0")
    wait_until(lambda: terminal.output.endswith(b"\0"))
    return all_rows(terminal.output, terminal.screen.columns, terminal.screen.lines)


def freeze(terminal, is_frozen=True):
    """As a dead link does: every write blocks, and no key undoes it."""
    termios.tcflow(terminal.child_fd, termios.TCOOFF if is_frozen else termios.TCOON)
