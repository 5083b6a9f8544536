"""Turns whatever a server says went wrong into a Failure, with the next step."""

import re
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any
lazy import html
lazy from email.utils import parsedate_to_datetime

from msgspec.structs import replace

from tether_tui.core import jsontext
from tether_tui.core.errors import Failure
from tether_tui.core.request import Request
from tether_tui.core.text import one_line
from tether_tui.llm.refusals import mentions, refused_feature

_MESSAGE_LIMIT = 1000
_OVERFLOW = (
    r"context.{0,20}(length|window|size|limit)|(prompt|input|messages) is too long|maximum prompt length"
    r"|exceeds? the maximum number of tokens|reduce the length of the messages|too_many_prompt_tokens"
    r"|exceeded model token limit|range of input length|prompt exceeds max length|.inputs. tokens \+"
)
_TOO_LARGE = r"request.too.large"  # even as a 429: it alone is over a minute's allowance
_TOO_MANY_TOOLS = r"tools\W+ ?(array too long|maximum number of items)|too many (tools|function)"
_BAD_KEY = (
    r"api.?key.{0,20}(not valid|invalid)|(incorrect|invalid|wrong) .{0,3}api.?key"
    r"|token.{0,40}(has|is) expired|expired.?token"
)
_OUT_OF_CREDIT = r"insufficient.(quota|balance|credits)|credit.balance|exceeded_current_quota"
# These come as a 429 too, but last for hours or weeks. The numbers are Z.ai's codes.
_OUT_OF_QUOTA = (
    r"spend_limit|usage_limit_|specified.{0,20} usage limits|billing_hard_limit|\"quotaId\": ?\"\w*PerDay"
    r"|\"code\": ?\"?(1113|130[89]|131[013-9]|132[01])\b"
)
_ABOUT_THE_MODEL = r"\bmodel\b|^models/"
_PASSING = r"overloaded|rate.?limit|server.error|api_error|unavailable|timed? ?out|try again"
FEWER_TOOLS = "Switch some off with /tools or `tools_off`, or choose another model."


def from_response(
    status: int, headers: Mapping[str, str], body: bytes, request: Request | None = None
) -> Failure:
    """Describes a response that is not a success."""
    text = body.decode(errors="replace")
    said = message_in(text) or "no reason was given"
    if 300 <= status < 400:
        where = one_line(headers.get("location", "elsewhere"))
        hint = "Redirects are not followed, so that a key stays with its server. Use the new URL."
        return Failure("provider", f"The server redirects to {where} (HTTP {status}).", hint)
    failure = _classify(f"{said} (HTTP {status})", text, status, names_model=request is not None)
    if (verdict := headers.get("x-should-retry")) in ("true", "false") and failure.kind != "limit":
        failure = replace(failure, retryable=verdict == "true")
    if request:
        parameter, code = _parameter_and_code(text)
        refused = refused_feature(status, said, parameter, code, request)
        # A prompt can be too long merely because of the room that was asked for the reply.
        if failure.kind == "provider" or (failure.kind == "context" and refused == "default_limit"):
            failure = replace(failure, refused=refused)
        if failure.refused == "tool_schema" and parameter not in said:
            failure = replace(failure, message=f"{parameter}: {failure.message}")
    return replace(failure, retry_after=_retry_after(headers, text))


def from_stream(payload: Any) -> Failure:
    """Describes an error that arrived inside a 200 response."""
    text = jsontext.dump(payload)
    said = one_line(_message_of(payload) or text, _MESSAGE_LIMIT)
    return _classify(said, text, _implied_status(text), names_model=True)


def not_a_stream(body: bytes) -> Failure:
    message = f"The server answered, but not with a stream: {message_in(body.decode(errors='replace'))}"
    return Failure("protocol", message, "Check the URL and the wire.")


def message_in(body: str) -> str:
    with suppress(ValueError):
        body = _message_of(jsontext.parse(body)) or body
    if re.match(r"\s*<(!doctype|html|head|body)", body, re.I):
        title = re.search(r"<(?:title|h1)[^>]*>([^<]+)", body, re.I)
        body = html.unescape(title[1]) if title else "a web page"
    return one_line(body, _MESSAGE_LIMIT)


def _message_of(value: Any) -> str:
    match value:
        case str():
            return value
        case list():
            return "; ".join(filter(None, map(_message_of, value)))
        case {"metadata": {"raw": str(raw)}} if raw:
            return message_in(raw)
        case {"loc": list(place), "msg": str(problem)}:
            return f"{'.'.join(map(str, place))}: {problem}"
        case dict():
            messages = (_message_of(value.get(key)) for key in ("error", "message", "detail"))
            return next(filter(None, messages), "")
    return ""


def _implied_status(text: str) -> int:
    if code := re.search(r'"(?:status_)?code":"?([45]\d\d)\b', text):
        return int(code[1])
    return 503 if mentions(_PASSING, text) else 400


def _parameter_and_code(body: str) -> tuple[str, str]:
    with suppress(ValueError, AttributeError):
        document = jsontext.parse(body)
        error = document.get("error", document)
        return one_line(str(error.get("param") or "")), str(error.get("code") or "")
    return "", ""


def _classify(message: str, evidence: str, status: int, *, names_model: bool) -> Failure:
    if status == 402 or mentions(_OUT_OF_CREDIT, evidence):
        return Failure("provider", message, "Add credit with the provider, or choose another model.")
    if mentions(_OUT_OF_QUOTA, evidence):
        hint = "A quota or spend limit is used up. Raise it, wait until it resets, or choose another model."
        return Failure("limit", message, hint)
    if mentions(_TOO_MANY_TOOLS, message):
        return Failure("limit", message, FEWER_TOOLS)
    if status == 401 or mentions(_BAD_KEY, evidence):
        hint = "Check the key: `tether doctor` shows where it comes from, /login sets it."
        return Failure("auth", message, hint)
    if status == 413 or mentions(_TOO_LARGE, evidence):
        hint = "The provider does not take this much at once. Shorten it, or choose another model."
        return Failure("context", message, hint)
    if status == 429:
        return Failure("rate_limit", message, "Wait and try again, or choose another model.", retryable=True)
    if mentions(_OVERFLOW, evidence):
        hint = "The model cannot hold this much. Shorten it, or choose a larger model."
        return Failure("context", message, hint)
    if status == 404:
        return Failure("provider", message, _not_found_hint(message, names_model))
    if status in (408, 409) or status >= 500:
        hint = "The fault is at the provider. Try again shortly."
        return Failure("provider", message, hint, retryable=True)
    return Failure("provider", message, "Change the request, or choose another model.")


def _not_found_hint(message: str, names_model: bool) -> str:
    """A server that speaks of the model has understood the request, so its URL is right."""
    url, model = "the URL, which often ends in /v1", "the model's name: `tether models` lists them"
    if not names_model:
        return f"Check {url}."
    return f"Check {model}." if mentions(_ABOUT_THE_MODEL, message) else f"Check {url}, and {model}."


def _retry_after(headers: Mapping[str, str], body: str) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if re.fullmatch(r"\d{1,12}(\.\d+)?", value := headers.get(name, "").strip()):
            return float(value) * unit
    if date := headers.get("retry-after"):
        with suppress(ValueError):
            return max(0, parsedate_to_datetime(date).timestamp() - time.time())
    delay = re.search(r'"retryDelay":\s*"(\d{1,12}(\.\d+)?)s"', body)
    return float(delay[1]) if delay else None
