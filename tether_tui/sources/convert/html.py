"""The readable text of a page, as Markdown."""

import re
from html import unescape

import html_to_markdown
from html_to_markdown import ConversionOptions, PreprocessingOptions

from tether_tui.core.text import one_line
from tether_tui.sources.convert.exchange import Converted, Job, ProgressNote

_TITLE = re.compile(r"<title[^<>]*>([^<]*)", re.IGNORECASE)
_FURNITURE = ["nav", "[role=navigation]", "[role=search]", "[role=banner]", "[role=contentinfo]", "svg"]


def convert(job: Job, progress: ProgressNote) -> Converted:
    page = job.data.decode()
    found = _TITLE.search(page)
    title = one_line(unescape(found[1])) if found else ""
    text = markdown_of(page, job.url)
    return Converted(f"Title: {title}\n\n{text}" if text and title else text, "text of the page", title)


def markdown_of(html: str, url: str | None = None) -> str:
    options = ConversionOptions(
        base_url=url,
        compact_tables=True,
        extract_metadata=False,
        exclude_selectors=_FURNITURE,
        hidden_content="reachable",  # The other tabs of a code sample belong to the page too.
        inline_data_media="alt_text_only",
        # Some sites wrap the whole of every page in a form.
        preprocessing=PreprocessingOptions(remove_forms=False),
    )
    return (html_to_markdown.convert(html, options).content or "").strip()
