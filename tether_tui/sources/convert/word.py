"""A Word document as Markdown, with its tables, footnotes and comments."""

from io import BytesIO
from typing import Any
from zipfile import ZipFile

import mammoth

from tether_tui.core import limits
from tether_tui.sources.convert.exchange import Converted, Job, ProgressNote
from tether_tui.sources.convert.html import markdown_of
from tether_tui.sources.errors import SourceError


def convert(job: Job, progress: ProgressNote) -> Converted:
    with ZipFile(BytesIO(job.data)) as archive:
        markup = sum(member.file_size for member in archive.infolist() if member.filename.endswith(".xml"))
    if markup > limits.WORD_MARKUP_BYTES:
        raise SourceError(limits.too_large(f"Unpacked, the markup of {job.name}", limits.WORD_MARKUP_BYTES))
    result = mammoth.convert_to_html(
        BytesIO(job.data),
        style_map="comment-reference => sup",
        include_embedded_style_map=False,
        convert_image=_described,
    )
    text = markdown_of(result.value)
    if any("oMath" in warning.message for warning in result.messages):
        return Converted(f"{text}\n\n(Its equations could not be read.)", "Word, without its equations")
    return Converted(text, "Word")


def _described(image: Any) -> list[Any]:
    return [mammoth.html.text(f"(image: {image.alt_text})" if image.alt_text else "(image)")]
