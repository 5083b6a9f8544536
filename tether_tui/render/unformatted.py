"""What is drawn when formatting fails. A reply is saved, so a crash would recur whenever it was opened."""

from tether_tui.render.pieces import Piece


def apology(error: Exception) -> Piece:
    """It goes above text that is shown as it was written."""
    text = f"(Shown as written, because of a bug in Tether's formatting: {type(error).__name__})"
    return Piece("plain", text, roles="muted")


def source_of(piece: Piece) -> str:
    lines = (piece.text, *(" | ".join(cells) for cells in (piece.header, *piece.rows)))
    return "\n".join(filter(None, lines))
