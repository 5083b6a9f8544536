"""Bytes to text, and back to the same kind of bytes."""

import codecs
from contextlib import suppress

from msgspec import Struct
lazy import chardet

from tether_tui.sources.errors import SourceError

_BOM = "\ufeff"
# These two codecs write the machine's own byte order, so a file's order has to be named to be kept.
_BYTE_ORDERS = {"utf-16": ("utf-16-le", "utf-16-be"), "utf-32": ("utf-32-le", "utf-32-be")}


class Decoded(Struct, frozen=True):
    name: str
    text: str  # with its own line ends, and without a byte order mark
    encoding: str
    has_bom: bool
    original: bytes

    @property
    def label(self) -> str:
        """The encoding's name, or nothing for UTF-8."""
        return "" if self.encoding == "utf-8" else self.encoding.upper().replace("WINDOWS", "Windows")

    def encode(self, text: str) -> bytes:
        """`text` as the file would hold it. Refuses rather than change any other byte of the file."""
        try:
            if self._encoded(self.text) == self.original:
                return self._encoded(text)
            problem = "could not be written back byte for byte"
        except UnicodeEncodeError as error:
            problem = f"cannot hold {error.object[error.start]!r}"
        raise SourceError(f"{self.name} is in {self.label or 'UTF-8'}, and {problem}.")

    def _encoded(self, text: str) -> bytes:
        return (_BOM * self.has_bom + text).encode(self.encoding)


def decode_text(data: bytes, name: str) -> Decoded:
    if b"\0" not in data:
        with suppress(SourceError):
            return _decoded(data, name, "utf-8")
    # chardet weighs only the start of what it is given, and lines of ASCII say nothing about a code page.
    lines = [data] if b"\0" in data else [line for line in data.split(b"\n") if not line.isascii()]
    if sum(line.decode(errors="ignore").encode() == line for line in lines) > max(1, len(lines) / 2):
        return _decoded(data, name, "utf-8")  # For one stray byte, chardet would garble all the other lines.
    telling = b"\n".join(lines)
    encoding = chardet.detect(
        telling,
        encoding_era=chardet.EncodingEra.MODERN_WEB | chardet.EncodingEra.LEGACY_ISO,
        max_bytes=len(telling),
        prefer_superset=True,
        no_match_encoding=None,
    )["encoding"]
    if encoding is None:
        raise SourceError(f"{name} is not a text file.")
    return _decoded(data, name, _exact_codec(encoding, data))


def _exact_codec(encoding: str, data: bytes) -> str:
    """A codec that leaves the byte order mark in the text."""
    codec = codecs.lookup(encoding).name
    if codec in _BYTE_ORDERS:
        return _BYTE_ORDERS[codec][not data.startswith(b"\xff")]
    return "utf-8" if codec.startswith("utf-8") else encoding


def _decoded(data: bytes, name: str, encoding: str) -> Decoded:
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        raise SourceError(f"{name} looks like {encoding}, but is damaged at byte {error.start:,}.") from None
    return Decoded(name, text.removeprefix(_BOM), encoding, text.startswith(_BOM), data)
