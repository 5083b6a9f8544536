"""OpenAI Chat Completions, and the many servers that speak something like it."""

import re
from collections.abc import Iterator
from typing import Any, ClassVar

from msgspec.structs import replace

from tether_tui.core import jsontext
from tether_tui.core.errors import Failure
from tether_tui.core.messages import Attachment, FinishReason, Message, ToolCall
from tether_tui.core.request import ModelInfo, Request, ToolSpec
from tether_tui.llm import failures
from tether_tui.llm.wires.decoder import Decoder, Json, PendingCall
from tether_tui.llm.wires.wire import (
    Fetch,
    Wire,
    data_url,
    media,
    present,
    result_text,
    text_with_files,
    whole_number,
)

_REASONS: dict[str, FinishReason] = {
    "length": "length", "model_length": "length", "max_tokens": "length",
    "content_filter": "refusal", "sensitive": "refusal", "refusal": "refusal",
}  # fmt: skip
_FAILED = ("error", "network_error", "insufficient_system_resource", "abort")
_READABLE_DETAILS = {"reasoning.text": "text", "reasoning.summary": "summary"}  # the field of each
_TICKS_PER_DOLLAR = 10**10
_CONTEXT_FIELDS = ("context_length", "context_window", "max_context_length", "max_model_len")
_CHAT_TYPES = ("chat", "base", "model", "fine-tuned", "llm", "vlm")
_NOT_FOR_CHAT = re.compile(r"embed|rerank|whisper|tts|transcribe|dall-e|moderation|gpt-image|realtime|sora")


class ChatDecoder(Decoder):
    def __init__(self) -> None:
        super().__init__()
        self._places: list[tuple[object, object, PendingCall]] = []  # the index and id that each began with
        self._details: list[Json] = []
        self._call_extras: dict[str, Any] = {}
        self._has_reasoning_content = False

    def read(self, payload: Json) -> None:
        if choices := payload.get("choices"):
            choice = choices[0]
            if delta := choice.get("delta"):
                self._read_delta(delta)
            if reason := choice.get("finish_reason"):
                self._read_end(reason, choice)
        elif payload.get("object") == "error":
            self.fail(failures.from_stream(payload))
        if citations := payload.get("citations"):
            self._read_citations(citations, payload.get("search_results") or [])
        if usage := payload.get("usage") or ("x_groq" in payload and (payload["x_groq"] or {}).get("usage")):
            self._read_usage(usage)

    def _read_end(self, reason: str, choice: Json) -> None:
        self.reason = _REASONS.get(reason) or self.reason or "stop"
        if usage := choice.get("usage"):  # where Moonshot puts it
            self._read_usage(usage)
        if choice.get("error"):
            self.fail(failures.from_stream(choice["error"]))
        elif reason in _FAILED:
            self.fail(Failure("provider", f"The provider ended the reply: {reason}.", retryable=True))

    def _read_citations(self, citations: list[str | Json], results: list[Json]) -> None:
        titles = {result.get("url"): result.get("title") for result in results}
        for source in citations:
            url = source if isinstance(source, str) else source.get("url")
            self.cite(url, titles.get(url))

    def _read_delta(self, delta: Json) -> None:
        content = delta.get("content")
        if len(delta) > (content is not None):
            self._read_reasoning(delta)
        if isinstance(content, list):
            for part in content:
                self.text(part.get("text"))
                self.thinking(_joined_thought(part.get("thinking") or ""))
        else:
            self.text(content)
        if refusal := delta.get("refusal"):
            self.has_refused = True
            self.text(refusal)
        for annotation in delta.get("annotations") or ():
            source = annotation.get("url_citation") or annotation
            self.cite(source.get("url"), source.get("title"))
        for fragment in delta.get("tool_calls") or ():
            self._read_call(fragment)

    def _read_reasoning(self, delta: Json) -> None:
        details = delta.get("reasoning_details") or ()
        in_details = "".join(detail.get("text") or detail.get("summary") or "" for detail in details)
        self._has_reasoning_content |= bool(delta.get("reasoning_content"))
        # Gateways send the same words in two of these fields.
        words = delta.get("reasoning_content") or delta.get("reasoning") or delta.get("reasoning_text")
        self.thinking(words or in_details)
        self._details += details

    def _read_call(self, fragment: Json) -> None:
        function = fragment.get("function") or {}
        index, call_id, name = fragment.get("index"), fragment.get("id"), str(function.get("name") or "")
        call = self._latest_call_at(index, call_id, has_name=bool(name))
        if call is None or (name and _starts_another(call, name, function.get("arguments"))):
            call = self.start_call(call_id, name)
            self._places.append((index, call_id, call))
        call.name = call.name or name
        if extra := fragment.get("extra_content"):  # Gemini's signature, on its compatible endpoint
            self._call_extras[call.id] = extra
        self.arguments(call, function.get("arguments"))

    def _latest_call_at(self, index: object, call_id: object, *, has_name: bool) -> PendingCall | None:
        """Neither index nor id can be trusted alone: servers omit, repeat and reuse both."""
        here = [(known, call) for at, known, call in self._places if at == index or index in (None, -1)]
        if call_id and (same := [call for known, call in here if known == call_id]):
            return same[-1]
        if here:
            return None if call_id and has_name and here[-1][1].name else here[-1][1]
        return self.calls[-1] if self.calls and not (call_id or has_name) else None

    def _read_usage(self, usage: Json) -> None:
        sent, received = usage.get("prompt_tokens") or 0, usage.get("completion_tokens") or 0
        reasoning = (usage.get("completion_tokens_details") or {}).get("reasoning_tokens") or 0
        if usage.get("total_tokens") == sent + received + reasoning:  # counted apart, as xAI does
            received += reasoning
        cache = usage.get("prompt_tokens_details") or {}
        read = cache.get("cached_tokens") or usage.get("cached_tokens")
        self.count(sent, received, read=read, written=cache.get("cache_write_tokens"), cost=cost_in(usage))

    def native(self, calls: list[ToolCall]) -> list[Json] | None:
        extras = {str(number): self._call_extras.get(call.id) for number, call in enumerate(calls)}
        kept = present(
            reasoning_details=_joined_details(self._details),
            call_extras=present(**extras),
            wants_reasoning_content=self._has_reasoning_content or None,
        )
        return [kept] if kept else None


