"""Cuts a JSON Schema down to the part that Anthropic can enforce.

Nothing is lost by it: the model is also told the whole schema, and its reply is checked against that.
"""

from typing import Any

from tether_tui.llm.wires.decoder import Json

_KEPT_KEYS = ("type", "title", "description", "enum", "const", "required", "$ref")
_KEYS_THAT_GIVE_A_TYPE = ("type", "enum", "const", "$ref", "anyOf", "allOf")
_FORMATS = ("date", "date-time", "duration", "email", "hostname", "ipv4", "ipv6", "time", "uri", "uuid")
_COMBINATORS = {"anyOf": "anyOf", "oneOf": "anyOf", "allOf": "allOf"}  # Anthropic has no `oneOf`


class _TooOpenError(Exception):
    pass


def closed_schema(schema: Json) -> Json | None:
    """The schema with no unnamed keys allowed, or None if it needs some, as a map does."""
    try:
        return _closed(schema)
    except _TooOpenError:
        return None


def _closed(node: Any) -> Json:
    if not isinstance(node, dict) or "prefixItems" in node or _is_composed(node):
        raise _TooOpenError
    closed = {key: node[key] for key in _KEPT_KEYS if key in node}
    for key in filter(node.get, ("properties", "$defs", "definitions")):
        closed[key] = {name: _closed(child) for name, child in node[key].items()}
    for key in filter(node.get, _COMBINATORS):
        closed[_COMBINATORS[key]] = [_closed(child) for child in node[key]]
    if "items" in node:
        closed["items"] = _closed(node["items"])
    if node.get("format") in _FORMATS:
        closed["format"] = node["format"]
    if node.get("minItems"):
        closed["minItems"] = 1  # Anthropic takes no higher minimum
    if "object" in node.get("type", ()):
        if _has_unnamed_keys(node):
            raise _TooOpenError
        closed = {"properties": {}, **closed, "additionalProperties": False}
    if closed.keys().isdisjoint(_KEYS_THAT_GIVE_A_TYPE):
        raise _TooOpenError
    return closed


def _is_composed(node: Json) -> bool:
    """Whether several schemas describe one object. Each, once closed, would forbid the others' keys."""
    has_other_parts = any(key in node for key in ("$ref", *_COMBINATORS))
    return len(node.get("allOf", ())) > 1 or ("properties" in node and has_other_parts)


def _has_unnamed_keys(node: Json) -> bool:
    named = node.get("properties", {})
    takes_others = node.get("additionalProperties", not named) is not False
    return takes_others or "patternProperties" in node or not set(node.get("required", ())) <= set(named)
