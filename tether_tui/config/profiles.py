"""Saves a profile into `config.toml`, and leaves the rest of the file as its owner wrote it."""

import stat
from pathlib import Path

from tether_tui.config.files import read_text, write_private
from tether_tui.config.settings import load_settings
from tether_tui.core.errors import UsageError
from tether_tui.core.request import Options

_SAVED = ("model", "system", "effort", "temperature")


def save_profile(path: Path, name: str, options: Options) -> Options:
    """Returns the profile as it now stands. If it was there before, its other keys and its comments stay."""
    import tomlkit

    if not (name.strip() and name.isprintable()):
        raise UsageError("A profile needs a name.")
    load_settings(path)  # a file with a fault is left for its owner to mend
    exists = path.exists()
    document = tomlkit.parse(read_text(path) if exists else "")
    profiles = document.setdefault("profiles", tomlkit.table(is_super_table=True))
    is_inline = isinstance(profiles, tomlkit.items.InlineTable)
    profile = profiles.setdefault(name, tomlkit.inline_table() if is_inline else tomlkit.table())
    for key in _SAVED:
        if (value := getattr(options, key)) is None:
            profile.pop(key, None)
        elif profile.get(key) != value:
            is_multiline = isinstance(value, str) and "\n" in value.strip() and value[0] != "\n"
            profile[key] = tomlkit.string(value, multiline=True) if is_multiline else value
    text = tomlkit.dumps(document)
    if exists and b"\r\n" in path.read_bytes():
        text = text.replace("\n", "\r\n")
    mode = stat.S_IMODE(path.stat().st_mode) if exists else 0o600
    write_private(path, text)
    path.chmod(mode)
    return load_settings(path).profiles[name]
