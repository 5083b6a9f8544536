"""From the bytes of one file to what a model can read. Attachments and the file tools share this."""

import threading
from collections.abc import Iterable
from contextlib import closing
from functools import partial

from msgspec.structs import replace

from tether_tui.core import limits
from tether_tui.core.messages import Attachment
from tether_tui.core.text import encodable, with_plain_newlines
from tether_tui.core.threads import stoppable
from tether_tui.sources.convert.exchange import Converted, Job, ProgressNote
from tether_tui.sources.converter import Converter
from tether_tui.sources.decoding import decode_text
from tether_tui.sources.errors import NoTextError, SourceError
from tether_tui.sources.formats import Format, format_of
from tether_tui.sources.recent import RecentConversions

_PDF = "application/pdf"
_RECENT = RecentConversions()


class DocumentReader:
    """Blocks, so it is used on a thread. Close it afterwards."""

    def __init__(self, abandoned: threading.Event, progress: ProgressNote = lambda _: None) -> None:
        self.progress = progress
        self._abandoned = abandoned
        self._converter = Converter(abandoned)

    def check(self) -> None:
        """Long loops call this, so that they end soon after a stop."""
        if self._abandoned.is_set():
            raise SourceError("Reading was stopped.")

    def close(self) -> None:
        self._converter.close()

    def attachment(self, data: bytes, name: str, format: Format) -> Attachment:
        name = encodable(name)
        if format is Format.IMAGE:
            converted = self._convert(Job(format, name, data))
            image = converted.image or data
            return Attachment(name, converted.media_type, len(image), image, detail=converted.detail)
        if format is Format.PDF and len(data) <= limits.ATTACHMENT_BYTES:
            converted = self._convert(Job(format, name, data))
            if converted.pages <= limits.NATIVE_PDF_PAGES:
                return Attachment(name, _PDF, len(data), data, text=converted.text, detail=converted.detail)
            converted = _with_words(converted, name, format)
        else:
            converted = self.text(data, name, format)
        return text_attachment(name, converted.text, converted.detail)

    def text(self, data: bytes, name: str, format: Format, url: str | None = None) -> Converted:
        name, encoding = encodable(name), ""
        if format is Format.IMAGE:
            raise SourceError(f"{name} is an image, not text.")
        if format in (Format.TEXT, Format.HTML, Format.NOTEBOOK):
            decoded = decode_text(data, name)
            if format is Format.TEXT:
                return Converted(with_plain_newlines(decoded.text), decoded.label)
            data, encoding = decoded.text.encode(), decoded.label
        converted = _with_words(self._convert(Job(format, name, data, url)), name, format)
        return replace(converted, detail=details(converted.detail, encoding))

    def _convert(self, job: Job) -> Converted:
        self.check()
        self.progress(job.name)
        return _RECENT.result_of(job, partial(self._converter.convert, progress=self.progress))


def text_attachment(name: str, text: str, detail: str = "") -> Attachment:
    data = text.encode(errors="replace")
    if len(data) > limits.ATTACHMENT_BYTES:
        raise SourceError(limits.too_large(name, limits.ATTACHMENT_BYTES))
    return Attachment(encodable(name), "text/plain", len(data), data, detail=detail if data else "empty")


def details(*parts: str) -> str:
    return ", ".join(filter(None, parts))


def format_as_source(data: bytes, name: str) -> Format:
    """Among the files of a project, HTML is code to be worked on, not a page to be read."""
    format = format_of(data, name)
    return Format.TEXT if format is Format.HTML else format


def text_of(data: bytes, name: str, abandoned: threading.Event) -> str:
    """What `read_file` shows of a file."""
    with closing(DocumentReader(abandoned)) as reader:
        return reader.text(data, name, format_as_source(data, name)).text


async def with_pdf_text(attachments: Iterable[Attachment]) -> tuple[Attachment, ...]:
    """Reads the PDFs that a program has sent as bare bytes, so that any model can take them."""

    def read(pdf: Attachment, abandoned: threading.Event) -> Attachment:
        with closing(DocumentReader(abandoned)) as reader:
            return reader.attachment(pdf.data, pdf.name, Format.PDF)

    return tuple(
        [
            await stoppable(partial(read, one)) if one.media_type == _PDF and not one.detail else one
            for one in attachments
        ]
    )


def _with_words(converted: Converted, name: str, format: Format) -> Converted:
    if converted.text:
        return converted
    if format is Format.PDF:
        raise NoTextError(f"{name} is scanned: its pages hold no text.", "Run it through OCR first.")
    raise NoTextError(f"{name} has no text in it.")
