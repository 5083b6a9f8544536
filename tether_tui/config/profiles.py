"""Saves a profile into `config.toml`, and leaves the rest of the file as its owner wrote it."""

import stat
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomlkit

from tether_tui.config.files import read_text, write_private
from tether_tui.config.settings import load_settings
from tether_tui.core.errors import UsageError
from tether_tui.core.request import Options

_SAVED = ("model", "system", "effort", "temperature")


def save_profile(path: Path, name: str, options: Options) -> Options:
    """Returns the profile as it now stands. If it was there before, its other keys and its comments stay."""
    if not (name.strip() and name.isprintable()):
        raise UsageError("A profile needs a name.")
    load_settings(path)  # a file with a fault is left for its owner to mend
    exists = path.exists()
    text = _with_profile(read_text(path) if exists else "", name, options)
    if text is None:
        raise UsageError(f"The profile cannot be added to {path} as it is laid out.", "Add it by hand.")
    if exists and b"\r\n" in path.read_bytes():
        text = text.replace("\n", "\r\n")
    mode = stat.S_IMODE(path.stat().st_mode) if exists else 0o600
    write_private(path, text)
    path.chmod(mode)
    return load_settings(path).profiles[name]


def _with_profile(text: str, name: str, options: Options) -> str | None:
    """Each attempt is read back, because a table in the wrong place takes over the keys below it."""
    values = {key: getattr(options, key) for key in _SAVED}
    wanted = tomllib.loads(text)
    _update(wanted.setdefault("profiles", {}).setdefault(name, {}), values)
    for new_table, may_span_lines in (
        (tomlkit.table, True),
        (tomlkit.table, False),
        (tomlkit.inline_table, False),
    ):
        with suppress(ValueError):  # the errors of both libraries
            document = tomlkit.parse(text)
            profiles = document.setdefault("profiles", tomlkit.table(is_super_table=True))
            _update(profiles.setdefault(name, new_table()), _readable(values) if may_span_lines else values)
            if tomllib.loads(edited := tomlkit.dumps(document)) == wanted:
                return edited
    return None


def _update(table: dict[str, Any], values: dict[str, Any]) -> None:
    for key, value in values.items():
        if value is None:
            table.pop(key, None)
        elif table.get(key) != value:
            table[key] = value


def _readable(values: dict[str, Any]) -> dict[str, Any]:
    system = values["system"] or ""
    return (
        values | {"system": tomlkit.string(system, multiline=True)}
        if "\n" in system and "\r" not in system
        else values
    )
