"""A download as the readable text of its page, or as the document that it is."""

import re
from contextlib import suppress

from tether_tui.core import limits
from tether_tui.core.messages import Attachment
from tether_tui.sources.convert.exchange import Converted
from tether_tui.sources.download import (
    Download,
    PrivateAddressError,
    download,
    parse_url,
    too_many_redirects,
)
from tether_tui.sources.errors import NoTextError
from tether_tui.sources.formats import Format, format_of
from tether_tui.sources.readers import DocumentReader, text_attachment

_PAGE_TYPES = ("text/html", "application/xhtml+xml")
_START_OF_PAGE = re.compile(rb"\s*<(!doctype html|html)", re.IGNORECASE)


async def download_named(text: str, *, may_be_private: bool) -> Download:
    """Follows every redirect of a URL that the user named, but never from a public site to a private one."""
    url = parse_url(text)
    for _ in range(limits.REDIRECTS):
        try:
            answer = await download(url, may_be_private=False)
            may_be_private = False
        except PrivateAddressError as error:
            if not may_be_private or error.url != url:
                raise
            answer = await download(url, may_be_private=True)
        if isinstance(answer, Download):
            return answer
        url = answer.url
    raise too_many_redirects(url)


def page_attachment(page: Download, name: str, reader: DocumentReader) -> Attachment:
    format = _format(page)
    if format in (Format.IMAGE, Format.PDF):
        return reader.attachment(page.data, name, format)
    converted = page_text(page, reader)
    return text_attachment(name, converted.text, converted.title or converted.detail)


def page_text(page: Download, reader: DocumentReader) -> Converted:
    format, data, url = _format(page), page.data, str(page.url)
    if page.charset and format in (Format.TEXT, Format.HTML):
        data = _in_utf8(data, page.charset)
    try:
        return reader.text(data, url, format, url)
    except NoTextError:
        if format is not Format.HTML:
            raise
        raise NoTextError(
            f"{url} has no text in it.", "It may need JavaScript, which Tether does not run."
        ) from None


def _format(page: Download) -> Format:
    """The server's word decides what is a page, so that a raw view of an HTML file stays as it is."""
    format = format_of(page.data, page.url.path)
    if format not in (Format.TEXT, Format.HTML, Format.NOTEBOOK):
        return format
    if page.media_type in _PAGE_TYPES or (not page.media_type and _START_OF_PAGE.match(page.data)):
        return Format.HTML
    return Format.TEXT if format is Format.HTML else format


def _in_utf8(data: bytes, charset: str) -> bytes:
    """Browsers read Latin-1 as Windows-1252, and pages rely on that."""
    is_latin = charset.lower() in ("iso-8859-1", "latin1", "us-ascii")
    with suppress(LookupError):
        return data.decode("cp1252" if is_latin else charset, "replace").encode(errors="replace")
    return data
