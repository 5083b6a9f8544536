"""Why a source could not be read."""

from tether_tui.core.errors import UsageError


class SourceError(UsageError):
    """A file, folder or URL that cannot be attached or read. The message names it and gives the reason."""


class NoTextError(SourceError):
    """A document or a page that opened, but has no words in it."""


class UnresolvedError(SourceError):
    """A name that is meant as a source, but stands for nothing that it may attach."""