def cost_in(usage: Json) -> object:
    """What was billed, if the provider says: OpenRouter does in dollars, and xAI in ticks."""
    ticks = usage.get("cost_in_usd_ticks")  # Azure passes on a zero, though it charges
    return ticks / _TICKS_PER_DOLLAR if ticks and isinstance(ticks, int) else usage.get("cost")


def _joined_thought(thought: str | list[Json]) -> str:
    return thought if isinstance(thought, str) else "".join(part.get("text", "") for part in thought)


def _starts_another(call: PendingCall, name: str, arguments: Any) -> bool:
    """Some servers repeat the name on every fragment, and others send whole calls that look alike."""
    if call.name not in ("", name):
        return True
    is_a_start = isinstance(arguments, dict) or (arguments or "").lstrip().startswith("{")
    is_after_an_end = bool(call.fragments) and call.fragments[-1].rstrip().endswith("}")
    return is_a_start and is_after_an_end and call.complete(was_cut=True) is not None


def _joined_details(fragments: list[Json]) -> list[Json]:
    """Streaming cuts each readable entry into fragments, but its signature is for the whole."""
    entries: list[tuple[Json, list[str]]] = []
    for fragment in fragments:
        field = _READABLE_DETAILS.get(str(fragment.get("type")))
        if not (field and entries and _continues(entries[-1][0], fragment)):
            entries.append(({}, []))
        entry, texts = entries[-1]
        entry |= {key: value for key, value in fragment.items() if value or key not in entry}
        if field and fragment.get(field):
            texts.append(str(fragment[field]))
    for entry, texts in entries:
        if texts:
            entry[_READABLE_DETAILS[entry["type"]]] = "".join(texts)
    return [entry for entry, _ in entries]


def _continues(entry: Json, fragment: Json) -> bool:
    is_the_same = all(entry.get(key) == fragment.get(key) for key in ("type", "index"))
    return is_the_same and not entry.get("signature")


