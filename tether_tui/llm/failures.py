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
_BAD_KEY = r"api.?key.{0,20}(not valid|invalid)|(incorrect|invalid|wrong) .{0,3}api.?key"
_OUT_OF_CREDIT = r"insufficient.(quota|balance|credits)|credit balance"
_PASSING = r"overloaded|rate.?limit|server.error|api_error|unavailable|timed? ?out|try again"
_REFUSAL = (
    r"support|not (allowed|permitted|enabled|available|valid)|requires|unrecognized|unknown"
    r"|extra.(inputs|forb)"
    r"|invalid (value|argument|schema)|deprecated|unavailable|must be|may only|cannot|does not match"
)
_FEATURES: dict[Feature, str] = {
    "usage": r"stream_options",
    "summaries": r"reasoning.summar",
    "adaptive_thinking": r"adaptive|thinking.?level|effort parameter",
    "sampling": r"temperature|top_p",
    "schema": r"response_?format|json_?schema|output_config\.format|text\.format|response.mime.type",
    "tools": r"support (tool|function)|tools param|tool.choice|(tool|function) calling|\btools\W* (is|are) ",
    "thinking": r"thinking|reasoning.?effort|encrypted.content|support reasoning",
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
    if status in (400, 404, 422, 500) and failure.kind == "provider" and re.search(_REFUSAL, text, re.I):
        refused = next(
            (feature for feature, words in _FEATURES.items() if re.search(words, text, re.I)), None
        )
        failure = replace(failure, refused=refused)
    return replace(failure, retry_after=_retry_after(headers, text))


def from_stream(payload: Any) -> Failure:
    """Describes an error that arrived inside a 200 response."""
    text = jsontext.dump(payload)
    code = re.search(r'"(?:status_)?code":"?([45]\d\d)\b', text)
    said = one_line(_message_of(payload) or text, _MESSAGE_LIMIT)
    return _classify(said, text, int(code[1]) if code else 503 if re.search(_PASSING, text, re.I) else 400)


def not_a_stream(body: bytes) -> Failure:
    said = message_in(body.decode(errors="replace"))
    return Failure(
        "protocol", f"The server answered, but not with a stream: {said}", "Check the URL and the wire."
    )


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
            return next(
                filter(None, (_message_of(value.get(key)) for key in ("error", "message", "detail"))), ""
            )
    return ""


def _classify(message: str, evidence: str, status: int) -> Failure:
    if status == 402 or re.search(_OUT_OF_CREDIT, evidence, re.I):
        return Failure("provider", message, "Add credit with the provider, or choose another model.")
    if status == 401 or re.search(_BAD_KEY, evidence, re.I):
        return Failure(
            "auth", message, "Check the key: `tether doctor` shows where it comes from, /login sets it."
        )
    if status == 429:
        return Failure("rate_limit", message, "Wait and try again, or choose another model.", retryable=True)
    if re.search(_OVERFLOW, evidence, re.I):
        return Failure(
            "context", message, "The model cannot hold this much. Shorten it, or choose a larger model."
        )
    if status == 404:
        return Failure("provider", message, "Check the URL and the model's name: `tether models` lists them.")
    if status in (408, 409) or status >= 500:
        return Failure(
            "provider", message, "The fault is at the provider. Try again shortly.", retryable=True
        )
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
