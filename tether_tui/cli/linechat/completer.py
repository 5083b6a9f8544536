"""What Tab offers in the line chat: commands, their arguments, and files after `@`."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping

from prompt_toolkit.completion import CompleteEvent, Completer, Completion, PathCompleter
from prompt_toolkit.document import Document

_COMMAND = re.compile(r"/([\w-]*)(?: +(.*))?")
_MENTION = re.compile(r'(?<!\S)@([^\s"]*)\Z')


class ChatCompleter(Completer):
    def __init__(
        self, commands: Callable[[], Mapping[str, str]], arguments: Callable[[str], Mapping[str, str]]
    ) -> None:
        """Each gives names with their descriptions: of the commands, and of what one command takes."""
        self._commands = commands
        self._arguments = arguments
        self._paths = PathCompleter(expanduser=True)

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterable[Completion]:
        before = document.text_before_cursor
        if mention := _MENTION.search(document.current_line_before_cursor):
            return self._files(mention[1], complete_event)
        if not (command := _COMMAND.fullmatch(before)):
            return ()
        name, argument = command.groups()
        if argument is None:
            return _matching({f"/{one}": about for one, about in self._commands().items()}, f"/{name}")
        return _matching(self._arguments(name.lower()), argument)

    def _files(self, typed: str, event: CompleteEvent) -> Iterator[Completion]:
        for found in self._paths.get_completions(Document(typed), event):
            is_folder = found.display_text.endswith("/")
            path = typed + found.text + "/" * is_folder
            yield Completion(f'"{path}"' if " " in path else path, -len(typed), found.display_text)


def _matching(described: Mapping[str, str], typed: str) -> list[Completion]:
    """Those that start with what is typed, or else those that have it anywhere."""
    wanted = typed.lower()
    names = [name for name in described if name.lower().startswith(wanted)]
    names = names or [
        name for name, about in described.items() if wanted.lstrip("/") in f"{name} {about}".lower()
    ]
    return [Completion(name, -len(typed), display_meta=described[name]) for name in names]
