"""The OpenAI Responses API, used without server-side storage."""

import hashlib
from collections.abc import Iterator

from msgspec.structs import replace

from tether_tui.core import jsontext
from tether_tui.core.errors import Failure
from tether_tui.core.messages import Attachment, Message, ToolCall
from tether_tui.core.request import Request, ToolSpec
from tether_tui.llm import failures
from tether_tui.llm.wires.chat_decoder import cost_in
from tether_tui.llm.wires.decoder import Decoder, Json
from tether_tui.llm.wires.openai_chat import OpenAiChat, function_tool
from tether_tui.llm.wires.pending_call import PendingCall
from tether_tui.llm.wires.wire import (
    as_object,
    data_url,
    media,
    present,
    replayed,
    reply_limit,
    result_images,
    result_text,
    text_with_files,
)


class ResponsesDecoder(Decoder):
    def __init__(self) -> None:
        super().__init__()
        self._items: list[Json] = []
        self._open_calls: dict[object, PendingCall] = {}
        self._streamed: set[str] = set()  # the kinds of delta seen since the last finished item
        self._last_thought: object = None

    def read(self, payload: Json) -> None:
        match kind := payload.get("type", "").removeprefix("response."):
            case "output_text.delta" | "refusal.delta":
                self.has_refused |= kind == "refusal.delta"
                self._streamed.add("message")
                self.text(payload["delta"])
            case "reasoning_summary_text.delta" | "reasoning_text.delta" | "reasoning.delta":
                self._streamed.add("reasoning")
                self._think((payload.get("output_index"), payload.get("summary_index")), payload["delta"])
            case "function_call_arguments.delta":
                if call := self._open_calls.get(payload.get("output_index")):
                    self.arguments(call, payload["delta"])
            case "output_text.annotation.added":
                self._read_annotation(payload["annotation"])
            case "output_item.added":
                self._open_item(payload.get("output_index"), payload["item"])
            case "output_item.done":
                self._close_item(payload.get("output_index"), payload["item"])
            case "completed" | "done" | "incomplete" | "failed":
                self._read_end(kind, payload["response"])
            case "error":
                self.fail(failures.from_stream(payload))
            case "" if "output" in payload:  # an answer that was not streamed
                self._read_end("completed", payload)
            case "" if "choices" in payload:
                problem = "The server answered as Chat Completions does, not as the Responses API."
                self.fail(Failure("protocol", problem, "Use the openai-chat wire.", refused="wire"))

    def _think(self, part: object, text: str) -> None:
        self.thinking(text if self._last_thought in (None, part) else f"\n\n{text}")
        self._last_thought = part

    def _read_annotation(self, annotation: Json) -> None:
        self.cite(annotation.get("url"), annotation.get("title") or annotation.get("filename"))

    def _open_item(self, index: object, item: Json) -> None:
        if item["type"] == "function_call":
            self._open_calls[index] = self.start_call(item.get("call_id"), item["name"])
        elif item["type"].endswith("_call"):
            self._report_provider_call(item, None)

    def _close_item(self, index: object, item: Json) -> None:
        """Reads whatever the deltas have not given, since some servers send none at all."""
        was_streamed = item["type"] in self._streamed
        self._streamed.discard(item["type"])
        match item["type"]:
            case "function_call":
                call = self._open_calls.pop(index, None) or self.start_call(item.get("call_id"), item["name"])
                call.fragments = [str(item["arguments"])] if item.get("arguments") else call.fragments
                call.is_closed = item.get("status") != "incomplete"
                item["call_id"] = call.id
            case "message":
                for part in item.get("content") or ():
                    self.has_refused |= bool(part.get("refusal"))
                    self.text(None if was_streamed else part.get("text") or part.get("refusal"))
                    for annotation in part.get("annotations") or ():
                        self._read_annotation(annotation)
            case "reasoning" if not was_streamed:
                for number, part in enumerate(item.get("summary") or item.get("content") or ()):
                    self._think((index, number), part["text"])
            case kind if kind.endswith("_call"):
                if kind == "image_generation_call" and item.get("result"):
                    self.image(f"image/{item.get('output_format') or 'png'}", item["result"])
                self._report_provider_call(item, item.get("status") != "failed")
        self._items.append(item)

    def _report_provider_call(self, item: Json, ok: bool | None) -> None:
        name = item.get("name") or item["type"].removesuffix("_call")
        query = as_object(item.get("action")).get("query")  # an image's action is just a word
        self.provider_call(item.get("id") or name, name, present(query=query), ok)

    def _read_usage(self, usage: Json) -> None:
        cache = usage.get("input_tokens_details") or {}
        self.count(
            usage.get("input_tokens"),
            usage.get("output_tokens"),
            read=cache.get("cached_tokens"),
            written=cache.get("cache_write_tokens"),
            cost=cost_in(usage),
        )

    def _read_end(self, kind: str, response: Json) -> None:
        if not (self._items or self._streamed or self.calls):
            for index, item in enumerate(response.get("output") or ()):
                self._close_item(index, item)
        self._read_usage(response.get("usage") or {})
        if "failed" in (kind, response.get("status")):
            self.fail(failures.from_stream(response.get("error") or "The provider failed the response."))
        elif "incomplete" in (kind, response.get("status")):
            why = (response.get("incomplete_details") or {}).get("reason")
            self.reason = "refusal" if why == "content_filter" else "length"
        self.end()

    def native(self, calls: list[ToolCall]) -> list[Json] | None:
        complete = {call.id for call in calls}
        items = [
            item
            for item in self._items
            if not _is_call(item) or item["call_id"] in complete
            if item["type"] != "reasoning" or item.get("encrypted_content") or item.get("content")
        ]
        while items and items[-1]["type"] == "reasoning":  # the API refuses reasoning that leads to nothing
            items.pop()
        is_whole = sum(map(_is_call, items)) == len(calls)
        is_needed = any(item["type"] == "reasoning" or item.get("phase") for item in items)
        return items if is_whole and is_needed else None


