import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from tests.support.encoding import request_for
from tether_tui.core.request import ModelInfo, ToolSpec
from tether_tui.llm import failures
from tether_tui.llm.wires.tool_schema import tool_schema, with_refs_inlined

TEXT = {"type": "string"}


def rewritten(schema):
    return tool_schema(ToolSpec("t", "", json.dumps(schema)))


def test_an_ordinary_schema_is_unchanged():
    properties = {"pattern": {"type": "string", "pattern": "^a+$"}, "type": {"default": {"type": "array"}}}
    schema = {"type": "object", "properties": properties, "required": ["type"], "additionalProperties": False}
    assert rewritten(schema) == schema


def test_definitions_that_multiply_are_cut_short():
    chain = {f"d{n}": {"anyOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 2} for n in range(40)}
    schema = rewritten({"$ref": "#/$defs/d0", "properties": {"a": {"$ref": "#/$defs/d0"}}, "$defs": chain})
    assert len(json.dumps(with_refs_inlined(schema))) < 50_000


@pytest.mark.parametrize("schema", [{}, True, {"properties": [1]}, {"$ref": 5}, {"required": [{}]}])
def test_an_empty_or_malformed_schema_is_an_object(schema):
    assert rewritten(schema) == {"type": "object", "properties": {}}


def test_a_choice_at_the_root_becomes_one_object_with_the_fields_of_every_choice():
    def choice(kind):
        return {"properties": {"by": {"const": kind}, kind: TEXT}, "required": ["by", kind]}

    schema = rewritten({"oneOf": [choice("id"), {"$ref": "#/$defs/name"}], "$defs": {"name": choice("name")}})
    by = {"anyOf": [{"const": "id"}, {"const": "name"}]}
    assert (schema["properties"], schema["required"]) == ({"by": by, "id": TEXT, "name": TEXT}, ["by"])
    assert "oneOf" not in schema


@pytest.mark.parametrize("pattern", ["^(?!x)", "(?<=a)b", r"(a)\1", r"\p{L}"])
def test_a_pattern_that_providers_refuse_is_given_in_words(pattern):
    schema = rewritten({"properties": {"a": {"type": "array", "items": {"pattern": pattern}}}})
    assert schema["properties"]["a"]["items"] == {"description": f"Must match {pattern}"}


def test_a_server_that_refuses_a_pattern_without_naming_its_tool_gets_every_pattern_in_words():
    tool = ToolSpec("t", "", '{"properties": {"a": {"pattern": "x"}}}')
    complaint = b"JSON schema conversion failed: Pattern must start with '^' and end with '$'"
    assert (
        failures.from_response(400, {}, complaint, request_for("vllm/m", tools=(tool,))).refused
        == "tool_patterns"
    )
    (sent,) = request_for(
        "vllm/m", tools=(tool,), listed=ModelInfo("vllm", "m", lacks=("tool_patterns",))
    ).tools
    assert json.loads(sent.parameters)["properties"] == {"a": {"description": "Must match x"}}


NAMES = st.sampled_from("abc")
FIELDS = st.dictionaries(NAMES, st.sampled_from([TEXT, {"type": "integer"}, {"type": "array"}]))
OBJECTS = st.fixed_dictionaries({"properties": FIELDS, "required": st.lists(NAMES, unique=True, max_size=1)})
SCHEMAS = st.recursive(
    OBJECTS,
    lambda inner: st.dictionaries(
        st.sampled_from(["anyOf", "allOf"]), st.lists(inner, min_size=1, max_size=2)
    ),
    max_leaves=4,
)


@given(SCHEMAS)
def test_any_schema_becomes_a_valid_plain_object(schema):
    result = rewritten(schema)
    Draft202012Validator.check_schema(result)
    assert result["type"] == "object" and result.keys().isdisjoint({"anyOf", "allOf"})
