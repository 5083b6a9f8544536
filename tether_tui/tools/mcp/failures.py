"""Puts the SDK's errors into words that name the cause."""

import shlex

import httpx2
from mcp.client import oauth
from mcp.shared.exceptions import ConnectionClosedError, MCPError
from pydantic import ValidationError

from tether_tui.core import jsontext
from tether_tui.core.errors import root_cause
from tether_tui.core.text import one_line
from tether_tui.tools.mcp.setup import Setup


def explained(error: BaseException, setup: Setup, refusal: httpx2.Response | None = None) -> str:
    cause = root_cause(error)
    if isinstance(cause, ConnectionClosedError) and cause.__cause__:
        cause = cause.__cause__
    match cause:
        case oauth.AuthorizationRequiredError():
            status = cause.response.status_code if cause.response else 401
            login = f"tether mcp login {shlex.quote(setup.name)}"
            if cause.challenge and cause.challenge.insufficient_scope:
                scopes = " ".join(cause.challenge.scopes or ())
                return f"It needs more scopes (HTTP {status}): {scopes}. Add them to `oauth`, then `{login}`."
            return f"It needs a sign-in (HTTP {status}). Choose it in /tools, or run `{login}`."
        case oauth.PreRegistrationRequiredError():
            return f"{cause.issuer} does not let Tether register. Give the server `oauth` with a `clientId`."
        case oauth.OAuthError():
            return f"Signing in failed: {one_line(': '.join(filter(None, [str(cause), cause.description])))}"
        case httpx2.HTTPStatusError(response=response):
            return _refused(response)
        case httpx2.ConnectError() | httpx2.ConnectTimeout():
            return f"Cannot connect to {cause.request.url.netloc.decode()}: {_deepest_reason(cause)}."
        case ConnectionClosedError() | httpx2.NetworkError() | httpx2.RemoteProtocolError():
            return "It exited." if setup.settings.command else "It closed the connection."
        case TimeoutError():
            return "It did not answer in time."
        case OSError(filename=name) if name:
            return f"Cannot start it: {name}: {cause.strerror}."
        case ValidationError():
            fault = cause.errors()[0]
            return f"Its answer is not valid MCP: {'.'.join(map(str, fault['loc']))}: {fault['msg']}."
    words = str(cause) or type(cause).__name__
    if isinstance(cause, MCPError) and cause.error.data:  # such as a page that must be visited first
        words += f" {one_line(jsontext.dump(cause.error.data), 2000)}"
    return f"{_refused(refusal)} ({words})" if refusal else words


def _refused(response: httpx2.Response) -> str:
    status = f"HTTP {response.status_code} {response.reason_phrase}".strip()
    if response.status_code in (404, 405):
        return f"{status} at {response.url.path}. Check the path, which often ends in /mcp."
    return f"{status}. Check its `headers`." if response.status_code in (401, 403) else f"{status}."


def _deepest_reason(error: BaseException) -> str:
    deeper = error.__cause__ or error.__context__
    reason = _deepest_reason(root_cause(deeper)) if isinstance(deeper, Exception) else ""
    is_refused = isinstance(error, ConnectionRefusedError)
    return "nothing is listening there" if is_refused else reason or str(error) or "no answer"
