"""One GET of a URL that a user or a model has named: no key, no cookie, and bounded in size and time."""

import asyncio
import ipaddress
import socket
import urllib.request
import zlib
from contextlib import suppress

import httpx
from msgspec import Struct

from tether_tui import __version__
from tether_tui.core import limits
from tether_tui.core.text import duration, one_line
from tether_tui.core.threads import stoppable
from tether_tui.sources.errors import SourceError

_HEADERS = {
    "user-agent": f"Mozilla/5.0 (compatible; tether/{__version__})",
    "accept": "text/markdown, text/html;q=0.9, */*;q=0.8",
    "accept-encoding": "gzip",
}
_GZIP_OR_ZLIB = 32 + zlib.MAX_WBITS
_NAT64 = ipaddress.ip_network("64:ff9b::/96")


class PrivateAddressError(SourceError):
    """A URL leads to this machine or a private network, and only public sites were allowed."""

    def __init__(self, url: httpx.URL, address: str) -> None:
        super().__init__(f"{site_of(url)} is at {address}, which is not a public address.")
        self.url = url
        self.address = address


class Redirect(Struct, frozen=True):
    url: httpx.URL


class Download(Struct, frozen=True):
    url: httpx.URL
    data: bytes
    media_type: str
    charset: str | None


def parse_url(text: str) -> httpx.URL:
    try:
        url = httpx.URL(text.strip())
        host = url.host
    except (httpx.InvalidURL, ValueError) as error:
        raise SourceError(f"{one_line(text)} is not a valid URL: {str(error).rstrip('.')}.") from None
    if url.scheme not in ("http", "https") or not host or not 0 < (url.port or 80) < 65536:
        raise SourceError(f"{one_line(text)} is not an http or https URL.")
    if url.userinfo:
        raise SourceError(f"The URL of {host} holds a user name or a password, which Tether does not send.")
    return url


def site_of(url: httpx.URL) -> str:
    """The host in ASCII, so that a look-alike letter shows, with its port unless that is the usual one."""
    return url.netloc.decode().lower()


def names_private_host(url: httpx.URL) -> bool:
    """Judges by the name alone, since even looking a name up sends it out of the machine."""
    host = url.host.rstrip(".")
    with suppress(ValueError):
        return not _is_public(host)
    return host == "localhost" or host.endswith(".localhost")


async def download(url: httpx.URL, *, may_be_private: bool) -> Download | Redirect:
    """Follows redirects within the site. The caller decides about one that leaves it."""
    try:
        async with asyncio.timeout(limits.DOWNLOAD_SECONDS):
            for _ in range(limits.REDIRECTS):
                answer = await _get(url, may_be_private)
                if isinstance(answer, Download) or site_of(answer.url) != site_of(url):
                    return answer
                url = answer.url
    except TimeoutError:
        raise SourceError(
            f"{url} took longer than the limit of {duration(limits.DOWNLOAD_SECONDS)}."
        ) from None
    except (httpx.HTTPError, httpx.InvalidURL, OSError, ValueError, zlib.error) as error:
        why = one_line(getattr(error, "strerror", None) or str(error) or type(error).__name__)
        raise SourceError(f"Cannot fetch {url}: {why.rstrip('.')}.") from None
    raise too_many_redirects(url)


def too_many_redirects(url: httpx.URL) -> SourceError:
    return SourceError(f"{url} redirects more than {limits.REDIRECTS} times.")


async def _get(url: httpx.URL, may_be_private: bool) -> Download | Redirect:
    """Connects to the very address that it has checked, so a name cannot lead elsewhere a moment later."""
    proxy, addresses = await stoppable(lambda _: _route(url))
    private = next((address for address in addresses if not _is_public(address)), None)
    if private and not may_be_private:
        raise PrivateAddressError(url, private)
    if private:
        proxy = None
    # A transport, unlike a client, keeps no cookies and takes no credentials from the environment.
    async with await stoppable(lambda _: httpx.AsyncHTTPTransport(proxy=proxy)) as transport:
        *others, last = [url] if proxy else [url.copy_with(host=address) for address in addresses]
        for target in others:
            with suppress(httpx.ConnectError, httpx.ConnectTimeout):
                return await _exchange(transport, url, target, connect_seconds=3)
        return await _exchange(transport, url, last, connect_seconds=None)


def _route(url: httpx.URL) -> tuple[str | None, list[str]]:
    """The proxy that the environment names for this URL, and the addresses of its host."""
    proxies = {} if urllib.request.proxy_bypass(site_of(url)) else urllib.request.getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    try:
        found = socket.getaddrinfo(url.raw_host, None, type=socket.SOCK_STREAM)
    except socket.gaierror:
        # Behind a proxy, public names often do not resolve here. A name with no dot is never public.
        if not proxy or "." not in url.host.rstrip(".") or names_private_host(url):
            raise
        found = []
    addresses = list(dict.fromkeys(str(entry[4][0]) for entry in found))
    return (f"http://{proxy}" if proxy and "://" not in proxy else proxy), addresses


def _is_public(text: str) -> bool:
    address = ipaddress.ip_address(text)
    if isinstance(address, ipaddress.IPv6Address):  # Several kinds of IPv6 address carry an IPv4 one.
        carried = ipaddress.IPv4Address(address.packed[-4:]) if address in _NAT64 else None
        address = address.ipv4_mapped or address.sixtofour or carried or address
    is_site_local = isinstance(address, ipaddress.IPv6Address) and address.is_site_local
    return address.is_global and not (address.is_multicast or address.is_reserved or is_site_local)


async def _exchange(
    transport: httpx.AsyncHTTPTransport, url: httpx.URL, target: httpx.URL, connect_seconds: float | None
) -> Download | Redirect:
    extensions: dict[str, object] = {"timeout": {"connect": connect_seconds}}
    if target != url:
        extensions["sni_hostname"] = url.raw_host.decode()
    request = httpx.Request("GET", target, headers={"host": site_of(url), **_HEADERS}, extensions=extensions)
    response = await transport.handle_async_request(request)
    try:
        if response.has_redirect_location:
            return Redirect(parse_url(str(url.join(response.headers["location"]))))
        if not response.is_success:
            raise SourceError(f"{url} answered {response.status_code} {one_line(response.reason_phrase)}.")
        media_type = response.headers.get("content-type", "").partition(";")[0].strip().lower()
        return Download(url, await _body(response, url), media_type, response.charset_encoding)
    finally:
        await response.aclose()


async def _body(response: httpx.Response, url: httpx.URL) -> bytes:
    """Unpacks the body itself, because httpx would unpack each piece whole before its size could be seen."""
    too_large = SourceError(limits.too_large(url, limits.DOWNLOAD_BYTES))
    if int(response.headers.get("content-length", 0)) > limits.DOWNLOAD_BYTES:
        raise too_large
    body = bytearray()
    async for piece in response.aiter_raw():
        body += piece
        if len(body) > limits.DOWNLOAD_BYTES:
            raise too_large
    packing = response.headers.get("content-encoding", "").lower()
    if packing not in ("gzip", "x-gzip", "deflate"):
        return bytes(body)
    data = await stoppable(
        lambda _: zlib.decompressobj(_GZIP_OR_ZLIB).decompress(body, limits.DOWNLOAD_BYTES + 1)
    )
    if len(data) > limits.DOWNLOAD_BYTES:
        raise too_large
    return data
