"""Google's Gemini API."""

import re
from collections.abc import Iterator
from itertools import groupby
from urllib.parse import quote

from tether_tui.core import jsontext
from tether_tui.core.errors import Failure
from tether_tui.core.messages import Attachment, FinishReason, Message, ToolCall
from tether_tui.core.request import ModelInfo, Request, ToolSpec
from tether_tui.llm.wires.decoder import Decoder, Json
from tether_tui.llm.wires.tool_schema import tool_schema
from tether_tui.llm.wires.wire import (
    THINKING_BUDGETS,
    Fetch,
    Wire,
    has_failed,
    media,
    present,
    result_text,
    text_with_files,
    whole_number,
)

_REASONS: dict[str, FinishReason] = {"STOP": "stop", "MAX_TOKENS": "length", "CONTINUATION": "length"}
_REFUSALS = (
    "SAFETY", "RECITATION", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII", "LANGUAGE", "MODEL_ARMOR", "ESCALATION"
)  # fmt: skip
# Gemini 3 refuses a call with no signature. It accepts this one on a call that another model made.
_FOREIGN_SIGNATURE = "skip_thought_signature_validator"


class GeminiDecoder(Decoder):
    def __init__(self) -> None:
        super().__init__()
        self._parts: list[Json] = []

    def read(self, payload: Json) -> None:
        if (payload.get("promptFeedback") or {}).get("blockReason"):
            self.reason = "refusal"
        for candidate in (payload.get("candidates") or ())[:1]:
            for part in (candidate.get("content") or {}).get("parts") or ():
                self._read_part(part)
            self._read_sources(candidate)
            if reason := candidate.get("finishReason"):
                self._read_reason(reason, candidate.get("finishMessage", ""))
        if usage := payload.get("usageMetadata"):
            output = usage.get("candidatesTokenCount", 0) + usage.get("thoughtsTokenCount", 0)
            self.count(usage.get("promptTokenCount"), output, read=usage.get("cachedContentTokenCount"))

    def _read_part(self, part: Json) -> None:
        self._parts.append(part)
        (self.thinking if part.get("thought") else self.text)(part.get("text"))
        match part:
            case {"functionCall": call}:
                if self.is_repeat(self.whole_call(call.get("id"), call["name"], call.get("args"))):
                    self._parts.pop()
            case {"inlineData": file} if not part.get("thought"):
                self.image(file["mimeType"], file["data"])
            case {"toolCall": call} | {"toolResponse": call}:
                name = call.get("toolType", "tool").lower()
                ok = True if "toolResponse" in part else None
                self.provider_call(call.get("id", name), name, call.get("args"), ok)
            case {"executableCode": _}:
                self.provider_call("code_execution", "code_execution", None, None)
            case {"codeExecutionResult": result}:
                ok = result.get("outcome") == "OUTCOME_OK"
                self.provider_call("code_execution", "code_execution", None, ok)

    def _read_sources(self, candidate: Json) -> None:
        grounding = candidate.get("groundingMetadata") or {}
        if queries := grounding.get("webSearchQueries"):
            self.provider_call("google_search", "google_search", {"query": ", ".join(queries)}, True)
        for chunk in grounding.get("groundingChunks") or ():
            source = chunk.get("web") or chunk.get("retrievedContext") or chunk.get("maps") or {}
            self.cite(source.get("uri"), source.get("title"))
        credits = candidate.get("citationMetadata") or {}
        for source in credits.get("citationSources") or credits.get("citations") or ():
            self.cite(source.get("uri"), source.get("title"))

    def _read_reason(self, reason: str, explanation: str) -> None:
        if reason in _REASONS:
            self.reason = _REASONS[reason]
        elif reason.removeprefix("IMAGE_") in _REFUSALS:
            self.reason = "refusal"
        elif reason != "FINISH_REASON_UNSPECIFIED":
            problem = f"Gemini ended the reply: {reason}. {explanation}".strip()
            self.fail(Failure("provider", problem, "Try again.", retryable=reason.startswith("MALFORMED")))

    def native(self, calls: list[ToolCall]) -> list[Json] | None:
        if not any("thoughtSignature" in part for part in self._parts):
            return None
        kept: list[Json] = []
        spoken = (part for part in self._parts if not part.get("thought") or "thoughtSignature" in part)
        for is_plain, run in groupby(spoken, lambda part: part.keys() == {"text"}):
            # A signature must go back on the very part that carried it, so only plain text is joined.
            if not is_plain:
                kept += run
            elif text := "".join(str(part["text"]) for part in run):
                kept.append({"text": text})
        return kept


