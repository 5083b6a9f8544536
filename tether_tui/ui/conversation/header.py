"""The first row of the screen: the conversation's title, its folder, and how it asks."""

from collections.abc import Mapping, Sequence

import msgspec
from textual.reactive import reactive

from tether_tui.core.request import Options
from tether_tui.core.text import home_relative, one_line
from tether_tui.render.rows import Row, Span, spread, width_of_spans, with_role
from tether_tui.ui.keymap import Keymap
from tether_tui.ui.widgets.rows import RowsWidget

_LEAST_TITLE = 30  # cells, for which the provider's name and then the folder give way
_WIDEST_FOLDER = 28


class Header(RowsWidget):
    DEFAULT_CSS = "Header { height: 1; }"

    title: reactive[str] = reactive("")
    folder: reactive[str] = reactive("")
    options: reactive[Options] = reactive(Options())
    profiles: reactive[Mapping[str, Options]] = reactive(dict)
    compared: reactive[int] = reactive(0)  # how many models are answering side by side
    waiting_elsewhere: reactive[int] = reactive(0)  # how many other conversations need an approval

    def __init__(self, keymap: Keymap) -> None:
        super().__init__()
        self._keymap = keymap

    def rows(self, width: int, height: int) -> Sequence[Row]:
        left = [("tether", "heading"), (f" · {one_line(self.title)}" if self.title else "", "")]
        room = width - 4 - min(width_of_spans(left), _LEAST_TITLE)
        if self.waiting_elsewhere:
            right: list[Span] = [
                (f"? {self.waiting_elsewhere} waiting for approval", "warning"),
                (f" · {self._keymap.hints(resume='conversations')}", "muted"),
            ]
        else:
            right = self._facts(room, width // 2)
        row = spread(left, right, width - 2)
        return [Row(with_role([(" ", ""), *row.spans], "block"), fill="block")]

    def _facts(self, room: int, widest_model: int) -> list[Span]:
        options = self.options
        provider, _, model = (options.model or "").partition("/")
        name = f"comparing {self.compared} models" if self.compared else one_line(model, widest_model)
        modes = [
            (one_line(active_profile(options, self.profiles), 20), "accent"),
            (options.effort or "", "accent"),
            ("web" if options.web_search else "", "accent"),
            ("schema" if options.schema else "", "accent"),
        ]
        folder = short_folder(self.folder, _WIDEST_FOLDER)
        for where, who in ((folder, provider), (folder, ""), (short_folder(self.folder, 14), ""), ("", "")):
            facts = [(where, "muted"), (name or "no model", ""), (one_line(who), "muted"), *modes]
            spans: list[Span] = [span for fact in facts if fact[0] for span in ((" · ", "muted"), fact)]
            del spans[0]
            if width_of_spans(spans) <= room:
                break
        return spans


def active_profile(options: Options, profiles: Mapping[str, Options]) -> str:
    """The name of the profile whose settings all hold, and of several the one that sets most."""
    holding = {
        name: one for name, one in profiles.items() if one != Options() and options.overlaid(one) == options
    }
    return max(holding, key=lambda name: len(msgspec.to_builtins(holding[name])), default="")


def short_folder(folder: str, limit: int) -> str:
    """Its end says most, so it is shortened from the left."""
    path = one_line(home_relative(folder), 1000) if folder else ""
    return path if len(path) <= limit else f"…{path[1 - limit :]}"
