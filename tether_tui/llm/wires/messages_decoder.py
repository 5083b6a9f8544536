"""Reads a response of the Anthropic Messages API."""

from collections import defaultdict
from contextlib import suppress

from tether_tui.core import jsontext
from tether_tui.core.errors import Failure
from tether_tui.core.messages import FinishReason, ToolCall
from tether_tui.llm.wires.decoder import Decoder, Json
from tether_tui.llm.wires.pending_call import PendingCall

PROVIDER_CALLS = ("server_tool_use", "mcp_tool_use")
_REASONS: dict[str, FinishReason] = {
    "max_tokens": "length", "model_context_window_exceeded": "length", "refusal": "refusal"
}  # fmt: skip
_THOUGHTS = ("thinking", "redacted_thinking")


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
                self._read_message(payload["message"])
            case "message":  # an answer that was not streamed
                self._read_message(payload)
            case "message_delta":
                self._read_usage(payload.get("usage"))
                self._read_stop(payload["delta"])
            case "message_stop":
                self.end()

    def _read_message(self, message: Json) -> None:
        self._read_usage(message.get("usage"))
        for number, content in enumerate(message.get("content") or ()):
            self._start_block(-1 - number, content)
            self._stop_block(self._blocks[-1 - number])
            for source in content.get("citations") or ():
                self._read_citation(source)
        self._read_stop(message)

    def _read_stop(self, fields: Json) -> None:
        reason = fields.get("stop_reason")
        if reason == "refusal":
            self.explanation = (fields.get("stop_details") or {}).get("explanation")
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
        elif start["type"] in PROVIDER_CALLS:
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
                self._read_citation(source)
        for field, piece in delta.items():
            if field != "type" and isinstance(piece, str):
                block.deltas[field].append(piece)

    def _read_citation(self, source: Json) -> None:
        self.cite(source.get("url"), source.get("title") or source.get("document_title") or "Document")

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
                    kept += [tool_use(complete[block.call.id])] if block.call.id in complete else []
                case "text" if not str(whole.get("text") or "").strip():
                    pass
                case "thinking" if not whole.get("signature"):
                    pass
                case _:
                    kept.append(whole)
        while kept and kept[-1]["type"] in _THOUGHTS:  # a message may not end in thinking
            kept.pop()
        return kept if any(block["type"] not in ("text", "tool_use") for block in kept) else None


def tool_use(call: ToolCall) -> Json:
    return {"type": "tool_use", "id": call.id, "name": call.name, "input": jsontext.parse(call.arguments)}
