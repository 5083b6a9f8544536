"""A form's JSON Schema as a list of fields, for the app and the line chat alike."""

from contextlib import suppress
from typing import Any

from msgspec import Struct

from tether_tui.core import jsontext
from tether_tui.core.questions import Form
from tether_tui.core.text import one_line


class Field(Struct, frozen=True):
    name: str
    title: str
    description: str
    kind: str  # its JSON type
    choices: dict[str, str]  # each value with its label
    default: Any
    is_required: bool

    def value_of(self, typed: str) -> Any:
        """What does not read as its type stays text, for the schema to refuse."""
        if self.kind == "boolean":
            return {"y": True, "yes": True, "n": False, "no": False}.get(typed.lower(), typed)
        if self.kind == "array":
            return [self._chosen(item.strip()) for item in typed.split(",")]
        if self.kind in ("number", "integer"):
            with suppress(ValueError):
                return jsontext.parse(typed)
        return self._chosen(typed)

    def _chosen(self, typed: str) -> str:
        labelled = (value for value, label in self.choices.items() if label.lower() == typed.lower())
        return typed if typed in self.choices else next(labelled, typed)


def fields_of(form: Form) -> list[Field]:
    schema = jsontext.parse(form.schema)
    return [
        Field(
            name,
            one_line(str(about.get("title") or name)),
            one_line(str(about.get("description") or ""), 500),
            about.get("type", "string"),
            _choices(about.get("items") or about),
            about.get("default"),
            name in (schema.get("required") or ()),
        )
        for name, about in schema.get("properties", {}).items()
    ]


def _choices(about: dict[str, Any]) -> dict[str, str]:
    titled = [one for one in about.get("oneOf") or about.get("anyOf") or () if "const" in one]
    values = about.get("enum") or [one["const"] for one in titled]
    labels = dict(zip(values, about.get("enumNames") or [one.get("title") for one in titled], strict=False))
    return {value: one_line(str(labels.get(value) or value)) for value in values}
