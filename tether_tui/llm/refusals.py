"""Works out which part of a request a server has refused."""

import re

from tether_tui.core.errors import Feature
from tether_tui.core.request import EFFORTS, Effort, Request, files_in

# An outage, or a mistake of the model's. Neither says anything about the request.
_PASSING = r"temporar|overloaded|over capacity|try again later|timed? ?out|tool call validation"
# llama.cpp answers 500 when the model or its chat template cannot take a request.
_REFUSED_WITH_500 = r"jinja|template|must alternate|is not supported|unsupported param|schema conversion"
_COMPLAINT = (
    r"support|not (allowed|permitted|enabled|available|valid|a multimodal)|requires|unrecognized|unknown"
    r"|extra.(inputs|forb)|invalid|deprecated|unavailable|(must|should) (be|alternate|have)|may only|cannot"
    r"|only \S+ is allowed|could not be verified|does not match|too (complex|large)|corrupted|between_tools"
    r"|unexpected|mandatory|maximum|unpermitted|missing|limit|conversion"
)
_PARAMETERS: dict[str, Feature] = {
    "temperature": "temperature",
    "top_p": "top_p",
    "stop": "stop",
    "stream_options": "usage",
    "reasoning.summary": "summaries",
    "response_format": "schema",
    "text.format": "schema",
    "text.format.schema": "schema",
    "web_search_options": "web_search",
}
_EFFORT_CODES: dict[str, Feature] = {"unsupported_value": "effort", "unsupported_parameter": "thinking"}
# The first that the request uses is blamed. A complaint about one feature often names another further down.
_WORDS: dict[Feature, str] = {
    "wire": r"v1/responses|responses api",
    "usage": r"stream_options",
    "summaries": r"reasoning.summar",
    "user_after_tool": r"must alternate|role .user. after role .tool",
    "system": r"system (role|messages?|instruction)s? (is |are )?not|developer instruction is not",
    "stale_thinking": r"bound to a different conversation",
    "signatures": r"signature|encrypted.content|block_binding|thinking-binding|blocks.* cannot be modified",
    "top_p_with_temperature": r"temperature.*top_p.*both",
    "temperature": r"temperature",
    "top_p": r"top_p",
    "stop": r"\bstop(_?sequences)?\b",
    "max_tokens": r"use .?max_completion_tokens",
    "default_limit": r"max_\w*tokens|tokens per minute",
    "schema": (
        r"response_?format|json_?schema|json mode|output_config\.format|text\.format|response.mime.type"
        r"|schema is too complex|structured outputs"
    ),
    "tool_patterns": r"\bpattern|regex|grammar|schema conversion",
    "web_search": r"web.?search|enable_search|google.?search|tool call context circulation",
    "tools": (
        r"support (tool|function)|tools param|auto.{0,3}tool.choice|(tool|function) calling"
        r"|\btools\W* (is|are) "
        r"|tool call context circulation"
    ),
    "images": r"image.?(input|url)|support images?|images? (is|are) not|vision|multi.?modal|be a string",
    "documents": r"\bpdfs?\b|file.(input|data|part)|\bdocuments?\b",
    "thinking_disabled": r"between_tools",
    "effort": r"mandatory|cannot be disabled|type.disabled|only works in thinking",
    "adaptive_thinking": r"adaptive|thinking.?level|effort parameter|think value",
    "thinking": r"thinking|reasoning.?effort|support reasoning|\breasoning\W* is",
}
_LEVELS_FOLLOW = (
    r"(supported (values|levels|types)|one of|please use|should be|expected|allowed|valid \w+ are)"
)
_TOOL_BY_NUMBER = r"(?:function_?declarations|tools)[.\[](\d+)[.\]][\w.]*(?:schema|parameters|name)"
_TOOL_BY_NAME = r"(?:schema|parameters) for (?:function|tool) \W?([\w-]+)"


