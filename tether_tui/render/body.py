"""A document's pieces as parts, with a fold for each diagram and each `<details>`."""

from collections.abc import Iterator, Mapping, Sequence

from tether_tui.render.document import Document
from tether_tui.render.markdown.inline import summary_spans
from tether_tui.render.parts import Diagram, Label, Part

_MOST_FOLDS = 200  # each costs a little in every frame; later ones are drawn, but do not fold


class Body(Document):
    def runs(self, name: str, folds: Mapping[str, bool]) -> Iterator[Sequence[Part]]:
        """Each fold's name starts with `name`. Details start open, so that nothing is hidden unasked."""
        pieces, indexes = self.pieces, self.foldable[:_MOST_FOLDS]
        start = 0  # of the pieces that are not yet dealt with
        for number, index in enumerate(indexes):
            piece, fold = pieces[index], f"{name}{index}"
            if index < start or not (piece.is_diagram or piece.kind == "summary"):
                continue
            yield pieces[start:index]
            start = index + 1
            if piece.is_diagram:
                yield [Diagram((), fold=fold, is_open=folds.get(fold, False), source=piece)]
                continue
            is_open = folds.get(fold, True)
            title = (
                (piece.prefix, "marker"),
                ("▾ " if is_open else "▸ ", "muted"),
                *summary_spans(piece.text),
            )
            yield [Label(title, has_gap=piece.gap is not None, fold=fold, is_open=is_open)]
            if not is_open:
                start = self._end_of_details(indexes[number:])
        yield pieces[start:] if start else pieces

    def _end_of_details(self, indexes: list[int]) -> int:
        """The index after the end that matches the summary at `indexes[0]`."""
        depth = 0
        for index in indexes:
            depth += {"summary": 1, "details_end": -1}.get(self.pieces[index].kind, 0)
            if not depth:
                return index + 1
        return len(self.pieces)
