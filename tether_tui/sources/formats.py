"""What kind of thing some bytes are."""

import re
from enum import Enum


class Format(Enum):
    TEXT = "text"
    IMAGE = "image"
    PDF = "pdf"
    OFFICE = "office"
    HTML = "html"
    NOTEBOOK = "notebook"


OLD_OFFICE_SIGNATURE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"

_SIGNATURES = {
    Format.IMAGE: re.compile(
        rb"\x89PNG\r\n|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP|BM....\0\0\0\0|II\*\0|MM\0\*|\0...ftyp(avif|hei[cx])",
        re.DOTALL,
    ),
    Format.PDF: re.compile(rb"(\xef\xbb\xbf)?\s{0,1000}%PDF-\d"),
    Format.OFFICE: re.compile(rb"PK\x03\x04|" + OLD_OFFICE_SIGNATURE),
}
_SUFFIXES = {".html": Format.HTML, ".htm": Format.HTML, ".xhtml": Format.HTML, ".ipynb": Format.NOTEBOOK}


def format_of(data: bytes, name: str) -> Format:
    """Binary formats are told by their first bytes, and formats that are also text by their names."""
    for candidate, signature in _SIGNATURES.items():
        if signature.match(data):
            return candidate
    return _SUFFIXES.get("." + name.rpartition(".")[2].lower(), Format.TEXT)
