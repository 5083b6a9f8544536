"""The folders whose instructions the user has agreed, or declined, to send."""

from pathlib import Path

from tether_tui.config.files import convert, read_json, write_private
from tether_tui.config.paths import Paths
from tether_tui.core import jsontext
from tether_tui.core.text import encodable


class TrustedFolders:
    """Kept among the user's own files and read afresh each time, so every window sees an answer at once."""

    def __init__(self, paths: Paths) -> None:
        self._file = paths.trusted_folders

    def answer_for(self, folder: Path) -> bool | None:
        """None if the user has not been asked. An answer does not extend to the folders inside."""
        return self._answers().get(encodable(str(folder)))

    def remember(self, folder: Path, *, is_trusted: bool) -> None:
        write_private(self._file, jsontext.dump(self._answers() | {encodable(str(folder)): is_trusted}))

    def _answers(self) -> dict[str, bool]:
        return convert(read_json(self._file), dict[str, bool], str(self._file)) if self._file.exists() else {}
