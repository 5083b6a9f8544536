"""JSON Schemas, for structured output, forms and the arguments of MCP tools."""

from pathlib import Path
from typing import Any

lazy import jsonschema
lazy import referencing.exceptions

from tether_tui.config.files import read_json
from tether_tui.core import jsontext
from tether_tui.core.errors import UsageError
from tether_tui.core.text import one_line


def load_schema(path: Path) -> str:
    return checked_schema(read_json(path), str(path))


def checked_schema(schema: Any, place: str) -> str:
    """The schema as JSON, if it is a valid one. `place` names where it was written."""
    if not isinstance(schema, dict):
        raise UsageError(f"{place} must hold a JSON Schema, which is an object.")
    invalid = f"{place} is not a valid JSON Schema"
    if not isinstance(schema.get("$schema", ""), str):
        raise UsageError(f"{invalid}: `$schema` must be a URL.")
    try:
        jsonschema.validators.validator_for(schema).check_schema(schema)
    except jsonschema.SchemaError as error:
        raise UsageError(f"{invalid}: at {error.json_path}, {error.message}.") from None
    return jsontext.dump(schema)


def mismatch(value: Any, schema: dict[str, Any], *, is_lenient: bool = False) -> str | None:
    """Why `value` does not fit `schema`, or None if it does. If lenient, anything fits a faulty schema."""
    try:
        # An empty registry, so that a `$ref` to a URL is never fetched.
        validator = jsonschema.validators.validator_for(schema)(schema, registry=referencing.Registry())
        error = jsonschema.exceptions.best_match(validator.iter_errors(value))
    except referencing.exceptions.Unresolvable as unresolved:
        return None if is_lenient else f"the schema refers to {unresolved.ref}, which is not inside it"
    except Exception as fault:  # jsonschema trusts the schema, and a faulty one can make it raise anything
        return None if is_lenient else f"the schema itself is faulty ({one_line(str(fault))})"
    return None if error is None else f"at {error.json_path}, {one_line(error.message, 300)}"
