"""Which key does what."""

import re
from collections.abc import Iterator, Mapping
from enum import Enum, auto

from msgspec import Struct

from tether_tui.config.files import suggestion
from tether_tui.core.errors import UsageError

_MODIFIERS = {
    "ctrl": "ctrl",
    "control": "ctrl",
    "alt": "alt",
    "option": "alt",
    "shift": "shift",
    "super": "super",
}
_ALIASES = {"esc": "escape", "return": "enter", "pgup": "pageup", "pgdn": "pagedown", "del": "delete"}
_KEY = re.compile(
    r"[a-z0-9]|f\d{1,2}|enter|escape|tab|space|backspace|delete|insert|home|end|page(up|down)|up|down|left|right|underscore"
)
_SHORT = {
    "escape": "esc",
    "up": "↑",
    "down": "↓",
    "left": "←",
    "right": "→",
    "pageup": "pgup",
    "pagedown": "pgdn",
}


class Scope(Enum):
    """Where an action's keys work."""

    ANYWHERE = auto()  # over a modal screen too
    CHAT = auto()
    FIELD = auto()  # in whichever text field has the focus
    BROWSING = auto()  # while the transcript has the focus, so plain letters are free


class DefaultKeys(Struct, frozen=True):
    scope: Scope
    keys: tuple[str, ...] = ()
    spare: tuple[str, ...] = ()  # these give way to the user's own bindings, instead of clashing


class Keymap:
    def __init__(
        self, defaults: Mapping[str, DefaultKeys], rebound: Mapping[str, str | tuple[str, ...]]
    ) -> None:
        self._defaults = defaults
        self._keys = {name: default.keys for name, default in defaults.items()}
        self._owners: dict[tuple[bool, str], str] = {}  # by whether the key is for browsing, and the key
        for name, written in rebound.items():
            if name not in defaults:
                raise _mistake(f"there is no action called {name}.", suggestion(name, defaults))
            listed = [written] if isinstance(written, str) else written
            self._keys[name] = tuple(dict.fromkeys(_normal(key, name) for key in listed))
        for key, name in self.bindings():
            if (other := self._claim(key, name)) != name:
                hint = f"Give one of them another key, or none: {other if name in rebound else name} = []"
                raise _mistake(f"{key} is bound to both {other} and {name}.", hint)
        for name in (name for name in defaults if name not in rebound):
            self._keys[name] += tuple(key for key in defaults[name].spare if self._claim(key, name) == name)

    def bindings(self) -> Iterator[tuple[str, str]]:
        """Each key, with the name of its action."""
        return ((key, name) for name, keys in self._keys.items() for key in keys)

    def action_of(self, key: str) -> str | None:
        """What the key does outside browsing."""
        return self._owners.get((False, key))

    def _claim(self, key: str, name: str) -> str:
        """Returns the action that has the key, which is `name` unless another had it first."""
        is_for_browsing = self._defaults[name].scope is Scope.BROWSING
        if (len(key) == 1 or key == "space") and not is_for_browsing:
            raise _mistake(f"{name} cannot have {key!r}, which is needed for typing.")
        return self._owners.setdefault((is_for_browsing, key), name)

    def keys_of(self, name: str) -> list[str]:
        return ["+".join(_SHORT.get(part, part) for part in key.split("+")) for key in self._keys[name]]

    def key_of(self, name: str) -> str:
        """Its first key, if it has any."""
        return next(iter(self.keys_of(name)), "")

    def hints(self, **labels: str) -> str:
        """`hints(help="help")` is "f1 help"."""
        found = ((self.keys_of(name), label) for name, label in labels.items())
        return " · ".join(f"{keys[0].replace('ctrl+', '^')} {label}" for keys, label in found if keys)


def _normal(written: str, action: str) -> str:
    *modifiers, key = re.split(r"\s*[+-]\s*", written.strip().lower())
    key = _ALIASES.get(key, key)
    if not _KEY.fullmatch(key) or any(modifier not in _MODIFIERS for modifier in modifiers):
        raise _mistake(f"{written!r}, given for {action}, is not a key.", 'Write it like "ctrl+o" or "f5".')
    return "+".join([*sorted({_MODIFIERS[modifier] for modifier in modifiers}), key])


def _mistake(problem: str, hint: str = "") -> UsageError:
    return UsageError(f"config.toml, [keys]: {problem}", hint)
