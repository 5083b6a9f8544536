"""The Anthropic Messages API."""

from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from tether_tui.core import jsontext
from tether_tui.core.errors import Feature
from tether_tui.core.messages import Attachment, Message, ToolCall
from tether_tui.core.request import EFFORTS, ModelInfo, Request, ToolSpec
from tether_tui.llm.wires.closed_schema import closed_schema
from tether_tui.llm.wires.decoder import Json
from tether_tui.llm.wires.listing import timestamp
from tether_tui.llm.wires.messages_decoder import PROVIDER_CALLS, MessagesDecoder, tool_use
from tether_tui.llm.wires.tool_schema import tool_schema
from tether_tui.llm.wires.wire import (
    THINKING_BUDGETS,
    Fetch,
    Wire,
    has_failed,
    joined_turns,
    media,
    present,
    replayed,
    reply_limit,
    result_images,
    result_text,
    text_with_files,
    whole_number,
)

_FALLBACK_MAX_TOKENS = 8192  # the field is mandatory, and every current model allows this much
_SMALLEST_BUDGET = 1024
_BINDING_BETA = "thinking-binding-controls-2026-08-01"


class Anthropic(Wire):
    decoder = MessagesDecoder
    key_header = "x-api-key"
    needs_model_info = True

    def headers(self, request: Request | None) -> dict[str, str]:
        beta = _BINDING_BETA if request and _drops_stale_thinking(request) else None
        return present(**{"anthropic-version": "2023-06-01", "anthropic-beta": beta})

    def encode(self, request: Request) -> tuple[str, Json]:
        options = request.options
        limit = reply_limit(request) or _FALLBACK_MAX_TOKENS
        thinking, effort = _thinking(request, limit)
        turns = [turn for message in request.messages for turn in _turns(message)]
        messages = joined_turns(_without_unanswered_calls(turns), "content")
        if messages and messages[-1]["role"] == "user":
            messages[-1]["content"][-1]["cache_control"] = {"type": "ephemeral"}
        search = [{"type": "web_search_20250305", "name": "web_search"}] if options.web_search else []
        schema = closed_schema(jsontext.parse(options.schema)) if options.schema else None
        output = {"type": "json_schema", "schema": schema} if schema else None
        return "/v1/messages", present(
            model=request.model.name,
            system=options.system,
            messages=messages,
            stream=True,
            max_tokens=limit,
            tools=[*map(_tool, request.tools), *search],
            stop_sequences=list(options.stop),
            thinking=thinking,
            output_config=present(effort=effort, format=output),
            temperature=options.temperature,
            top_p=options.top_p,
        )

    async def list_models(self, fetch: Fetch) -> list[ModelInfo]:
        models: dict[str, ModelInfo] = {}
        after = ""
        while True:
            page = await fetch(f"/v1/models?limit=1000{after}", None)
            known = len(models)
            models |= {entry["id"]: self._model(entry["id"], entry) for entry in page["data"] or ()}
            if not page.get("has_more") or len(models) == known:
                return list(models.values())
            after = f"&after_id={quote(page['last_id'])}"

    async def describe(self, fetch: Fetch, name: str) -> ModelInfo | None:
        return self._model(name, await fetch(f"/v1/models/{quote(name, safe='')}", None))

    def _model(self, name: str, entry: Json) -> ModelInfo:
        def supports(*path: str) -> Any:
            capability = entry.get("capabilities") or {}
            for step in path:
                capability = capability.get(step) or {}
            return capability.get("supported")

        levels = tuple(effort for effort in EFFORTS if supports("effort", effort))
        takes_budget, cannot_disable = (
            supports("thinking", "types", one) is False for one in ("adaptive", "disabled")
        )
        if levels and (not cannot_disable or supports("thinking", "types", "between_tools")):
            levels = ("none", *levels)
        lacks: dict[Feature, bool] = {"adaptive_thinking": takes_budget, "thinking_disabled": cannot_disable}
        return ModelInfo(
            self.provider.name,
            name,
            context=whole_number(entry.get("max_input_tokens")),
            max_output=whole_number(entry.get("max_tokens")),
            thinking=supports("thinking"),
            images=supports("image_input"),
            documents=supports("pdf_input"),
            chats=entry.get("lifecycle") != "retired",
            efforts=levels if levels and not takes_budget else None,
            lacks=tuple(feature for feature in lacks if lacks[feature]),
            created=timestamp(entry.get("created_at")),
        )


def _thinking(request: Request, max_tokens: int) -> tuple[Json | None, str | None]:
    effort = request.options.effort
    if effort == "none":
        return {"type": "between_tools" if "thinking_disabled" in request.without else "disabled"}, None
    if "thinking" in request.without:
        return None, None
    if effort and "adaptive_thinking" in request.without:
        budget = min(THINKING_BUDGETS[effort], max_tokens * 3 // 4)
        return {"type": "enabled", "budget_tokens": max(budget, _SMALLEST_BUDGET)}, None
    # Unless it is asked for a summary, a model that thinks by default bills for it and shows nothing.
    adaptive = {"type": "adaptive", "display": "summarized"}
    if _drops_stale_thinking(request):
        return adaptive | {"block_binding": {"prefix_mismatch_behavior": "drop_block"}}, effort
    thinks = effort or (request.model.thinks_unasked and "adaptive_thinking" not in request.without)
    return adaptive if thinks else None, effort


def _drops_stale_thinking(request: Request) -> bool:
    """Whether to have the server drop the blocks that no longer fit the conversation, and keep the rest."""
    return "stale_thinking" in request.without and "signatures" not in request.without


def _tool(tool: ToolSpec) -> Json:
    return {"name": tool.name, "description": tool.description, "input_schema": tool_schema(tool)}


def _turns(message: Message) -> Iterator[tuple[str, list[Json]]]:
    text = text_with_files(message)
    words: list[Json] = [{"type": "text", "text": text}] if text.strip() else []
    if message.role != "assistant":
        yield "user", [*map(_media_block, media(message)), *words]
        return
    own = replayed(message, lambda block: block["type"] == "tool_use", lambda _, call: tool_use(call))
    yield "assistant", own or [*words, *map(tool_use, message.calls)]
    yield "user", [_tool_result(call) for call in message.calls]


def _without_unanswered_calls(turns: list[tuple[str, list[Json]]]) -> Iterator[tuple[str, list[Json]]]:
    """Drops a provider's call that a stop left with no result. The API allows one only in the last turn."""
    answered = {block.get("tool_use_id") for _, blocks in turns for block in blocks}
    last_prompt = max((number for number, turn in enumerate(turns) if _is_prompt(*turn)), default=0)

    def is_answered(block: Json) -> bool:
        return block["type"] not in PROVIDER_CALLS or block["id"] in answered

    for number, (role, blocks) in enumerate(turns):
        yield role, blocks if number > last_prompt else list(filter(is_answered, blocks))


def _is_prompt(role: str, blocks: list[Json]) -> bool:
    return role == "user" and bool(blocks) and "tool_use_id" not in blocks[0]


def _tool_result(call: ToolCall) -> Json:
    text, images = result_text(call), list(map(_media_block, result_images(call)))
    content = [{"type": "text", "text": text}, *images] if images else text
    return {"type": "tool_result", "tool_use_id": call.id, "content": content, "is_error": has_failed(call)}


def _media_block(attachment: Attachment) -> Json:
    source = {"type": "base64", "media_type": attachment.media_type, "data": attachment.data}
    return {"type": "image" if attachment.is_image else "document", "source": source}


WIRE = Anthropic
