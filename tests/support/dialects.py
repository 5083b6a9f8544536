"""How a server of each wire writes a reply. Written from the providers' formats, not from Tether's code."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

WIRES = ("openai-chat", "openai-responses", "anthropic", "gemini", "ollama")
SIGNATURE = "c2lnbmVkLXJlYXNvbmluZw=="


@dataclass
class Say:
    """One planned response."""

    text: Iterable[str] = ("ok",)  # a delta for each item; a string is one delta
    thinking: Sequence[str] = ()
    calls: Sequence[tuple[str, dict[str, Any]]] = ()
    interval: float = 0
    frames: int | None = None  # send only this many, then end the response
    stalls: bool = False  # instead of ending it
    mute: bool = False  # never even send the headers
    raw: bytes | None = None
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)

    @property
    def deltas(self) -> Iterable[str]:
        return filter(None, [self.text]) if isinstance(self.text, str) else self.text


def refusal(status: int, message: str, **headers: str) -> Say:
    named = {name.replace("_", "-"): value for name, value in headers.items()}
    return Say(raw=json.dumps({"error": {"message": message}}).encode(), status=status, headers=named)


def sse(*payloads: Any) -> bytes:
    lines = (one if isinstance(one, str) else json.dumps(one, ensure_ascii=False) for one in payloads)
    return "".join(f"data: {line}\n\n" for line in lines).encode()


def _thirds(arguments: dict[str, Any]) -> list[str]:
    text = json.dumps(arguments)
    size = min(len(text) // 3 + 1, 40)
    return [text[start : start + size] for start in range(0, len(text), size)]


def _chat(say: Say, serial: int) -> Iterator[Any]:
    def delta(**fields: Any) -> Any:
        return {"choices": [{"index": 0, "delta": fields}]}

    for text in say.thinking:
        yield delta(reasoning_content=text)
    if say.thinking:
        yield delta(reasoning_details=[{"type": "reasoning.encrypted", "data": SIGNATURE}])
    for text in say.deltas:
        yield delta(content=text)
    for index, (name, arguments) in enumerate(say.calls):
        yield delta(tool_calls=[{"index": index, "id": f"call_{index}", "function": {"name": name}}])
        for part in _thirds(arguments):
            yield delta(tool_calls=[{"index": index, "function": {"arguments": part}}])
    usage = {"prompt_tokens": 11, "completion_tokens": 7}
    yield {"choices": [{"delta": {}, "finish_reason": "tool_calls" if say.calls else "stop"}], "usage": usage}
    yield "[DONE]"


def _responses(say: Say, serial: int) -> Iterator[Any]:
    def event(kind: str, index: int = 0, **fields: Any) -> Any:
        return {"type": f"response.{kind}", "output_index": index, **fields}

    for text in say.thinking:
        yield event("reasoning_summary_text.delta", delta=text, summary_index=0)
    if say.thinking:
        item = {"type": "reasoning", "summary": [], "encrypted_content": SIGNATURE}
        yield event("output_item.done", item=item)
    said = []
    for text in say.deltas:
        said.append(text)
        yield event("output_text.delta", 1, delta=text)
    if said:
        content = [{"type": "output_text", "text": "".join(said)}]
        yield event("output_item.done", 1, item={"type": "message", "role": "assistant", "content": content})
    for index, (name, arguments) in enumerate(say.calls, 2):
        item = {"type": "function_call", "call_id": f"call_{serial}_{index}", "name": name}
        yield event("output_item.added", index, item=item)
        for part in _thirds(arguments):
            yield event("function_call_arguments.delta", index, delta=part)
        yield event("output_item.done", index, item=item | {"arguments": json.dumps(arguments)})
    yield event("completed", response={"usage": {"input_tokens": 11, "output_tokens": 7}})


def _anthropic(say: Say, serial: int) -> Iterator[Any]:
    def block(
        index: int, start: Any, kind: str, name: str, parts: Iterable[str], *more: Any
    ) -> Iterator[Any]:
        yield {"type": "content_block_start", "index": index, "content_block": start}
        for part in parts:
            yield {"type": "content_block_delta", "index": index, "delta": {"type": kind, name: part}}
        for delta in more:
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}

    yield {"type": "message_start", "message": {"usage": {"input_tokens": 11}}}
    if say.thinking:
        signed = {"type": "signature_delta", "signature": SIGNATURE}
        yield from block(0, {"type": "thinking"}, "thinking_delta", "thinking", say.thinking, signed)
    yield from block(1, {"type": "text", "text": ""}, "text_delta", "text", say.deltas)
    for index, (name, arguments) in enumerate(say.calls, 2):
        start = {"type": "tool_use", "id": f"toolu_{serial}_{index}", "name": name, "input": {}}
        yield from block(index, start, "input_json_delta", "partial_json", _thirds(arguments))
    reason = "tool_use" if say.calls else "end_turn"
    yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": 7}}
    yield {"type": "message_stop"}


def _gemini(say: Say, serial: int) -> Iterator[Any]:
    def part(**fields: Any) -> Any:
        return {"candidates": [{"content": {"parts": [fields]}}]}

    for text in say.thinking:
        yield part(text=text, thought=True)
    for text in say.deltas:
        yield part(text=text)
    for index, (name, arguments) in enumerate(say.calls):
        signed = {} if index else {"thoughtSignature": SIGNATURE}
        yield part(functionCall={"name": name, "args": arguments}, **signed)
    if say.thinking and not say.calls:
        yield part(text="", thoughtSignature=SIGNATURE)
    usage = {"promptTokenCount": 11, "candidatesTokenCount": 7}
    yield {"candidates": [{"finishReason": "STOP"}], "usageMetadata": usage}


def _ollama(say: Say, serial: int) -> Iterator[Any]:
    for text in say.thinking:
        yield {"model": "m", "message": {"thinking": text}}
    for text in say.deltas:
        yield {"model": "m", "message": {"content": text}}
    for name, arguments in say.calls:
        call = {"function": {"name": name, "arguments": arguments}}
        yield {"model": "m", "message": {"tool_calls": [call]}}
    yield {"model": "m", "done": True, "done_reason": "stop", "prompt_eval_count": 11, "eval_count": 7}


def frames(wire: str, say: Say, serial: int = 0) -> Iterator[bytes]:
    writers = dict(zip(WIRES, (_chat, _responses, _anthropic, _gemini, _ollama), strict=True))
    for payload in writers[wire](say, serial):
        yield f"{json.dumps(payload, ensure_ascii=False)}\n".encode() if wire == "ollama" else sse(payload)
