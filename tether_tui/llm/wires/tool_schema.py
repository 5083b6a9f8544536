"""Rewrites a tool's JSON Schema into a form that every provider takes.

What the schema can no longer say is still enforced, since a tool checks its own arguments.
"""

import re
from itertools import count
from typing import Any

from msgspec.structs import replace

from tether_tui.core import jsontext
from tether_tui.core.request import ToolSpec
from tether_tui.llm.wires.decoder import Json
from tether_tui.llm.wires.wire import as_object

_REFUSED_AT_ROOT = ("oneOf", "anyOf", "allOf", "$ref", "enum", "const", "not")
_UNPORTABLE_REGEX = re.compile(r"\(\?<?[=!]|\\[1-9pP]")  # lookaround, backreferences and Unicode classes
_MOST_EXPANSIONS = 500  # a chain of definitions that each use the next twice grows exponentially
_KEYS_OF_DATA = ("default", "const", "enum", "examples")
_KEYS_OF_NAMED_SCHEMAS = ("properties", "$defs", "definitions")


def tool_schema(tool: ToolSpec, refused_patterns: re.Pattern[str] = _UNPORTABLE_REGEX) -> Json:
    schema = as_object(jsontext.parse(tool.parameters))
    properties, required = _flattened(schema, schema, set())
    root = {key: value for key, value in schema.items() if key not in (*_REFUSED_AT_ROOT, "required")}
    root |= {"type": "object", "properties": properties} | ({"required": required} if required else {})
    return dict(_portable(root, refused_patterns))


def without_patterns(tool: ToolSpec) -> ToolSpec:
    """Moves every `pattern` into its description, for a server that has refused one."""
    return replace(tool, parameters=jsontext.dump(tool_schema(tool, re.compile("."))))


def with_refs_inlined(schema: Json) -> Any:
    """A reference that cannot be expanded, since it leads back to itself, becomes any object."""
    expansions = count()

    def inlined(node: Any, open_refs: tuple[str, ...]) -> Any:
        match node:
            case {"$ref": str(ref), **siblings}:
                is_endless = ref in open_refs or next(expansions) > _MOST_EXPANSIONS
                target = {"type": "object"} if is_endless else _definition(ref, schema)
                return inlined(target | siblings, (*open_refs, ref))
            case dict():
                return {key: inlined(value, open_refs) for key, value in node.items() if key != "$defs"}
            case list():
                return [inlined(item, open_refs) for item in node]
        return node

    return inlined(schema, ())


def _definition(ref: str, root: Json) -> Json:
    return as_object(as_object(root.get("$defs") or root.get("definitions")).get(ref.rpartition("/")[2]))


def _flattened(written: Any, root: Json, seen_refs: set[str]) -> tuple[Json, list[str]]:
    """Flattens `allOf`, `anyOf` and `oneOf` into one object's properties, and the names that it requires."""
    node = as_object(written)
    properties = dict(as_object(node.get("properties")))
    required = [name for name in _as_list(node.get("required")) if isinstance(name, str)]
    parts = list(_as_list(node.get("allOf")))
    if isinstance(ref := node.get("$ref"), str) and ref not in seen_refs:
        parts.append(_definition(ref, root))
        seen_refs.add(ref)
    for part_properties, part_required in (_flattened(part, root, seen_refs) for part in parts):
        properties = part_properties | properties
        required += part_required
    choices = [
        _flattened(one, root, seen_refs) for key in ("oneOf", "anyOf") for one in _as_list(node.get(key))
    ]
    for name in dict.fromkeys(name for named, _ in choices for name in named):
        forms = list(
            {jsontext.dump(named[name]): named[name] for named, _ in choices if name in named}.values()
        )
        properties.setdefault(name, forms[0] if len(forms) == 1 else {"anyOf": forms})
    required += [name for name in properties if choices and all(name in needed for _, needed in choices)]
    return properties, list(dict.fromkeys(required))


def _as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def _portable(node: Any, refused_patterns: re.Pattern[str]) -> Any:
    if isinstance(node, list):
        return [_portable(item, refused_patterns) for item in node]
    if not isinstance(node, dict):
        return node
    result: Json = {}
    for key, value in node.items():
        if key in _KEYS_OF_NAMED_SCHEMAS and isinstance(value, dict):
            result[key] = {name: _portable(child, refused_patterns) for name, child in value.items()}
        else:
            result[key] = value if key in _KEYS_OF_DATA else _portable(value, refused_patterns)
    if refused_patterns.search(str(result.get("pattern", ""))):
        result["description"] = f"{result.get('description', '')} Must match {result.pop('pattern')}".strip()
    if result.get("type") == "array":
        result.setdefault("items", {})  # OpenAI refuses an array without it
    return result
