"""Colour themes: the shipped ones and the user's own."""

import re
from pathlib import Path

from msgspec import Struct
from msgspec.structs import asdict

from tether_tui.config.files import convert, read_toml
from tether_tui.config.paths import shipped
from tether_tui.core.errors import UsageError

DEFAULT_THEME = "dark"
_COLOUR = re.compile(r"#[0-9a-f]{6}|default|(bright_)?(black|red|green|yellow|blue|magenta|cyan|white)")


class Theme(Struct, frozen=True, forbid_unknown_fields=True):
    description: str
    background: str
    surface: str  # behind code
    selection: str
    text: str
    muted: str
    faint: str  # lines, never words
    accent: str
    success: str
    warning: str
    error: str
    keyword: str
    string: str
    number: str
    function: str
    type: str


def theme_files(folder: Path) -> dict[str, Path]:
    files = (*sorted(shipped("themes").iterdir()), *sorted(folder.glob("*")))
    return {
        file.stem.lower(): file
        for file in files
        if file.suffix.lower() == ".toml" and not file.name.startswith(".")
    }


def load_theme(path: Path) -> Theme:
    """What a file leaves out comes from the shipped theme that it `extends`."""
    written = read_toml(path)
    if path.parent != shipped("themes"):
        base = str(written.pop("extends", DEFAULT_THEME)).lower()
        if not (base_path := shipped("themes") / f"{base}.toml").is_file():
            raise UsageError(f"{path}: `extends` must name a shipped theme, not {base!r}.")
        written = read_toml(base_path) | {"description": "Your own theme."} | written
    colours = asdict(convert(written, Theme, str(path)))
    description = colours.pop("description")
    for name, value in colours.items():
        colours[name] = re.sub(r"^#(.)(.)(.)$", r"#\1\1\2\2\3\3", value.strip().lower())
        if not _COLOUR.fullmatch(colours[name]):
            hint = 'Write it like "#5fc9c2" or "cyan".'
            raise UsageError(f"{path}: `{name}` is {value!r}, which is not a colour.", hint)
    return Theme(description, **colours)
