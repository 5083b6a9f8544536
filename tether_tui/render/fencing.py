"""Writing text into Markdown as a code block."""

import re


def fenced(text: str, language: str = "") -> str:
    """The fence is longer than any run of backticks in `text`, so nothing in it can end the block."""
    fence = "`" * (max(map(len, re.findall("``+", text)), default=2) + 1)
    name = re.sub(r"[^\w+#.-]", "", language)
    return f"{fence}{name}\n{text.rstrip()}\n{fence}"