class OpenAiResponses(OpenAiChat):
    """It inherits only the listing of models, which the two APIs share."""

    decoder = ResponsesDecoder

    def encode(self, request: Request) -> tuple[str, Json]:
        options, is_openai = request.options, self.provider.dialect == "openai"
        search = [{"type": "web_search"}] if options.web_search else []
        body = present(
            model=request.model.name,
            instructions=options.system,
            input=[item for message in request.messages for item in _items(message)],
            stream=True,
            store=False,
            tools=[*map(_tool, request.tools), *search],
            temperature=options.temperature,
            top_p=options.top_p,
            max_output_tokens=reply_limit(request),
        )
        if "thinking" not in request.without:
            wants_summary = (is_openai or options.effort) and "summaries" not in request.without
            reasoning = present(effort=options.effort, summary="auto" if wants_summary else None)
            body |= present(reasoning=reasoning, include=["reasoning.encrypted_content"])
        if options.schema:
            schema = jsontext.parse(options.schema)
            output = {"type": "json_schema", "name": "reply", "schema": schema, "strict": False}
            body["text"] = {"format": output}
        if is_openai and request.messages:
            body["prompt_cache_key"] = hashlib.sha256(request.messages[0].id.encode()).hexdigest()[:32]
        return "/responses", body

    def reconsider(self, failure: Failure, request: Request) -> Failure:
        """Only a server that was guessed to speak this wire is asked again on the other."""
        is_a_guess = bool(self.provider.endpoints) and "wire" not in request.without
        return replace(failure, refused=None) if failure.refused == "wire" and not is_a_guess else failure


def _tool(tool: ToolSpec) -> Json:
    return {"type": "function", **function_tool(tool)["function"], "strict": False}


def _items(message: Message) -> Iterator[Json]:
    if message.role != "assistant":
        text = text_with_files(message)
        words = [{"type": "input_text", "text": text}] if text else []
        yield {"type": "message", "role": "user", "content": [*map(_media_part, media(message)), *words]}
    elif message.native:
        yield from replayed(message, _is_call, lambda item, call: item | _function_call(call))
    else:
        if message.text:
            yield {"type": "message", "role": "assistant", "content": message.text}
        yield from map(_function_call, message.calls)
    for call in message.calls:
        text, images = result_text(call), list(map(_media_part, result_images(call)))
        output = [{"type": "input_text", "text": text}, *images] if images else text
        yield {"type": "function_call_output", "call_id": call.id, "output": output}


def _is_call(item: Json) -> bool:
    return bool(item["type"] == "function_call")


def _function_call(call: ToolCall) -> Json:
    return {"type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.arguments}


def _media_part(attachment: Attachment) -> Json:
    if attachment.is_image:
        return {"type": "input_image", "image_url": data_url(attachment), "detail": "auto"}
    return {"type": "input_file", "filename": attachment.name, "file_data": data_url(attachment)}


WIRE = OpenAiResponses
