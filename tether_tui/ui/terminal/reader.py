"""Reads keys on a thread, so that the gaps between them are judged rightly while the event loop is busy."""

import codecs
import os
import select
from collections.abc import Callable
from threading import Thread

from textual import messages
from textual.message import Message

from tether_tui.ui.terminal.keyboard import Keyboard, escape_seconds


class KeyReader:
    """Reads from when it is made until it is stopped. `deliver` is called on its thread."""

    def __init__(self, fd: int, deliver: Callable[[Message], None]) -> None:
        self._fd = fd
        self._deliver = deliver
        self._stop_signal, self._stop_switch = os.pipe()
        self._thread = Thread(target=self._run, name="terminal-input", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        os.close(self._stop_switch)
        self._thread.join(0.2)  # it is stuck in a read only if another program has taken a key from under it

    def _run(self) -> None:
        keyboard = Keyboard(escape_seconds(os.environ))
        decode = codecs.getincrementaldecoder("utf-8")("replace").decode
        while True:
            ready = select.select([self._fd, self._stop_signal], [], [], keyboard.patience)[0]
            if self._stop_signal in ready:
                break
            try:
                data = os.read(self._fd, 1 << 16) if ready else None
            except BlockingIOError:
                continue
            except OSError:
                data = b""
            if data == b"":  # the terminal has gone
                self._deliver(messages.ExitApp())
                break
            for event in keyboard.feed(decode(data)) if data else keyboard.give_up():
                self._deliver(event)
        os.close(self._stop_signal)