class OpenAiChat(Wire):
    decoder: ClassVar[type[Decoder]] = ChatDecoder

    def encode(self, request: Request) -> tuple[str, Json]:
        options, dialect = request.options, self.provider.dialect
        system = [{"role": "system", "content": options.system}] if options.system else []
        limit_field = "max_completion_tokens" if dialect == "openai" else "max_tokens"
        body = present(
            model=request.model.name,
            messages=[*system, *self._messages(request)],
            stream=True,
            tools=[function_tool(tool) for tool in request.tools],
            temperature=options.temperature,
            top_p=options.top_p,
            stop=list(options.stop),
            response_format=self._response_format(request),
            **{limit_field: options.max_tokens},
            **self._effort(request),
        )
        if "usage" not in request.without and dialect != "mistral":
            body["stream_options"] = {"include_usage": True}
        if dialect == "openrouter" and request.model.name.startswith("anthropic/"):
            body["cache_control"] = {"type": "ephemeral"}
        if options.web_search:
            body |= self._web_search()
        return "/chat/completions", body

    def _web_search(self) -> Json:
        match self.provider.dialect:
            case "openrouter":
                return {"plugins": [{"id": "web"}]}
            case "alibaba":
                return {"enable_search": True}
        return {"web_search_options": {}}

    def _response_format(self, request: Request) -> Json | None:
        if not request.options.schema:
            return None
        schema = jsontext.parse(request.options.schema)
        if self.provider.dialect == "deepseek" and not request.model.name.startswith("kimi"):
            # DeepSeek and Z.ai can promise only some object. The system prompt has the schema.
            return {"type": "json_object"} if schema.get("type") == "object" else None
        return {"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}}

    def _effort(self, request: Request) -> Json:
        effort = request.options.effort
        if effort is None:
            return {}
        thinks = effort != "none"
        match self.provider.dialect:
            case "openrouter":
                return {"reasoning": {"effort": effort}}
            case "deepseek" if thinks and request.model.name.startswith("deepseek"):
                return {"thinking": {"type": "enabled"}, "reasoning_effort": effort}
            case "deepseek":
                return {"thinking": {"type": "enabled" if thinks else "disabled"}}
            case "alibaba":
                return {"enable_thinking": thinks}
            case "llama.cpp":
                return {"chat_template_kwargs": {"enable_thinking": thinks, "reasoning_effort": effort}}
        return {"reasoning_effort": effort}

    def _messages(self, request: Request) -> Iterator[Json]:
        follows_tool = False
        for message in request.messages:
            if message.role == "assistant":
                yield self._assistant(message, has_tools=bool(request.tools))
                for call in message.calls:
                    yield {"role": "tool", "tool_call_id": call.id, "content": result_text(call)}
            else:
                if follows_tool and self.provider.dialect == "mistral":  # which refuses that order
                    yield {"role": "assistant", "content": "(Interrupted.)"}
                yield self._user(message)
            follows_tool = bool(message.calls)

    def _user(self, message: Message) -> Json:
        text, parts = text_with_files(message), list(map(self._media_part, media(message)))
        words = [{"type": "text", "text": text}] if text else []
        return {"role": "user", "content": parts + words if parts else text}

    def _media_part(self, attachment: Attachment) -> Json:
        url = data_url(attachment)
        if attachment.is_image:
            return {"type": "image_url", "image_url": {"url": url}}
        if self.provider.dialect == "mistral":  # its `file` part takes only the id of an upload
            return {"type": "document_url", "document_url": url, "document_name": attachment.name}
        return {"type": "file", "file": {"filename": attachment.name, "file_data": url}}

    def _assistant(self, message: Message, *, has_tools: bool) -> Json:
        kept = jsontext.parse(message.native)[0] if message.native else {}
        extras = kept.get("call_extras", {})
        calls = [_tool_call(call, extras.get(str(number))) for number, call in enumerate(message.calls)]
        fields = {"role": "assistant", "content": message.text}
        # While tools are on offer, DeepSeek asks for the reasoning of every reply, even one without calls.
        is_required = has_tools and self.provider.dialect == "deepseek"
        if is_required or (calls and kept.get("wants_reasoning_content")):
            fields["reasoning_content"] = message.thinking or " "
        return fields | present(tool_calls=calls, reasoning_details=kept.get("reasoning_details"))

    async def list_models(self, fetch: Fetch) -> list[ModelInfo]:
        listing = await fetch("/models", None)
        if isinstance(listing, list):
            return list(map(self._model, listing))
        models = list(map(self._model, listing["data"] or ()))
        match listing:
            case {"models": [{"capabilities": list(can)}]} if "multimodal" not in can:  # llama.cpp
                return [replace(model, images=False) for model in models]
        return models

    def _model(self, entry: Json) -> ModelInfo:
        name, can = entry["id"], entry.get("capabilities")
        can = can if isinstance(can, dict) else {}
        inputs = (entry.get("architecture") or {}).get("input_modalities")
        parameters = entry.get("supported_parameters")
        sizes = map(entry.get, _CONTEXT_FIELDS)
        says_it_chats = entry.get("type", "chat") in _CHAT_TYPES and can.get("completion_chat", True)
        return ModelInfo(
            self.provider.name,
            name,
            context=whole_number(*sizes, (entry.get("meta") or {}).get("n_ctx")),
            tools="tools" in parameters if parameters else can.get("function_calling"),
            images="image" in inputs if inputs else can.get("vision"),
            chats=says_it_chats and not _NOT_FOR_CHAT.search(name.lower()),
        )


def function_tool(tool: ToolSpec) -> Json:
    function = {
        "name": tool.name,
        "description": tool.description,
        "parameters": jsontext.parse(tool.parameters),
    }
    return {"type": "function", "function": function}


def _tool_call(call: ToolCall, extra: Json | None) -> Json:
    function = {"name": call.name, "arguments": call.arguments}
    return present(id=call.id, type="function", function=function, extra_content=extra)


WIRE = OpenAiChat
