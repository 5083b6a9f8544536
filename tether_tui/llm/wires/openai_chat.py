"""OpenAI Chat Completions, and the many servers that speak something like it."""

from collections.abc import Iterator
from typing import ClassVar

from tether_tui.core import jsontext
from tether_tui.core.messages import Attachment, Message, ToolCall
from tether_tui.core.request import ModelInfo, Request, ToolSpec
from tether_tui.llm.wires.chat_decoder import ChatDecoder
from tether_tui.llm.wires.decoder import Decoder, Json
from tether_tui.llm.wires.listing import listed_models
from tether_tui.llm.wires.tool_schema import tool_schema
from tether_tui.llm.wires.wire import (
    Fetch,
    Wire,
    data_url,
    media,
    present,
    reply_limit,
    result_text,
    text_with_files,
)


class OpenAiChat(Wire):
    decoder: ClassVar[type[Decoder]] = ChatDecoder

    def encode(self, request: Request) -> tuple[str, Json]:
        options, dialect = request.options, self.provider.dialect
        system = [{"role": "system", "content": options.system}] if options.system else []
        limit_field = (
            "max_completion_tokens"
            if dialect == "openai" or "max_tokens" in request.without
            else "max_tokens"
        )
        body = present(
            model=request.model.name,
            messages=[*system, *self._messages(request)],
            stream=True,
            tools=[function_tool(tool) for tool in request.tools],
            temperature=options.temperature,
            top_p=options.top_p,
            stop=list(options.stop),
            response_format=self._response_format(request),
            **{limit_field: reply_limit(request)},
            **self._effort(request),
        )
        if "usage" not in request.without:
            body["stream_options"] = {"include_usage": True}
        if dialect == "openrouter" and request.model.name.lstrip("~").startswith("anthropic/"):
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
        if "json_schema" in request.without:  # the system prompt has the schema
            return {"type": "json_object"} if schema.get("type") == "object" else None
        return {"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}}

    def _effort(self, request: Request) -> Json:
        effort = request.options.effort
        if effort is None:
            return {}
        thinks = effort != "none"
        level = present(
            reasoning_effort=effort if thinks and "adaptive_thinking" not in request.without else None
        )
        match self.provider.dialect:
            case "openrouter":
                return {"reasoning": {"effort": effort}}
            case "deepseek" if level and "none" not in (request.model.efforts or ["none"]):
                return level  # a model that always thinks has no switch
            case "deepseek":
                return {"thinking": {"type": "enabled" if thinks else "disabled"}, **level}
            case "alibaba":
                return level or {"enable_thinking": thinks}
            case "llama.cpp":
                return {"chat_template_kwargs": {"enable_thinking": thinks, "reasoning_effort": effort}}
        return {"reasoning_effort": effort}

    def _messages(self, request: Request) -> Iterator[Json]:
        for message in request.messages:
            if message.role != "assistant":
                yield self._user(message)
                continue
            yield self._assistant(message, has_tools=bool(request.tools))
            for call in message.calls:
                yield {"role": "tool", "tool_call_id": call.id, "content": result_text(call)}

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
        fields: Json = {"role": "assistant", "content": message.text}
        if self.provider.dialect == "mistral" and message.thinking:
            thought = {"type": "thinking", "thinking": [{"type": "text", "text": message.thinking}]}
            fields["content"] = [thought, *([{"type": "text", "text": message.text}] if message.text else [])]
        # While tools are on offer, DeepSeek asks for the reasoning of every reply, even one without calls.
        is_required = has_tools and self.provider.dialect == "deepseek"
        if is_required or (calls and kept.get("wants_reasoning_content")):
            fields["reasoning_content"] = message.thinking or " "
        return fields | present(tool_calls=calls, reasoning_details=kept.get("reasoning_details"))

    async def list_models(self, fetch: Fetch) -> list[ModelInfo]:
        return listed_models(self.provider.name, await fetch("/models", None))


def function_tool(tool: ToolSpec) -> Json:
    function = {
        "name": tool.name,
        "description": tool.description,
        "parameters": tool_schema(tool),
    }
    return {"type": "function", "function": function}


def _tool_call(call: ToolCall, extra: Json | None) -> Json:
    function = {"name": call.name, "arguments": call.arguments}
    return present(id=call.id, type="function", function=function, extra_content=extra)


WIRE = OpenAiChat
