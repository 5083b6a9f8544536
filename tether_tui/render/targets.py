"""What a click on the transcript does."""

from msgspec import Struct


class ToggleFold(Struct, frozen=True):
    name: str  # its key in `Viewport.folds`


class CopyCode(Struct, frozen=True):
    """Copies the code block that the clicked row belongs to."""


class OpenLink(Struct, frozen=True):
    url: str  # as the model wrote it, so check its scheme before opening it


class OpenImage(Struct, frozen=True):
    message: str  # its id
    index: int = 0  # among the message's attachments
    path: str = ""  # in place of an attachment; it comes from the reply's text, so check where it leads


class StepBranch(Struct, frozen=True):
    step: int  # -1 for the earlier sibling, 1 for the later


class Formula(Struct, frozen=True):
    """Not for clicking: it marks the spans that a selection copies as LaTeX."""

    source: str  # with its delimiters

    @property
    def is_displayed(self) -> bool:
        return self.source.startswith(("$$", "\\[", "\\begin"))
