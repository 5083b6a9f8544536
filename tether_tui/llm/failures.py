"""Turns whatever a server says went wrong into a Failure, with the next step."""

import html
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from tether_tui.core import jsontext
from tether_tui.core.errors import Failure, Feature
from tether_tui.core.text import one_line

_MESSAGE_LIMIT = 1000
_OVERFLOW = (
    r"context.{0,20}(length|window|size|limit)|(prompt|input) is too long|maximum prompt length"
    r"|exceeds? the maximum number of tokens|reduce the length of the messages"
    r"|exceeded model token limit|range of input length"
)
_TOO_LARGE = r"request.too.large"  # even as a 429: it alone is over a minute's allowance
_BAD_KEY = r"api.?key.{0,20}(not valid|invalid)|(incorrect|invalid|wrong) .{0,3}api.?key"
_OUT_OF_CREDIT = r"insufficient.(quota|balance|credits)|credit balance"
_PASSING = r"overloaded|rate.?limit|server.error|api_error|unavailable|timed? ?out|try again"
_REFUSAL = (
    r"support|not (allowed|permitted|enabled|available|valid)|requires|unrecognized|unknown"
    r"|extra.(inputs|forb)|invalid\W+(value|argument|schema|signature|think)|is invalid|deprecated"
    r"|unavailable|must be|may only|only \S+ is allowed|cannot|could not be verified|does not match"
    r"|too complex|corrupted|between_tools"
)
# The first match wins, and a complaint about one feature often names another further down.
_FEATURES: dict[Feature, str] = {
    "usage": r"stream_options",
    "summaries": r"reasoning.summar",
    "sampling": r"temperature|top_p",
    "adaptive_thinking": r"adaptive|thinking.?level|effort parameter|think value|only works in thinking",
    "schema": (
        r"response_?format|json_?schema|json mode|output_config\.format|text\.format|response.mime.type"
        r"|schema is too complex"
    ),
    "tools": (
        r"support (tool|function)|tools param|tool.choice|(tool|function) calling|\btools\W* (is|are) "
        r"|tool call context circulation"  # Gemini 2 takes tools or web search, but not both
    ),
    "thinking": (
        r"thinking|reasoning.?effort|support reasoning|reasoning is mandatory"
        r"|encrypted.content|thought.signature"
    ),
}


def from_response(status: int, headers: Mapping[str, str], body: bytes) -> Failure:
    """Describes a response that is not a success."""
    text = body.decode(errors="replace")
    said = message_in(text) or "no reason was given"
    if 300 <= status < 400:
        where = one_line(headers.get("location", "elsewhere"))
        hint = "Redirects are not followed, so that a key stays with its server. Use the new URL."
        return Failure("provider", f"The server redirects to {where} (HTTP {status}).", hint)
    failure = _classify(f"{said} (HTTP {status})", text, status)
    if (verdict := headers.get("x-should-retry")) in ("true", "false"):
        failure = replace(failure, retryable=verdict == "true")
    if status in (400, 404, 422, 500) and failure.kind == "provider":
        failure = replace(failure, refused=_refused_feature(text))
    return replace(failure, retry_after=_retry_after(headers, text))


def from_stream(payload: Any) -> Failure:
    """Describes an error that arrived inside a 200 response."""
    text = jsontext.dump(payload)
    said = one_line(_message_of(payload) or text, _MESSAGE_LIMIT)
    return _classify(said, text, _implied_status(text))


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


def _mentions(pattern: str, text: str) -> bool:
    return re.search(pattern, text, re.I) is not None


def _implied_status(text: str) -> int:
    if code := re.search(r'"(?:status_)?code":"?([45]\d\d)\b', text):
        return int(code[1])
    return 503 if _mentions(_PASSING, text) else 400


def _refused_feature(text: str) -> Feature | None:
    if not _mentions(_REFUSAL, text):
        return None
    return next((feature for feature, words in _FEATURES.items() if _mentions(words, text)), None)


def _classify(message: str, evidence: str, status: int) -> Failure:
    if status == 402 or _mentions(_OUT_OF_CREDIT, evidence):
        return Failure("provider", message, "Add credit with the provider, or choose another model.")
    if status == 401 or _mentions(_BAD_KEY, evidence):
        hint = "Check the key: `tether doctor` shows where it comes from, /login sets it."
        return Failure("auth", message, hint)
    if _mentions(_TOO_LARGE, evidence):
        hint = "The provider does not take this much at once. Shorten it, or choose another model."
        return Failure("context", message, hint)
    if status == 429:
        return Failure("rate_limit", message, "Wait and try again, or choose another model.", retryable=True)
    if _mentions(_OVERFLOW, evidence):
        hint = "The model cannot hold this much. Shorten it, or choose a larger model."
        return Failure("context", message, hint)
    if status == 404:
        hint = "Check the URL, which often ends in /v1, and the model's name: `tether models` lists them."
        return Failure("provider", message, hint)
    if status in (408, 409) or status >= 500:
        hint = "The fault is at the provider. Try again shortly."
        return Failure("provider", message, hint, retryable=True)
    return Failure("provider", message, "Change the request, or choose another model.")


def _retry_after(headers: Mapping[str, str], body: str) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if re.fullmatch(r"\d{1,12}(\.\d+)?", value := headers.get(name, "").strip()):
            return float(value) * unit
    if date := headers.get("retry-after"):
        from email.utils import parsedate_to_datetime

        with suppress(ValueError):
            return max(0, parsedate_to_datetime(date).timestamp() - time.time())
    delay = re.search(r'"retryDelay":\s*"(\d{1,12}(\.\d+)?)s"', body)
    return float(delay[1]) if delay else None
