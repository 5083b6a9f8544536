"""Most deltas only lengthen the last line of a paragraph or of fenced code, and need no parser."""

import re

from msgspec.structs import replace

from tether_tui.render.markdown import unfenced
from tether_tui.render.markdown.blocks import ParsedBlocks
from tether_tui.render.markdown.splitting import UNCUT_PROSE
from tether_tui.render.pieces import Piece

# Such a line cannot become a rule, an underline or a fence, which have no letter. Nor can it become a task,
# an alert, a tag or a formula, which start with a bracket or a sign.
_DECIDED_LINE = re.compile(r"(?!\s*[\[<$\\]).*?[^\W\d_]")


def is_open_ended(source: ParsedBlocks) -> bool:
    """Whether the last line will stay in the last block, as it is written, however it goes on."""
    leaf = source.leaves[-1] if source.leaves else None
    if leaf is None or leaf.end < len(source.lines):
        return False
    if len(source.leaves) > 1 and source.leaves[-2].token.type == "unfenced_code":
        return False  # the line may yet turn out to be more of that code
    is_fenced_code = leaf.token.type == "fence" and "nesting" not in leaf.token.meta
    is_decided = _DECIDED_LINE.match(leaf.text, leaf.text.rfind("\n") + 1) is not None
    return is_decided and (is_fenced_code or leaf.kind == "paragraph")


def lengthened(piece: Piece, source: str, addition: str) -> Piece | None:
    """The last piece of an open-ended `source`, as the parser would make it. None if only that can tell."""
    if "\n" in addition:
        return None
    if piece.kind == "code":
        return replace(piece, text=piece.text + addition)
    line = source[source.rfind("\n") + 1 :]
    text = (piece.text + line[len(line.rstrip(" \t")) :] + addition).rstrip(" \t")
    is_still_one_paragraph = len(text) < UNCUT_PROSE and not unfenced.starts_code((line + addition).strip())
    return replace(piece, text=text) if is_still_one_paragraph else None
