"""Key bindings that are known only once the config has been read."""

from collections.abc import Iterable

from textual.binding import Binding
from textual.dom import DOMNode


def add_bindings(node: DOMNode, bindings: Iterable[Binding]) -> None:
    """Textual's public `App.bind` cannot give a binding priority over the focused widget."""
    for binding in bindings:
        node._bindings._add_binding(binding)
