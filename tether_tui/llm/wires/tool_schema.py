"""Rewrites a tool's JSON Schema into a form that every provider takes.

What the schema can no longer say is still enforced, since a tool checks its own arguments.
"""

import re
from typing import Any

from tether_tui.core import jsontext
from tether_tui.core.request import ToolSpec
from tether_tui.llm.wires.decoder import Json

_REFUSED_AT_ROOT = ("oneOf", "anyOf", "allOf", "$ref", "enum", "const", "not")
_UNPORTABLE_REGEX = re.compile(r"\(\?<?[=!]|\\[1-9pP]")  # lookaround, backreferences and Unicode classes
_HOLD_DATA = ("default", "const", "enum", "examples")
_HOLD_NAMED_SCHEMAS = ("properties", "$defs", "definitions")


def tool_schema(tool: ToolSpec) -> Json:
    schema = jsontext.parse(tool.parameters)
    properties, required = _fields(schema, schema)
    root = {key: value for key, value in schema.items() if key not in (*_REFUSED_AT_ROOT, "required")}
    root |= {"type": "object", "properties": properties} | ({"required": required} if required else {})
    return dict(_portable(root))


def with_refs_inlined(node: Any, root: Json, open_refs: tuple[str, ...] = ()) -> Any:
    match node:
        case {"$ref": str(ref), **siblings}:
            target = {"type": "object"} if ref in open_refs else _definition(ref, root)
            return with_refs_inlined(target | siblings, root, (*open_refs, ref))
        case dict():
            fields = (item for item in node.items() if item[0] != "$defs")
            return {key: with_refs_inlined(value, root, open_refs) for key, value in fields}
        case list():
            return [with_refs_inlined(item, root, open_refs) for item in node]
    return node


def _definition(ref: str, root: Json) -> Json:
    found = (root.get("$defs") or root.get("definitions") or {}).get(ref.rpartition("/")[2])
    return found if isinstance(found, dict) else {}


def _fields(node: Any, root: Json, open_refs: tuple[str, ...] = ()) -> tuple[Json, list[str]]:
    """The properties of all of an object's parts and choices, and those that every choice requires."""
    if not isinstance(node, dict):
        return {}, []
    properties, required = dict(node.get("properties") or {}), list(_listed(node.get("required")))
    parts = list(_listed(node.get("allOf")))
    if (ref := node.get("$ref")) and ref not in open_refs:
        parts.append(_definition(ref, root))
        open_refs = (*open_refs, ref)
    for part_properties, part_required in (_fields(part, root, open_refs) for part in parts):
        properties = part_properties | properties
        required += part_required
    choices = [_fields(one, root, open_refs) for key in ("oneOf", "anyOf") for one in _listed(node.get(key))]
    for name in dict.fromkeys(name for named, _ in choices for name in named):
        forms = list(
            {jsontext.dump(named[name]): named[name] for named, _ in choices if name in named}.values()
        )
        properties.setdefault(name, forms[0] if len(forms) == 1 else {"anyOf": forms})
    required += [name for name in properties if choices and all(name in needed for _, needed in choices)]
    return properties, list(dict.fromkeys(required))


def _listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def _portable(node: Any) -> Any:
    if isinstance(node, list):
        return list(map(_portable, node))
    if not isinstance(node, dict):
        return node
    result: Json = {}
    for key, value in node.items():
        if key in _HOLD_NAMED_SCHEMAS and isinstance(value, dict):
            result[key] = {name: _portable(child) for name, child in value.items()}
        else:
            result[key] = value if key in _HOLD_DATA else _portable(value)
    if _UNPORTABLE_REGEX.search(str(result.get("pattern", ""))):
        result["description"] = f"{result.get('description', '')} Must match {result.pop('pattern')}".strip()
    if result.get("type") == "array":
        result.setdefault("items", {})  # OpenAI refuses an array without it
    return result
