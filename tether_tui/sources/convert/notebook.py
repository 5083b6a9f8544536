"""A Jupyter notebook as Markdown: its cells and their printed output, without the pictures' bytes."""

import re

import msgspec
from msgspec import Struct

from tether_tui.core.text import counted
from tether_tui.sources.convert.exchange import Converted, Job, ProgressNote

_CellText = str | list[str]
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_READABLE = ("text/markdown", "text/plain", "text/latex", "text/html")  # the best first


class _CellOutput(Struct):
    text: _CellText = ""
    data: dict[str, msgspec.Raw] = {}
    traceback: list[str] = []
    ename: str = ""
    evalue: str = ""


class _NotebookCell(Struct):
    cell_type: str
    source: _CellText = ""
    outputs: list[_CellOutput] = []


class _Language(Struct):
    name: str = ""


class _Metadata(Struct):
    language_info: _Language | None = None


class _Notebook(Struct):
    cells: list[_NotebookCell]
    metadata: _Metadata = msgspec.field(default_factory=_Metadata)


def convert(job: Job, progress: ProgressNote) -> Converted:
    notebook = msgspec.json.decode(job.data, type=_Notebook)
    language = (notebook.metadata.language_info or _Language()).name
    blocks = []
    for cell in notebook.cells:
        if source := "".join(cell.source).rstrip():
            blocks.append(_fenced(source, language) if cell.cell_type == "code" else source)
        if printed := "\n".join(filter(None, map(_printed, cell.outputs))):
            blocks.append(f"Output:\n{_fenced(printed, '')}")
    return Converted("\n\n".join(blocks), counted(len(notebook.cells), "cell"))


def _printed(output: _CellOutput) -> str:
    parts = ["".join(output.text), *output.traceback]
    if output.ename and not output.traceback:
        parts.append(f"{output.ename}: {output.evalue}")
    if readable := next((output.data[kind] for kind in _READABLE if kind in output.data), None):
        parts.append("".join(msgspec.json.decode(readable, type=_CellText)))
    if any(kind.startswith("image/") for kind in output.data):
        parts.append("[image]")
    return _COLOUR.sub("", "\n".join(filter(None, parts))).rstrip()


def _fenced(code: str, language: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
    return f"{fence}{language}\n{code}\n{fence}"
