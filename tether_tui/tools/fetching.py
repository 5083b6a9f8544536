"""The tool that reads a page of the web."""

import threading
from contextlib import closing
from typing import ClassVar

import httpx
from pydantic import Field

from tether_tui.core import limits
from tether_tui.core.messages import Citation
from tether_tui.core.text import quantity
from tether_tui.core.threads import stoppable
from tether_tui.sources.download import (
    Download,
    PrivateAddressError,
    Redirect,
    download,
    names_private_host,
    parse_url,
    site_of,
    too_many_redirects,
)
from tether_tui.sources.pages import page_text
from tether_tui.sources.readers import DocumentReader
from tether_tui.tools.builtin import Builtin, ToolContext
from tether_tui.tools.tool import Output, Plan, Progress, ToolError

_PART_CHARACTERS = limits.TOOL_OUTPUT_CHARACTERS - 200  # leaves room for the note about the rest


class FetchUrl(Builtin):
    """Fetch a web page as Markdown, or a document such as a PDF as text. It runs no JavaScript."""

    name: ClassVar = "fetch_url"
    is_read_only: ClassVar = True
    url: str = Field(description="An http or https URL")
    offset: int = Field(0, ge=0, description="How many characters to skip, to read on in a long page")

    def plan(self, context: ToolContext) -> Plan:
        return self._plan(parse_url(self.url), ())

    def _plan(self, url: httpx.URL, came_from: tuple[str, ...], private_address: str = "") -> Plan:
        """Each site on the way gets a plan, and so an approval, of its own."""
        site = site_of(url)
        is_private = bool(private_address) or names_private_host(url)

        async def run(_: Progress) -> Output | Plan:
            try:
                answer = await download(url, may_be_private=is_private)
            except PrivateAddressError as error:
                return self._plan(url, came_from, error.address)
            if not isinstance(answer, Redirect):
                return await stoppable(lambda abandoned: self._output(answer, abandoned))
            if len(came_from) >= limits.REDIRECTS:
                raise too_many_redirects(url)
            return self._plan(answer.url, (*came_from, site))

        title = (
            f"Follow a redirect from {came_from[-1]} to {site}" if came_from else f"Fetch a page from {site}"
        )
        if private_address:
            title += f", which is at the private address {private_address}"
        elif is_private:
            title += ", on this machine or a private network"
        return Plan(
            title,
            run,
            preview=str(url),
            scope=site,
            covers=site,
            needs_exact_rule=is_private,
            # Whoever owns a public name chooses where it leads, so no permission for the name covers this.
            is_sensitive=bool(private_address),
        )

    def _output(self, page: Download, abandoned: threading.Event) -> Output:
        with closing(DocumentReader(abandoned)) as reader:
            converted = page_text(page, reader)
        length, end = len(converted.text), self.offset + _PART_CHARACTERS
        if self.offset and self.offset >= length:
            raise ToolError(f"The page has only {length:,} characters.")
        text = converted.text[self.offset : end]
        if end < length:
            text += f"\n[Cut after {end:,} of {length:,} characters. Use offset={end} to read on.]"
        citation = Citation(str(page.url), converted.title or site_of(page.url))
        return Output(text, summary=quantity(len(page.data), "B"), citations=(citation,))
