"""Reads a response of OpenAI Chat Completions, or of one of the many servers that speak something like it."""

from typing import Any

from tether_tui.core import jsontext
from tether_tui.core.errors import Failure
from tether_tui.core.messages import FinishReason, ToolCall
from tether_tui.llm import failures
from tether_tui.llm.wires.decoder import Decoder, Json
from tether_tui.llm.wires.pending_call import PendingCall
from tether_tui.llm.wires.wire import present

_REASONS: dict[str, FinishReason] = {
    "length": "length", "model_length": "length", "max_tokens": "length",
    "content_filter": "refusal", "sensitive": "refusal", "refusal": "refusal",
}  # fmt: skip
_FAILURE_REASONS = ("error", "network_error", "insufficient_system_resource", "abort")
_READABLE_DETAILS = {"reasoning.text": "text", "reasoning.summary": "summary"}  # the field with the words
_TICKS_PER_DOLLAR = 10**10


class ChatDecoder(Decoder):
    def __init__(self) -> None:
        super().__init__()
        self._call_starts: list[
            tuple[object, object, PendingCall]
        ] = []  # the index and id that each began with
        self._details: list[Json] = []
        self._call_extras: dict[str, Any] = {}
        self._has_reasoning_content = False
        self._has_streamed_text = False
        self._has_streamed_thinking = False

    def read(self, payload: Json) -> None:
        if choices := payload.get("choices"):
            choice = choices[0]
            if delta := choice.get("delta"):
                self._read_delta(delta)
            if "message" in choice and (choice.get("finish_reason") or "delta" not in choice):
                self._read_whole(choice["message"] or {})
            if reason := choice.get("finish_reason"):
                self._read_end(reason, choice)
        elif payload.get("object") == "error":
            self.fail(failures.from_stream(payload))
        if citations := payload.get("citations"):
            self._read_citations(citations, payload.get("search_results") or [])
        if usage := payload.get("usage") or ("x_groq" in payload and (payload["x_groq"] or {}).get("usage")):
            self._read_usage(usage)

    def _read_whole(self, message: Json) -> None:
        """Some servers send the answer in one piece. Others, such as Perplexity, repeat it at the end."""
        if not self._has_streamed_text and not self.calls:
            if isinstance(message.get("content"), dict):  # Cloudflare parses a structured answer
                message = message | {"content": jsontext.dump(message["content"])}
            kept = ("content", "tool_calls") if self._has_streamed_thinking else message
            self._read_delta({name: message.get(name) for name in kept})

    def _read_end(self, reason: str, choice: Json) -> None:
        self.reason = _REASONS.get(reason) or self.reason or "stop"
        if usage := choice.get("usage"):  # where Moonshot puts it
            self._read_usage(usage)
        if choice.get("error"):
            self.fail(failures.from_stream(choice["error"]))
        elif reason in _FAILURE_REASONS:
            self.fail(Failure("provider", f"The provider ended the reply: {reason}.", retryable=True))

    def _read_citations(self, citations: list[str | Json], results: list[Json]) -> None:
        titles = {result.get("url"): result.get("title") for result in results}
        for source in citations:
            url = source if isinstance(source, str) else source.get("url")
            self.cite(url, titles.get(url))

    def _read_delta(self, delta: Json) -> None:
        content = delta.get("content")
        if len(delta) > 1 or content is None:  # for speed, since most deltas hold only text
            self._read_reasoning(delta)
        if content:
            self._has_streamed_text = True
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
        for image in delta.get("images") or ():
            self._read_image(image["image_url"]["url"])

    def _read_image(self, url: str) -> None:
        if url.startswith("data:"):
            header, _, encoded = url.removeprefix("data:").partition(",")
            self.image(header.partition(";")[0], encoded)
        else:
            self.text(f"\n\n[Image]({url})\n\n")

    def _read_reasoning(self, delta: Json) -> None:
        details = delta.get("reasoning_details") or ()
        in_details = "".join(detail.get("text") or detail.get("summary") or "" for detail in details)
        self._has_reasoning_content |= bool(delta.get("reasoning_content"))
        # Gateways send the same words in two of these fields.
        words = delta.get("reasoning_content") or delta.get("reasoning") or delta.get("reasoning_text")
        self._has_streamed_thinking |= bool(words or in_details)
        self.thinking(words or in_details)
        self._details += details

    def _read_call(self, fragment: Json) -> None:
        function = fragment.get("function") or {}
        index, call_id, name = fragment.get("index"), fragment.get("id"), str(function.get("name") or "")
        call = self._latest_call_at(index, call_id, has_name=bool(name))
        if call is None or (name and _starts_another(call, name, function.get("arguments"))):
            call = self.start_call(call_id, name)
            self._call_starts.append((index, call_id, call))
        call.name = call.name or name
        if extra := fragment.get("extra_content"):  # Gemini's signature, on its compatible endpoint
            self._call_extras[call.id] = extra
        self.arguments(call, function.get("arguments"))

    def _latest_call_at(self, index: object, call_id: object, *, has_name: bool) -> PendingCall | None:
        """Neither index nor id can be trusted alone: servers omit, repeat and reuse both."""
        here = [(known, call) for at, known, call in self._call_starts if at == index or index in (None, -1)]
        if call_id and (same := [call for known, call in here if known == call_id]):
            return same[-1]
        if here:
            return None if call_id and has_name and here[-1][1].name else here[-1][1]
        return self.calls[-1] if self.calls and not (call_id or has_name) else None

    def _read_usage(self, usage: Json) -> None:
        sent, received = usage.get("prompt_tokens") or 0, usage.get("completion_tokens") or 0
        reasoning = (usage.get("completion_tokens_details") or {}).get("reasoning_tokens") or 0
        if usage.get("total_tokens") == sent + received + reasoning:  # xAI leaves it out of the completion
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
