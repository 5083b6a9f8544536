"""A whole text as markdown-it's tokens, read as the transcript reads it, for other renderers."""

from collections.abc import Iterator
from itertools import chain

from markdown_it.token import Token

from tether_tui.core.text import with_plain_newlines
from tether_tui.render.markdown.blocks import Leaf, ParsedBlocks
from tether_tui.render.markdown.inline_rules import inline_tokens, summary_title
from tether_tui.render.markdown.references import definitions_in
from tether_tui.render.pieces import References


def tokens_of(markdown: str) -> list[Token]:
    """The modules `rules` and `inline_rules` list the types that markdown-it does not have.

    Whatever holds inline Markdown has it as `children`. A list item has its `Container` in `meta`.
    """
    blocks = ParsedBlocks(with_plain_newlines(markdown) + "\n", (), 0)
    prose = "\n".join(leaf.text for leaf in blocks.leaves if leaf.kind != "code")
    references = tuple(reversed(definitions_in(prose)))  # so that the first of a label wins
    texts = chain.from_iterable(map(_inline_texts, blocks.leaves))
    comments = {leaf.start for leaf in blocks.leaves if leaf.kind == "heading" and not leaf.info}
    for index, token in enumerate(blocks.tokens):
        if token.type == "inline":
            token.children = _parsed(next(texts), references)
            if token.map and token.map[0] in comments:  # a `#` line of code is no heading
                blocks.tokens[index - 1].tag = blocks.tokens[index + 1].tag = "p"
        elif token.type == "summary":
            token.children = _parsed(summary_title(token.content))
        elif token.type == "maths":  # words may follow its closing delimiter
            token.children = _parsed(token.content, references)
    return blocks.tokens


def _inline_texts(leaf: Leaf) -> Iterator[str]:
    """One for each of the leaf's `inline` tokens, whose own content may lack what the transcript keeps."""
    if leaf.kind in ("paragraph", "heading"):
        yield leaf.text
    yield from chain.from_iterable(leaf.rows)


def _parsed(text: str, references: References = ()) -> list[Token]:
    tokens = inline_tokens(text, references)
    for token in tokens:
        if token.type in ("tag", "reference"):
            is_summary = token.meta.get("name") == "summary"
            token.children = _parsed(summary_title(token.content) if is_summary else token.content)
    return tokens
