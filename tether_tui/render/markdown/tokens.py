"""A whole text as markdown-it's tokens, read as the transcript reads it, for other renderers."""

from markdown_it.token import Token

from tether_tui.core.text import with_plain_newlines
from tether_tui.render.markdown.inline_rules import inline_tokens
from tether_tui.render.markdown.rules import PARSER


def tokens_of(markdown: str) -> list[Token]:
    """The modules `rules` and `inline_rules` list the types that markdown-it does not have."""
    tokens: list[Token] = []
    PARSER.block.parse(with_plain_newlines(markdown), PARSER, {"starts": {}}, tokens)
    for token in tokens:
        if token.type == "inline":
            token.children = inline_tokens(token.content)
    return tokens