class Gemini(Wire):
    decoder = GeminiDecoder
    key_header = "x-goog-api-key"

    def encode(self, request: Request) -> tuple[str, Json]:
        options = request.options
        declarations = list(map(_declaration, request.tools))
        tools: list[Json] = [{"functionDeclarations": declarations}] if declarations else []
        generation = present(
            temperature=options.temperature,
            topP=options.top_p,
            maxOutputTokens=options.max_tokens,
            stopSequences=list(options.stop),
            thinkingConfig=None if "thinking" in request.without else _thinking(request),
            responseMimeType=options.schema and "application/json",
            responseJsonSchema=options.schema and jsontext.parse(options.schema),
        )
        turns = (turn for message in request.messages for turn in _turns(message))
        body = present(
            systemInstruction=options.system and {"parts": [{"text": options.system}]},
            # Neighbours of one role stay apart: Gemini 3 refuses a turn with both a result and text.
            contents=[{"role": role, "parts": parts} for role, parts in turns if parts],
            tools=tools + ([{"googleSearch": {}}] if options.web_search else []),
            toolConfig={"includeServerSideToolInvocations": True} if tools and options.web_search else None,
            generationConfig=generation,
        )
        name = quote(request.model.name.removeprefix("models/"), safe="")
        return f"/v1beta/models/{name}:streamGenerateContent?alt=sse", body

    async def list_models(self, fetch: Fetch) -> list[ModelInfo]:
        models: list[ModelInfo] = []
        tokens = [""]
        while True:
            after = f"&pageToken={quote(tokens[-1])}" if tokens[-1] else ""
            page = await fetch(f"/v1beta/models?pageSize=1000{after}", None)
            models += map(self._model, page.get("models", ()))
            if page.get("nextPageToken", "") in tokens:
                return sorted(models, key=_version, reverse=True)  # the listing has no dates to sort by
            tokens.append(page["nextPageToken"])

    def _model(self, entry: Json) -> ModelInfo:
        methods = entry.get("supportedGenerationMethods", ["generateContent"])
        return ModelInfo(
            self.provider.name,
            entry["name"].removeprefix("models/"),
            context=whole_number(entry.get("inputTokenLimit")),
            max_output=whole_number(entry.get("outputTokenLimit")),
            thinking=entry.get("thinking"),
            chats="generateContent" in methods,
        )


def _thinking(request: Request) -> Json:
    config: Json = {"includeThoughts": True}
    effort = request.options.effort
    if effort is None:
        return config
    if "adaptive_thinking" in request.without:
        return config | {"thinkingBudget": THINKING_BUDGETS[effort]}
    return config | {"thinkingLevel": effort}


def _version(model: ModelInfo) -> float:
    number = re.match(r"gemini-(\d+(\.\d+)?)", model.name)
    return float(number[1]) if number else 0


def _declaration(tool: ToolSpec) -> Json:
    return {"name": tool.name, "description": tool.description, "parametersJsonSchema": tool_schema(tool)}


def _turns(message: Message) -> Iterator[tuple[str, list[Json]]]:
    text = text_with_files(message)
    parts: list[Json] = [{"text": text}] if text else []
    if message.role != "assistant":
        yield "user", [*map(_media_part, media(message)), *parts]
        return
    if message.native:
        parts = jsontext.parse(message.native)
    else:
        for number, call in enumerate(message.calls):
            function = {"name": call.name, "args": jsontext.parse(call.arguments)}
            signature = None if number else _FOREIGN_SIGNATURE
            parts.append(present(functionCall=function, thoughtSignature=signature))
    asked = [part["functionCall"] for part in parts if "functionCall" in part]
    yield "model", parts
    yield "user", [_response(call, sent) for call, sent in zip(message.calls, asked, strict=False)]


def _media_part(attachment: Attachment) -> Json:
    return {"inlineData": {"mimeType": attachment.media_type, "data": attachment.data}}


def _response(call: ToolCall, asked: Json) -> Json:
    answer = {"error" if has_failed(call) else "output": result_text(call)}
    return {"functionResponse": present(id=asked.get("id"), name=asked["name"], response=answer)}


WIRE = Gemini