def refused_feature(status: int, message: str, parameter: str, code: str, request: Request) -> Feature | None:
    """None for an outage, and for a complaint about anything that the request cannot do without."""
    if (
        status in (404, 405, 501)
        and request.model.wire == "openai-responses"
        and not code.startswith("model")
    ):
        return _if_used("wire", request)
    # The model's own name may hold a word such as "thinking" or "vision".
    said = re.sub(rf"(?<!\w){re.escape(request.model.name)}(?!\w)", "", message)
    is_refusal = status in (400, 404, 413, 422) or (status == 500 and mentions(_REFUSED_WITH_500, said))
    if not is_refusal or mentions(_PASSING, said) or not (parameter or mentions(_COMPLAINT, said)):
        return None
    if parameter in ("reasoning_effort", "reasoning.effort") and code in _EFFORT_CODES:
        return _if_used(_EFFORT_CODES[code], request)
    if named := _if_used(_PARAMETERS.get(parameter), request):
        return named
    if refused_tool(f"{said} {parameter}", request):
        return "tool_schema"
    said = f"{parameter} {said}"
    suspects = [feature for feature, words in _WORDS.items() if mentions(words, said)]
    if _names_the_level(said, request) and "wire" not in suspects:
        suspects.insert(0, "effort")
    if "adaptive_thinking" in suspects:
        suspects.append("thinking")  # if the plainer setting was the one refused
    return next(filter(None, (_if_used(feature, request) for feature in suspects)), None)


def refused_tool(message: str, request: Request) -> str | None:
    names = [tool.name for tool in request.tools]
    if (named := re.search(_TOOL_BY_NAME, message, re.I)) and named[1] in names:
        return named[1]
    numbered = re.search(_TOOL_BY_NUMBER, message, re.I)
    return names[int(numbered[1])] if numbered and int(numbered[1]) < len(names) else None


def levels_left(message: str, request: Request) -> tuple[Effort, ...]:
    """The efforts that are still worth trying, after the request's own was refused."""
    opening = re.search(_LEVELS_FOLLOW, message, re.I)
    words = re.findall(r"[a-z]+", message[opening.end() :].lower()) if opening else []
    listed = [effort for effort in EFFORTS if effort in words]
    levels = listed or request.model.efforts or ("low", "medium", "high")
    return tuple(effort for effort in levels if effort != request.options.effort)


def _names_the_level(said: str, request: Request) -> bool:
    is_about_effort = mentions(r"effort|thinking.?level", said)
    is_the_value = mentions(rf"(?<![a-z]){request.options.effort}\b", said)
    return is_about_effort and (is_the_value or mentions(_LEVELS_FOLLOW, said))


def _if_used(feature: Feature | None, request: Request) -> Feature | None:
    options, model, messages = request.options, request.model, request.messages
    files = [file for message in messages for file in files_in(message) if not file.is_text]
    is_signed = any(message.native for message in messages)
    used: dict[Feature | None, object] = {
        "tools": request.tools,
        "tool_patterns": any('"pattern"' in tool.parameters for tool in request.tools),
        "images": any(file.is_image for file in files),
        "documents": any(not file.is_image for file in files),
        "web_search": options.web_search,
        "system": options.system,
        "user_after_tool": any(message.calls for message in messages),
        "effort": options.effort,
        "adaptive_thinking": options.effort or model.thinks_unasked,
        "thinking_disabled": options.effort == "none",
        "stale_thinking": is_signed and model.wire == "anthropic" and options.effort != "none",
        "signatures": is_signed,
        "temperature": options.temperature is not None,
        "top_p": options.top_p is not None,
        "top_p_with_temperature": None not in (options.temperature, options.top_p),
        "stop": options.stop,
        "schema": options.schema,
        "default_limit": model.default_limit and not options.max_tokens,
        "wire": model.wire.startswith("openai"),
    }
    # Signatures can go stale again, after the next summary.
    is_new = feature not in request.without or feature == "signatures"
    return feature if is_new and used.get(feature, True) else None


def mentions(pattern: str, text: str) -> bool:
    return re.search(pattern, text, re.I) is not None
