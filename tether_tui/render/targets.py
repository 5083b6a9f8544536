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
    index: int  # among the message's attachments


class SwitchBranch(Struct, frozen=True):
    step: int  # -1 for the earlier sibling, 1 for the later


Target = ToggleFold | CopyCode | OpenLink | OpenImage | SwitchBranch
