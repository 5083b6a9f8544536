"""Which format a file's name asks for, in `tether export` and `/export`."""

from pathlib import Path
from typing import Literal

ExportFormat = Literal["markdown", "json", "html"]

_FORMATS: dict[str, ExportFormat] = {
    ".json": "json", ".html": "html", ".htm": "html",
    ".md": "markdown", ".markdown": "markdown", ".txt": "markdown", "": "markdown",
}  # fmt: skip


def format_for(path: Path) -> tuple[ExportFormat, str]:
    """The format, and a warning if the name promises another. Scripts rely on any name giving Markdown."""
    if form := _FORMATS.get(path.suffix.lower()):
        return form, ""
    return "markdown", f"{path.name} holds Markdown, since the only other formats are .html and .json."
