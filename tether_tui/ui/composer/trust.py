"""The offer to send a project's instructions. It waits for no answer, so it holds up no message."""

from collections.abc import Sequence
from pathlib import PurePath

from textual.reactive import reactive

from tether_tui.core.protocol import BriefingStatus
from tether_tui.core.text import home_relative, one_line
from tether_tui.render.rows import Row, Span, wrap
from tether_tui.ui.widgets.rows import RowsWidget, indented


class TrustOffer(RowsWidget):
    briefing: reactive[BriefingStatus | None] = reactive(None)

    def rows(self, width: int, height: int) -> Sequence[Row]:
        if not (self.briefing and self.briefing.instructions_file and self.briefing.is_trusted is None):
            return ()
        file = PurePath(self.briefing.instructions_file)
        spans: list[Span] = [
            ("? ", "accent"),
            (f"Trust {one_line(home_relative(str(file.parent)))}, and send its {file.name}? ", ""),
            ("/trust · /trust no", "muted"),
        ]
        return indented(wrap(spans, max(1, width - 2)))
