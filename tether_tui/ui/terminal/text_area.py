"""Textual's TextArea works out all its colours again for each frame, which is a third of a key's delay."""

from textual.geometry import Region
from textual.strip import Strip
from textual.widgets import TextArea


class QuickTextArea(TextArea, inherit_bindings=False):
    _coloured_theme: object = None

    def notify_style_update(self) -> None:
        self._coloured_theme = None
        super().notify_style_update()

    def render_lines(self, crop: Region) -> list[Strip]:
        if self._theme is self._coloured_theme:
            return super(TextArea, self).render_lines(crop)
        self._coloured_theme = self._theme
        return super().render_lines(crop)
