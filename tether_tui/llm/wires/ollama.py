"""Ollama's own chat API, which streams one JSON object a line."""

from collections.abc import Iterator

from msgspec.structs import replace

from tether_tui.core import jsontext
from tether_tui.core.errors import Failure
from tether_tui.core.messages import Message
from tether_tui.core.request import ModelInfo, Request, ToolSpec, estimate_tokens
from tether_tui.llm.framing import NdjsonParser
from tether_tui.llm.wires.decoder import Decoder, Json
from tether_tui.llm.wires.openai_chat import function_tool
from tether_tui.llm.wires.tool_schema import with_refs_inlined
from tether_tui.llm.wires.wire import (
    Fetch,
    Wire,
    media,
    present,
    reply_limit,
    result_text,
    text_with_files,
    whole_number,
)

_SMALLEST_CONTEXT = 8192
_ROOM_FOR_THE_REPLY = 4096
_ROOM_FOR_THINKING = 8192
_WEIGHT_FORMATS = ("gguf", "safetensors")


class OllamaDecoder(Decoder):
    def read(self, payload: Json) -> None:
        message = payload.get("message") or {}
        self.thinking(message.get("thinking"))
        self.text(message.get("content"))
        for call in message.get("tool_calls") or ():
            self.whole_call(call.get("id"), call["function"]["name"], call["function"].get("arguments"))
        if payload.get("done"):
            cached = payload.get("prompt_eval_cached_count")
            self.count(payload.get("prompt_eval_count"), payload.get("eval_count"), read=cached)
            self.reason = "length" if payload.get("done_reason") == "length" else "stop"
            self.end()


class Ollama(Wire):
    framer = NdjsonParser
    decoder = OllamaDecoder
    needs_model_info = True

    def encode(self, request: Request) -> tuple[str, Json]:
        options = request.options
        system = [{"role": "system", "content": options.system}] if options.system else []
        return "/api/chat", present(
            model=request.model.name,
            messages=[*system, *(item for message in request.messages for item in _messages(message))],
            stream=True,
            tools=list(map(_tool, request.tools)),
            think=_think(request),
            format=options.schema and jsontext.parse(options.schema),
            # Left on, these two drop the start of the conversation without a word.
            truncate=False,
            shift=False,
            options=present(
                num_ctx=_context_size(request),
                num_predict=reply_limit(request),
                temperature=options.temperature,
                top_p=options.top_p,
                stop=list(options.stop),
            ),
        )

    def reconsider(self, failure: Failure, request: Request) -> Failure:
        """The context was sized from an estimate, so a prompt that overflows it may fit a larger one."""
        roomier = replace(request, without=request.without | {"estimated_context"})
        if failure.kind == "context" and _context_size(roomier) > _context_size(request):
            return replace(failure, refused="estimated_context")
        return failure

    async def list_models(self, fetch: Fetch) -> list[ModelInfo]:
        listing = await fetch("/api/tags", None)
        return [self._model(entry["name"], entry) for entry in listing["models"] or ()]

    async def describe(self, fetch: Fetch, name: str) -> ModelInfo | None:
        return self._model(name, await fetch("/api/show", {"model": name}))

    def _model(self, name: str, entry: Json) -> ModelInfo:
        facts = entry.get("model_info") or {}
        sizes = (size for key, size in facts.items() if key.endswith(".context_length"))
        details = entry.get("details") or {}
        # Ollama passes requests for its cloud models on to ollama.com.
        is_remote = bool(entry.get("remote_host") or entry.get("remote_model")) or name.endswith("cloud")
        runs_here = not is_remote and details.get("format") in _WEIGHT_FORMATS
        model = ModelInfo(self.provider.name, name, whole_number(*sizes), runs_here=runs_here)
        if can := entry.get("capabilities"):
            return replace(
                model,
                tools="tools" in can,
                thinking="thinking" in can,
                images="vision" in can,
                chats="completion" in can,
            )
        return replace(model, chats="embed" not in name and "bert" not in details.get("family", ""))


def _think(request: Request) -> str | bool | None:
    effort = request.options.effort
    if effort is None:
        return None
    if effort == "none" or "adaptive_thinking" in request.without:  # older servers refuse most levels
        return effort != "none"
    return effort


def _context_size(request: Request) -> int:
    """Grows by doubling, since every change makes Ollama load the model again."""
    tokens = estimate_tokens(request) * (4 if "estimated_context" in request.without else 1)
    room = _ROOM_FOR_THE_REPLY + (_ROOM_FOR_THINKING if request.model.thinking else 0)
    size = _SMALLEST_CONTEXT
    while size < tokens + (request.options.max_tokens or room):
        size *= 2
    return min(size, request.model.context or size)


def _messages(message: Message) -> Iterator[Json]:
    calls = [
        {"id": call.id, "function": {"name": call.name, "arguments": jsontext.parse(call.arguments)}}
        for call in message.calls
    ]
    images = [image.data for image in media(message)]
    extras = present(images=images, thinking=message.thinking, tool_calls=calls)
    yield {"role": message.role, "content": text_with_files(message), **extras}
    for call in message.calls:
        yield {"role": "tool", "tool_name": call.name, "tool_call_id": call.id, "content": result_text(call)}


def _tool(tool: ToolSpec) -> Json:
    declared = function_tool(tool)
    function = declared["function"]
    function["parameters"] = with_refs_inlined(function["parameters"])  # Ollama discards `$ref`
    return declared


WIRE = Ollama
