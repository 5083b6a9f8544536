"""Reference links and footnotes, whose definitions may come after their use."""

import re

from msgspec.structs import replace

from tether_tui.render.pieces import Piece

_LABEL = re.compile(r"\[([^\[\]\n]{1,100})\]")
_DEFINITION = re.compile(
    r"^ *\[(?:(\^[^\[\]\s]{1,99})\]:|([^\[\]\n]{1,100})\]: *<?(https?://[^\s>]+|mailto:[^\s>]+))", re.M
)


def definitions_in(text: str) -> list[tuple[str, str]]:
    """The label and the address of each, in order."""
    return [((footnote or label).lower(), url) for footnote, label, url in _DEFINITION.findall(text)]


class ReferenceIndex:
    def __init__(self) -> None:
        self._addresses: dict[str, str] = {}  # by label; a footnote's starts with `^`, and has no address
        self._labels: dict[int, list[str]] = {}  # by the index of the piece that they are in

    def note(self, index: int, piece: Piece) -> None:
        if piece.kind != "code" and (labels := _LABEL.findall("\n".join(piece.texts).lower())):
            self._labels[index] = labels
            for label, url in definitions_in(piece.text):
                self._addresses.setdefault(label, url)

    def link(self, pieces: list[Piece]) -> None:
        """Gives each piece the definitions that it uses."""
        for index, labels in self._labels.items() if self._addresses else ():
            known = {label: self._addresses[label] for label in labels if label in self._addresses}
            pieces[index] = replace(pieces[index], references=tuple(known.items()))
