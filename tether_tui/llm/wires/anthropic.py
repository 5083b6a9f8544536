"""The Anthropic Messages API."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import quote

from msgspec.structs import replace

from tether_tui.core import jsontext
from tether_tui.core.errors import Failure
from tether_tui.core.messages import Attachment, FinishReason, Message, ToolCall
from tether_tui.core.request import ModelInfo, Request, ToolSpec
from tether_tui.llm.wires.closed_schema import closed_schema
from tether_tui.llm.wires.decoder import Decoder, Json, PendingCall
from tether_tui.llm.wires.wire import (
    THINKING_BUDGETS,
    Fetch,
    Wire,
    encoded,
    has_failed,
    joined_turns,
    media,
    present,
    replayed,
    result_text,
    text_with_files,
    whole_number,
)

_REASONS: dict[str, FinishReason] = {
    "max_tokens": "length", "model_context_window_exceeded": "length", "refusal": "refusal"
}  # fmt: skip
_PROVIDER_CALLS = ("server_tool_use", "mcp_tool_use")
_THOUGHTS = ("thinking", "redacted_thinking")
_FALLBACK_MAX_TOKENS = 8192  # the field is mandatory, and every current model allows this much
_USUAL_MAX_TOKENS = 64_000


class _Block:
    """A content block, and the deltas that will complete its fields."""

    def __init__(self, start: Json) -> None:
        self.start = start
        self.deltas: defaultdict[str, list[str]] = defaultdict(list)
        self.call: PendingCall | None = None

    def whole(self) -> Json:
        block = dict(self.start)
        for field, pieces in self.deltas.items():
            if field != "partial_json":
                block[field] = (block.get(field) or "") + "".join(pieces)
            else:
                with suppress(ValueError):
                    block["input"] = jsontext.parse("".join(pieces))
        return block


class MessagesDecoder(Decoder):
    def __init__(self) -> None:
        super().__init__()
        self._blocks: dict[int, _Block] = {}
        self._tokens: Json = {}

    def read(self, payload: Json) -> None:
        match payload.get("type"):
            case "content_block_delta":
                self._read_delta(self._blocks[payload["index"]], payload["delta"])
            case "content_block_start":
                self._start_block(payload["index"], payload["content_block"])
            case "content_block_stop" if block := self._blocks.get(payload["index"]):
                self._stop_block(block)
            case "message_start":
                self._read_usage(payload["message"].get("usage"))
                for number, content in enumerate(payload["message"].get("content") or ()):
                    self._start_block(-1 - number, content)
                    self._stop_block(self._blocks[-1 - number])
                self._read_reason(payload["message"].get("stop_reason"))
            case "message_delta":
                self._read_usage(payload.get("usage"))
                self._read_reason(payload["delta"].get("stop_reason"))
            case "message_stop":
                self.end()

    def _read_reason(self, reason: str | None) -> None:
        if reason == "schema_enforcement_failed":
            self.fail(Failure("schema", "The model could not keep to the schema.", "Try again."))
        elif reason:
            self.reason, self.is_paused = _REASONS.get(reason, "stop"), reason == "pause_turn"

    def _has_thought(self) -> bool:
        return any(block.deltas.get("thinking") for block in self._blocks.values())

    def _start_block(self, index: int, start: Json) -> None:
        if start["type"] == "thinking" and self._has_thought():
            self.thinking("\n\n")
        block = self._blocks[index] = _Block(start)
        self.text(start.get("text"))
        self.thinking(start.get("thinking"))
        if start["type"] == "tool_use":
            block.call = self.start_call(start.get("id"), start["name"])
        elif start["type"] in _PROVIDER_CALLS:
            self.provider_call(start["id"], start["name"], None, None)
        elif used := start.get("tool_use_id"):
            content = start.get("content")
            is_error = start.get("is_error") or (isinstance(content, dict) and "error_code" in content)
            for use in (other.whole() for other in self._blocks.values() if other.start.get("id") == used):
                self.provider_call(used, use["name"], use.get("input"), not is_error)

    def _read_delta(self, block: _Block, delta: Json) -> None:
        match delta["type"]:
            case "text_delta":
                self.text(delta["text"])
            case "thinking_delta":
                self.thinking(delta["thinking"])
            case "input_json_delta" if block.call:
                self.arguments(block.call, delta["partial_json"])
                return
            case "citations_delta":
                source = delta["citation"]
                block.start["citations"] = [*(block.start.get("citations") or ()), source]
                title = source.get("title") or source.get("document_title") or "Document"
                self.cite(source.get("url"), title)
        for field, piece in delta.items():
            if field != "type" and isinstance(piece, str):
                block.deltas[field].append(piece)

    def _stop_block(self, block: _Block) -> None:
        if block.call:
            self.arguments(block.call, None if block.call.fragments else block.start.get("input"))
            block.call.is_closed = True

    def _read_usage(self, usage: Json | None) -> None:
        self._tokens |= {name: value for name, value in (usage or {}).items() if value is not None}
        names = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens", "output_tokens")
        fresh, read, written, output = (self._tokens.get(name, 0) for name in names)
        self.count(fresh + read + written, output, read=read, written=written, cost=self._tokens.get("cost"))

    def native(self, calls: list[ToolCall]) -> list[Json] | None:
        complete = {call.id: call for call in calls}
        kept = []
        for block in self._blocks.values():
            whole = block.whole()
            match whole["type"]:
                case "tool_use" if block.call:
                    kept += [_tool_use(complete[block.call.id])] if block.call.id in complete else []
                case "text" if not str(whole.get("text") or "").strip():
                    pass
                case "thinking" if not whole.get("signature"):
                    pass
                case _:
                    kept.append(whole)
        while kept and kept[-1]["type"] in _THOUGHTS:  # a message may not end in thinking
            kept.pop()
        return kept if any(block["type"] not in ("text", "tool_use") for block in kept) else None


class Anthropic(Wire):
    decoder = MessagesDecoder
    needs_model_info = True

    def headers(self, key: str) -> dict[str, str]:
        return present(**{"x-api-key": key, "anthropic-version": "2023-06-01"})

    def encode(self, request: Request) -> tuple[str, Json]:
        options = request.options
        limit = options.max_tokens or min(request.model.max_output or _FALLBACK_MAX_TOKENS, _USUAL_MAX_TOKENS)
        thinking, effort = _thinking(request, limit)
        turns = [turn for message in request.messages for turn in _turns(message)]
        messages = joined_turns(_paired(turns), "content")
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

    def reconsider(self, failure: Failure, request: Request) -> Failure:
        if failure.refused == "adaptive_thinking" and request.options.effort == "none":
            return replace(failure, refused="thinking")  # it recommends adaptive: it cannot stop thinking
        return super().reconsider(failure, request)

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
        def supports(capability: str) -> Any:
            return ((entry.get("capabilities") or {}).get(capability) or {}).get("supported")

        return ModelInfo(
            self.provider.name,
            name,
            context=whole_number(entry.get("max_input_tokens")),
            max_output=whole_number(entry.get("max_tokens")),
            thinking=supports("thinking"),
            images=supports("image_input"),
            documents=supports("pdf_input"),
            chats=entry.get("lifecycle") != "retired",
        )


def _thinking(request: Request, max_tokens: int) -> tuple[Json | None, str | None]:
    effort = request.options.effort
    if effort is None:
        return None, None
    if effort == "none":
        return {"type": "disabled"}, None
    if "adaptive_thinking" not in request.without:
        return {"type": "adaptive", "display": "summarized"}, "low" if effort == "minimal" else effort
    budget = min(THINKING_BUDGETS[effort], max_tokens * 3 // 4)
    return ({"type": "enabled", "budget_tokens": budget} if budget >= 1024 else None), None


def _tool(tool: ToolSpec) -> Json:
    schema = jsontext.parse(tool.parameters)
    plain_root = {key: value for key, value in schema.items() if key not in ("oneOf", "anyOf", "allOf")}
    return {
        "name": tool.name,
        "description": tool.description,
        "input_schema": plain_root | {"type": "object"},
    }


def _turns(message: Message) -> Iterator[tuple[str, list[Json]]]:
    text = text_with_files(message)
    words: list[Json] = [{"type": "text", "text": text}] if text.strip() else []
    if message.role != "assistant":
        yield "user", [*map(_media_block, media(message)), *words]
        return
    own = replayed(message, lambda block: block["type"] == "tool_use", lambda _, call: _tool_use(call))
    yield "assistant", own or [*words, *map(_tool_use, message.calls)]
    yield "user", [_tool_result(call) for call in message.calls]


def _paired(turns: list[tuple[str, list[Json]]]) -> Iterator[tuple[str, list[Json]]]:
    """Drops a provider's call that a stop left without its result, which only the running turn may hold."""
    answered = {block.get("tool_use_id") for _, blocks in turns for block in blocks}
    last_prompt = max((number for number, turn in enumerate(turns) if _is_prompt(*turn)), default=0)

    def is_paired(block: Json) -> bool:
        return block["type"] not in _PROVIDER_CALLS or block["id"] in answered

    for number, (role, blocks) in enumerate(turns):
        yield role, blocks if number > last_prompt else list(filter(is_paired, blocks))


def _is_prompt(role: str, blocks: list[Json]) -> bool:
    return role == "user" and bool(blocks) and "tool_use_id" not in blocks[0]


def _tool_use(call: ToolCall) -> Json:
    return {"type": "tool_use", "id": call.id, "name": call.name, "input": jsontext.parse(call.arguments)}


def _tool_result(call: ToolCall) -> Json:
    return {
        "type": "tool_result",
        "tool_use_id": call.id,
        "content": result_text(call),
        "is_error": has_failed(call),
    }


def _media_block(attachment: Attachment) -> Json:
    source = {"type": "base64", "media_type": attachment.media_type, "data": encoded(attachment)}
    return {"type": "image" if attachment.is_image else "document", "source": source}


WIRE = Anthropic
