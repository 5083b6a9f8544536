"""The text of a PDF, page by page."""

import pypdfium2

from tether_tui.core.text import counted, with_plain_newlines
from tether_tui.sources.convert.exchange import Converted, Job, ProgressNote
from tether_tui.sources.errors import SourceError

_ENCRYPTED = (pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY)
_LINE_END_HYPHEN = "\ufffe"  # what PDFium leaves where it has joined a word that a line break split


def convert(job: Job, progress: ProgressNote) -> Converted:
    try:
        document = pypdfium2.PdfDocument(job.data)
    except pypdfium2.PdfiumError as error:
        if error.err_code in _ENCRYPTED:
            raise SourceError(f"{job.name} is encrypted.", "Save a copy without the password.") from None
        raise
    with document:
        document.init_forms()
        pages = []
        for index in range(len(document)):
            progress(f"page {index + 1:,} of {len(document):,}")
            pages.append(_text_of(document, index))
    detail = counted(len(pages), "page")
    if not any(pages):
        return Converted(detail=f"{detail}, scanned", pages=len(pages))
    if blank := pages.count(""):
        detail += f", {blank:,} scanned or blank"
    numbered = (f"[Page {number}]\n{text or '(no text)'}" for number, text in enumerate(pages, 1))
    return Converted("\n\n".join(numbered), detail, pages=len(pages))


def _text_of(document: pypdfium2.PdfDocument, index: int) -> str:
    page = document[index]
    if document.formenv:  # What was typed into a form is part of the page only once it has been flattened.
        pypdfium2.raw.FPDFPage_Flatten(page, pypdfium2.raw.FLAT_NORMALDISPLAY)
        page.close()
        page = document[index]
    text: str = page.get_textpage().get_text_range()
    page.close()
    return with_plain_newlines(text).replace(_LINE_END_HYPHEN, "-").replace("\0", "").strip()
