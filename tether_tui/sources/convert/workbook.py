"""An Excel workbook as text: each sheet in CSV."""

import csv
import re
from collections.abc import Iterator
from datetime import datetime, time
from io import BytesIO, StringIO
from typing import Any
from zipfile import ZipFile

from openpyxl import load_workbook

from tether_tui.core import limits
from tether_tui.core.text import counted
from tether_tui.sources.convert.exchange import Converted, Job, ProgressNote
from tether_tui.sources.errors import SourceError

_FORMULA_WITHOUT_VALUE = re.compile(rb"</f>(<v ?/>|<v></v>|</c>)")
_ROWS_PER_REPORT = 2000


def convert(job: Job, progress: ProgressNote) -> Converted:
    sheets = _sheets(job.data, as_values=True)
    # A workbook that a program wrote has formulas but no results, and those cells would look empty.
    formulas = _sheets(job.data, as_values=False) if _lacks_results(job.data) else None
    text = StringIO()
    writer = csv.writer(text, lineterminator="\n")
    for index, sheet in enumerate(sheets):
        text.write(f"\n[Sheet: {sheet.title}{'' if sheet.sheet_state == 'visible' else ', hidden'}]\n")
        for number, row in enumerate(_rows(sheet, formulas[index] if formulas else None), 1):
            if number % _ROWS_PER_REPORT == 0:
                progress(f"{sheet.title}, row {number:,}")
            while row and row[-1] is None:
                row.pop()
            if row:
                writer.writerow(map(_shown, row))
            if text.tell() > limits.ATTACHMENT_BYTES:
                raise SourceError(limits.too_large(f"The text of {job.name}", limits.ATTACHMENT_BYTES))
    return Converted(text.getvalue().strip(), counted(len(sheets), "sheet"))


def _sheets(data: bytes, *, as_values: bool) -> list[Any]:
    sheets: list[Any] = load_workbook(BytesIO(data), read_only=True, data_only=as_values).worksheets
    for sheet in sheets:
        sheet.reset_dimensions()  # Some programs state a wrong size, which would cut the sheet short.
    return sheets


def _lacks_results(data: bytes) -> bool:
    with ZipFile(BytesIO(data)) as archive:
        names = (name for name in archive.namelist() if name.startswith("xl/worksheets/"))
        return any(_FORMULA_WITHOUT_VALUE.search(archive.read(name)) for name in names)


def _rows(sheet: Any, formulas: Any | None) -> Iterator[list[object]]:
    if formulas is None:
        yield from map(list, sheet.values)
        return
    for values, written in zip(sheet.values, formulas.values, strict=True):
        pairs = zip(values, written, strict=True)
        yield [getattr(formula, "text", formula) if value is None else value for value, formula in pairs]


def _shown(value: object) -> object:
    if isinstance(value, datetime) and value.time() == time():
        return value.date()
    return f"{value:.15g}" if isinstance(value, float) else value  # Excel shows 15 digits.
