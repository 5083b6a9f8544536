"""Colour themes: the shipped ones and the user's own."""

import re
from pathlib import Path

from msgspec import Struct
from msgspec.structs import asdict, replace

from tether_tui.config.files import convert, read_toml
from tether_tui.config.paths import shipped
from tether_tui.core.errors import UsageError

DEFAULT_THEME = "dark"
AUTO_THEME = "auto"  # stands for `theme_for_terminal`
_LEAST_CONTRAST = 4.5  # WCAG's level AA for text
_GROUNDS = ("background", "surface", "selection")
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


Rgb = tuple[int, int, int]


def theme_for_terminal(background: Rgb | None) -> Theme:
    """The dark or the light theme, on the terminal's own background if text is readable there.

    `background` is None where the terminal has not said what it is.
    """
    is_light = background is not None and contrast(background, (0, 0, 0)) > contrast(background, (255,) * 3)
    theme = load_theme(shipped("themes") / f"{'light' if is_light else 'dark'}.toml")
    theme = replace(theme, description="Dark or light, to match the terminal.")
    if background is None:
        return theme
    step = -12 if is_light else max(14, 26 - max(background))  # near black, small steps cannot be seen
    red, green, blue = (channel + step for channel in background)
    surface = (max(0, min(red, 255)), max(0, min(green, 255)), max(0, min(blue, 255)))
    inks = (ink for name, ink in asdict(theme).items() if name not in ("description", "faint", *_GROUNDS))
    if any(contrast(rgb(ink), surface) < _LEAST_CONTRAST for ink in inks):
        return theme
    return replace(theme, background="default", surface=f"#{bytes(surface).hex()}")


def rgb(colour: str) -> Rgb:
    red, green, blue = bytes.fromhex(colour.removeprefix("#"))
    return red, green, blue


def contrast(one: Rgb, other: Rgb) -> float:
    """WCAG's ratio, from 1 for equal colours to 21 for black on white."""
    darker, lighter = sorted((_luminance(one), _luminance(other)))
    return (lighter + 0.05) / (darker + 0.05)


def _luminance(colour: Rgb) -> float:
    levels = (channel / 255 for channel in colour)
    red, green, blue = (v / 12.92 if v <= 0.04045 else float(((v + 0.055) / 1.055) ** 2.4) for v in levels)
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue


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
