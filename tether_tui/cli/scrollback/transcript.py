"""What is still to be printed, as the renderer's parts. Each part is printed once, when it is final."""

import math
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice

from msgspec.structs import replace

from tether_tui.cli.scrollback.styling import Styler
from tether_tui.core.messages import Message, ToolCall
from tether_tui.render import assets
from tether_tui.render.calls import call_parts
from tether_tui.render.document import Document
from tether_tui.render.layout import asset_of
from tether_tui.render.message import MessageView
from tether_tui.render.parts import Label, Part, Picture
from tether_tui.render.pieces import Piece, plain_pieces
from tether_tui.render.rows import clipped
from tether_tui.render.widths import fit, width_of


@dataclass
class Printout:
    final: list[str] = field(default_factory=list)
    live: list[str] = field(default_factory=list)
    is_behind: bool = False  # there is more to draw already
    missing: assets.Asset | None = None  # to be prepared before the next frame


@dataclass
class _Section:
    """Either parts that are ready, or the Markdown of an answer, which may be growing."""

    parts: Sequence[Part] = ()
    document: Document | None = None
    text: str = ""
    is_finished: bool = True
    printed: int = 0  # how many of its parts

    def update(self, deadline: float) -> tuple[int, bool]:
        """Returns how many parts are final, and whether all the text so far has been parsed."""
        if self.document is None:
            return len(self.parts), True
        is_parsed = self.document.update(self.text, is_finished=self.is_finished, deadline=deadline)
        self.parts = pieces = self.document.pieces
        if is_parsed and self.is_finished:
            self.parts, self.document = [*pieces, *_addresses_for(pieces[: self.printed])], None
            return len(self.parts), True
        # The last one waits even if it is final, because how a block ends depends on what follows it.
        return min(self.document.final_count, len(self.parts) - 1), is_parsed


class ScrollbackTranscript:
    def __init__(self, styler: Styler, *, has_gap_above: bool) -> None:
        self._styler = styler
        self._sections: deque[_Section] = deque()
        self._answer: _Section | None = None
        self._follows_a_call = False
        self.is_at_top = not has_gap_above
        self.waits_for_assets = True  # otherwise code whose lexer is not loaded is printed plain

    def add_note(self, text: str, role: str) -> None:
        self._append(_Section(plain_pieces(text, roles=role, gap="")))

    def add_code(self, text: str, language: str) -> None:
        self._append(_Section([Piece("code", text, info=language)]))

    def add_message(self, message: Message) -> None:
        """Its text is drawn as an answer's is, a slice at a time, and the rest as the app draws it."""
        if message.role == "assistant" and message.text.strip():
            self.add_text(message.text)
            self.end_text()
            if not message.calls and message.finish in (None, "stop"):
                return
            message = replace(message, text="")
        message = replace(message, thinking="", branch=None)
        parts = MessageView().update(message, {}, math.inf)
        # A picture is made of background colours, so only its name is kept.
        self._append(
            _Section([Label(one.spans, one.has_gap) if isinstance(one, Picture) else one for one in parts])
        )

    def add_call(self, call: ToolCall) -> None:
        first, *others = call_parts([Message("", "assistant", "", calls=(call,))], 0, {})
        if self._follows_a_call and isinstance(first, Label):
            first = replace(first, has_gap=False)
        self._append(_Section([first, *others]))
        self._follows_a_call = True

    def add_text(self, markdown: str) -> None:
        if self._answer is None:
            self._answer = _Section(document=Document(first_gap=""), is_finished=False)
            self._append(self._answer)
        self._answer.text += markdown

    def end_text(self) -> None:
        if self._answer:
            self._answer.is_finished = True
        self._answer = None

    def drop_unprinted(self) -> None:
        self._sections.clear()
        self._answer = None

    def next_frame(self, width: int, height: int, deadline: float) -> Printout:
        frame = Printout()
        while self._sections and self._draw(self._sections[0], frame, width, height, deadline):
            self._sections.popleft()
        if self._sections and self._sections[0] is self._answer:
            # A notice that comes in mid-answer is printed after it, but must be seen if the answer stalls.
            for part in (part for section in islice(self._sections, 1, None) for part in section.parts):
                frame.live += self._styler.lines(part, width, is_final=False)
        if self.is_at_top:  # the first part needs no gap above it
            rows = frame.final or frame.live
            self.is_at_top = not frame.final
            if rows[:1] == [""]:
                del rows[0]
        return frame

    def status_line(self, doing: str, latest: str, width: int) -> str:
        """Where `latest` is too long, its end is what shows."""
        room = width - width_of(doing) - 5
        if width_of(latest) > room:
            latest = "…" + latest[len(latest) - fit(latest[::-1], 0, room - 1, at_least=0) :]
        detail = f" · {latest}" if latest else ""
        return self._styler.line(clipped([("● ", "accent"), (doing + detail, "muted")], width))

    async def prepare(self, asset: assets.Asset) -> None:
        await assets.prepare(asset)

    def _missing_asset(self, part: Part) -> assets.Asset | None:
        asset = asset_of(part) if self.waits_for_assets else None
        return asset if asset and asset not in assets.ready else None

    def _append(self, section: _Section) -> None:
        self._sections.append(section)
        self._follows_a_call = False

    def _draw(self, section: _Section, frame: Printout, width: int, height: int, deadline: float) -> bool:
        """Returns whether the section is done with."""
        final_count, is_parsed = section.update(deadline)
        parts, first = section.parts, section.printed
        while section.printed < final_count:
            part, *after = parts[section.printed : section.printed + 2]
            frame.missing = self._missing_asset(part)
            if frame.missing or (section.printed > first and time.monotonic() > deadline):
                frame.is_behind = True
                frame.live = self._styler.lines(part, width, is_final=False)
                return False
            frame.final += self._styler.lines(part, width, is_final=True, following=next(iter(after), None))
            section.printed += 1
        frame.is_behind = not is_parsed
        # From the end, and only a screenful: all of a long table is live until its last row has come.
        for part in reversed(parts[section.printed :] if is_parsed else ()):
            frame.live[:0] = self._styler.lines(part, width, is_final=False)
            frame.missing = frame.missing or self._missing_asset(part)
            if len(frame.live) >= height:
                break
        return is_parsed and section.is_finished


def _addresses_for(printed: Sequence[Piece]) -> list[Piece]:
    """A link such as `[docs][1]` may have been printed before the line that gives its address arrived."""
    addresses = dict(reference for piece in printed for reference in piece.references)
    lines = "\n".join(f"[{label}] {address}" for label, address in addresses.items())
    return plain_pieces(lines, roles="muted", gap="") if lines else []
