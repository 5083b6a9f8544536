"""Which key does what."""

import re
from collections.abc import Mapping

from tether_tui.config.files import suggestion
from tether_tui.core.errors import UsageError
from tether_tui.ui.actions.table import Action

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


class Keymap:
    def __init__(self, actions: Mapping[str, Action], rebound: Mapping[str, str | tuple[str, ...]]) -> None:
        self._keys = {name: action.keys for name, action in actions.items()}
        for name, written in rebound.items():
            if name not in actions:
                raise _mistake(f"there is no action called {name}.", suggestion(name, actions))
            listed = [written] if isinstance(written, str) else written
            self._keys[name] = tuple(dict.fromkeys(_normal(key, name) for key in listed))
        self._actions: dict[tuple[bool, str], Action] = {}  # by whether it is for browsing, and its key
        for name, keys in self._keys.items():
            for key in keys:
                self._bind(key, actions[name], is_rebound=name in rebound)

    def _bind(self, key: str, action: Action, *, is_rebound: bool) -> None:
        if (len(key) == 1 or key == "space") and not action.is_for_browsing:
            raise _mistake(f"{action.name} cannot have {key!r}, which is needed for typing.")
        other = self._actions.setdefault((action.is_for_browsing, key), action)
        if other is not action:
            to_unbind = other if is_rebound else action
            hint = f"Give one of them another key, or none: {to_unbind.name} = []"
            raise _mistake(f"{key} is bound to both {other.name} and {action.name}.", hint)

    def action_for(self, key: str, *, is_browsing: bool = False) -> Action | None:
        return self._actions.get((is_browsing, key))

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
