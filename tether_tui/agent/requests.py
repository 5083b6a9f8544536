"""Freezes the state of a turn into a request that its model can take."""

from msgspec.structs import replace

from tether_tui.agent.briefing import briefed
from tether_tui.agent.fitting import fit_options
from tether_tui.agent.history import history, in_context
from tether_tui.agent.media import unsupported
from tether_tui.agent.turn import Turn
from tether_tui.core.errors import Feature, TetherError
from tether_tui.core.request import ModelInfo, Refusals, Request, ToolSpec, files_in
from tether_tui.llm.failures import FEWER_TOOLS
from tether_tui.llm.wires.tool_schema import without_patterns

_OTHER_WIRE = {"openai-chat": "openai-responses", "openai-responses": "openai-chat"}


def make_request(turn: Turn, model: ModelInfo, tools: tuple[ToolSpec, ...]) -> Request:
    refused = turn.refused
    model = _corrected(model, refused)
    without = frozenset(model.lacks)
    tools, adjustments = _fit_tools(turn, tools, model)
    system, path = briefed(turn.path, turn.options)
    system = "\n\n".join(filter(None, [system, *turn.services.toolbox.instructions_for(tools)])) or None
    if schema := turn.options.schema:
        # Said in words too: it helps models whose output is constrained, and guides those whose is not.
        system = (
            f"{system or ''}\n\nAnswer with only a JSON value that fits this JSON Schema:\n{schema}".strip()
        )
    options, changes = fit_options(replace(turn.options, system=system), model)
    messages = history(path, model, has_tools=bool(tools), stale=refused.stale_messages)
    if options.system and "system" in without and messages:
        first = replace(messages[0], text=f"{options.system}\n\n{messages[0].text}")
        options, messages = replace(options, system=None), (first, *messages[1:])
    if any(unsupported(file, model) for message in in_context(path) for file in files_in(message)):
        changes.append(f"{model.id} cannot read some of the attachments, so it is told only their names.")
    return Request(
        model,
        messages,
        options,
        tools,
        without,
        turn.cancellation,
        column=turn.column,
        compared=turn.compared,
        adjustments=(*adjustments, *changes),
    )


def _corrected(model: ModelInfo, refused: Refusals) -> ModelInfo:
    """The model's profile, with what its server has shown to be wrong in it."""
    lacks: set[Feature] = {*model.lacks, *refused.features}
    if model.thinking is False:
        lacks.add("thinking")
    abilities = {name: False for name in ("tools", "images", "documents", "web_search") if name in lacks}
    return replace(
        model,
        **abilities,
        efforts=model.efforts if refused.efforts is None else refused.efforts,
        wire=_OTHER_WIRE[model.wire] if "wire" in lacks else model.wire,
        lacks=tuple(sorted(lacks)),
    )


def _fit_tools(
    turn: Turn, tools: tuple[ToolSpec, ...], model: ModelInfo
) -> tuple[tuple[ToolSpec, ...], list[str]]:
    refused = turn.refused
    if tools and model.tools is False:
        # Tools are on offer by default, so their absence is news only to someone who counted on them.
        is_news = "tools" in refused.features or turn.services.settings.allow
        return (), [f"{model.id} does not take tools, so Tether goes without."] if is_news else []
    taken = tuple(tool for tool in tools if tool.name not in refused.tools)
    if "tool_patterns" in model.lacks:
        taken = tuple(map(without_patterns, taken))
    if model.max_tools and len(taken) > model.max_tools:
        message = f"{len(taken)} tools are on, but {model.provider} takes at most {model.max_tools}."
        raise TetherError("limit", message, FEWER_TOOLS)
    return taken, [
        f"{model.id} refuses the schema of {name}, so that tool is left out."
        for name in sorted(refused.tools)
    ] + turn.services.toolbox.servers.notices
