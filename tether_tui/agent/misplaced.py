"""Finds thinking and tool calls that a server has left in a reply's text."""

import re

from tether_tui.core.request import Request

# The tag has a line to itself, or ends the paragraph. An answer that is about the tag quotes it.
_LONE_CLOSING_TAG = re.compile(r"(?:^|(?<=\n))</think>|(?<![`'\"\s])</think>(?=\n\n)")
# How the common chat templates open a call, up to the tool's name.
# Spaces are matched possessively, or a reply that starts with many blank lines would take quadratic time.
_CALL_OPENING = (
    r"<tool_call>\s*+|<function=|<invoke name=\"|\[TOOL_CALLS\]\s*+|<\|tool_call_begin\|>\s*+(?:functions\.)?"
    r"|<\Wtool\Wcall\Wbegin\W>(?:function<\Wtool\Wsep\W>)?|to=functions\."
)
_JSON_NAME = r"\[?\s*+\{\s*+(?:\"type\":\s*+\"function\",\s*+)?\"name\":\s*+\""
_WRITTEN_CALL = re.compile(
    rf"(?:(?:{_CALL_OPENING})(?:{_JSON_NAME})?|(?:\A\s*+(?:```\w*\s*+)?|<\|python_tag\|>){_JSON_NAME})([\w-]+)"
)


def split_thinking(text: str, thinking: str) -> tuple[str, str]:
    """The text and the thinking of a finished reply.

    Some chat templates write `<think>` into the prompt, so the model sends only the closing tag. Until
    that arrives, nothing tells its thinking from an answer.
    """
    if thinking or "</think>" not in text or not (tag := _LONE_CLOSING_TAG.search(text)):
        return text, thinking
    before, answer = text[: tag.start()], text[tag.end() :].lstrip("\n")
    is_quoted = "<think>" in before or before.count("```") % 2 == 1
    return (text, thinking) if is_quoted else (answer, before.strip())


def written_call_notice(text: str, request: Request) -> str | None:
    """Explains why nothing ran, if a reply without calls has one in its text.

    Such a call is never run: the same text could be an example, or quoted from a file.
    """
    offered = {tool.name for tool in request.tools}
    names = (call[1] for call in _WRITTEN_CALL.finditer(text)) if offered else ()
    if (name := next((name for name in names if name in offered), None)) is None:
        return None
    return (
        f"{request.model.id} wrote its call to {name} as text, so nothing was run. Try again, or turn on the "
        "server's tool parser: --jinja for llama.cpp, --enable-auto-tool-choice for vLLM."
    )
