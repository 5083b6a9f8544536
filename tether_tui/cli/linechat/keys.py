"""The keys that the line chat adds to prompt_toolkit's own."""

import select
import sys

from prompt_toolkit import PromptSession
from prompt_toolkit.buffer import Buffer
from prompt_toolkit.document import Document
from prompt_toolkit.filters import Condition, has_completions, has_focus, is_searching
from prompt_toolkit.key_binding import KeyBindings, KeyPress, KeyPressEvent
from prompt_toolkit.keys import Keys

from tether_tui.core.text import with_plain_newlines
from tether_tui.sources.mentions import as_prompt, marked, rewritten

ENTER = (Keys.ControlM, Keys.ControlJ)


def is_text(press: KeyPress) -> bool:
    return press.key in ENTER or len(press.key) == 1


def bind_keys(session: PromptSession[str]) -> None:
    session.key_bindings = bindings = _without_flow_control()
    buffer, paste = session.default_buffer, _UnmarkedPaste(session)
    is_writing = has_focus(buffer)

    @bindings.add("enter", filter=is_writing)
    def send_or_break_line(_: KeyPressEvent) -> None:
        if buffer.complete_state and buffer.complete_state.current_completion:
            buffer.complete_state = None
        elif paste.includes_this_enter():
            buffer.insert_text("\n")
        elif buffer.document.is_cursor_at_the_end and buffer.text.endswith("\\"):
            buffer.delete_before_cursor()
            buffer.insert_text("\n")
        else:
            buffer.validate_and_handle()

    @bindings.add(Keys.BracketedPaste, filter=is_writing)
    @bindings.add("@", filter=is_writing & Condition(lambda: paste.is_under_way))
    def insert_pasted(event: KeyPressEvent) -> None:
        buffer.insert_text(marked(with_plain_newlines(event.data)))

    @bindings.add("c-x", "c-e", filter=is_writing)
    def open_editor(_: KeyPressEvent) -> None:
        """The editor gets a copy, since the text here is marked."""
        before = as_prompt(buffer.text)

        def send(copy: Buffer) -> bool:
            buffer.document = Document(marked(copy.text, rewritten(before, copy.text).mentions))
            buffer.validate_and_handle()
            return False

        copy = Buffer(document=Document(before.text), tempfile_suffix=".md", accept_handler=send)
        copy.open_in_editor(validate_and_handle=True)

    @bindings.add("escape", "enter", filter=is_writing)
    def break_line(_: KeyPressEvent) -> None:
        buffer.insert_text("\n")

    @bindings.add("escape", filter=has_completions, eager=True)
    def close_menu(_: KeyPressEvent) -> None:
        buffer.cancel_completion()

    @bindings.add("c-c", filter=is_writing)
    def clear_or_quit(event: KeyPressEvent) -> None:
        if buffer.text:
            buffer.append_to_history()  # so that Up brings it back
            event.app.exit(result="")
        else:
            event.app.exit(exception=EOFError)


def answer_keys() -> KeyBindings:
    bindings = _without_flow_control()

    @bindings.add("escape", eager=True)
    def stop(event: KeyPressEvent) -> None:
        event.app.exit(exception=EOFError)

    return bindings


def _without_flow_control() -> KeyBindings:
    """A Ctrl+S or Ctrl+Q that was meant for the reply before must not swallow the next key."""
    bindings = KeyBindings()
    for key in ("c-s", "c-q"):
        bindings.add(key, filter=~is_searching)(lambda _: None)
    return bindings


class _UnmarkedPaste:
    """Some terminals do not mark a paste. Its lines come all at once, which typed lines never do."""

    def __init__(self, session: PromptSession[str]) -> None:
        self._app = session.app
        self.is_under_way = False
        self._buffer = session.default_buffer
        self._start: int | None = None  # in the text, of the keys that have come together
        self._app.key_processor.before_key_press += self._notice_its_start
        self._app.key_processor.after_key_press += self._notice_its_end

    def includes_this_enter(self) -> bool:
        if not self.is_under_way and self._is_text_waiting():
            self.is_under_way = True
            self._mark_its_first_line()
        return self.is_under_way

    def _mark_its_first_line(self) -> None:
        text, start, end = self._buffer.text, self._start or 0, self._buffer.cursor_position
        self._buffer.document = Document(text[:start] + marked(text[start:end]) + text[end:], end)

    def _notice_its_start(self, _: object) -> None:
        cursor = self._buffer.cursor_position
        self._start = cursor if self._start is None else min(self._start, cursor)

    def _notice_its_end(self, _: object) -> None:
        if not self._is_text_waiting():
            self.is_under_way, self._start = False, None

    def _is_text_waiting(self) -> bool:
        if waiting := self._app.key_processor.input_queue:
            return any(map(is_text, waiting))
        return sys.platform != "win32" and bool(select.select([self._app.input.fileno()], [], [], 0)[0])
