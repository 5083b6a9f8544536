"""Freezes the state of a turn into a request that its model can take."""

from msgspec.structs import replace

from tether_tui.agent.history import history
from tether_tui.agent.turn import Turn
from tether_tui.core.request import ModelInfo, Request, ToolSpec


def make_request(turn: Turn, model: ModelInfo, tools: tuple[ToolSpec, ...]) -> Request:
    catalog, options = turn.services.catalog, turn.options
    without = set(turn.refused)
    if model.thinking is False:
        without.add("thinking")
    if model.tools is False or "tools" in without:
        tools = ()
    if options.schema:
        # Said in words too: it helps models whose output is constrained, and guides those whose is not.
        demand = f"Answer with only a JSON value that fits this JSON Schema:\n{options.schema}"
        options = replace(options, system=f"{options.system or ''}\n\n{demand}".strip())
    if "schema" in without:
        options = replace(options, schema=None)
    if "thinking" in without:
        options = replace(options, effort=None)
    if "sampling" in without:
        options = replace(options, temperature=None, top_p=None)
    wire = None if "thinking" in turn.refused else catalog.wire_name(turn.model)
    messages = history(turn.path, model, wire, has_tools=bool(tools))
    return Request(model, messages, options, tools, frozenset(without), turn.cancellation)
