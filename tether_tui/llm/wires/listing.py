"""Reads `GET /models`, to which each OpenAI-compatible server adds fields of its own."""

from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from msgspec.structs import replace

from tether_tui.core.request import EFFORTS, Effort, ModelInfo, Price
from tether_tui.llm.wires.decoder import Json
from tether_tui.llm.wires.wire import as_object, whole_number

_CONTEXT_FIELDS = ("context_length", "context_window", "max_context_length", "max_model_len")
_RETIREMENT_FIELDS = ("shutdown_date", "expiration_date", "deprecation")
_CHAT_TYPES = ("chat", "base", "model", "fine-tuned", "llm", "vlm", "language")
_LOCAL_OWNERS = ("llamacpp", "vllm", "organization_owner")  # the last is what LM Studio says


def listed_models(provider: str, listing: Any) -> list[ModelInfo]:
    entries = listing if isinstance(listing, list) else listing["data"] or ()
    models = [_model(provider, entry) for entry in entries]
    match listing:
        case {"models": [{"capabilities": list(capabilities)}]} if (
            "multimodal" not in capabilities
        ):  # llama.cpp
            return [replace(model, images=False) for model in models]
    return models


def timestamp(written: object) -> int | None:
    with suppress(ValueError):
        moment = datetime.fromisoformat(str(written))
        return int(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp())
    return None


def _model(provider: str, entry: Json) -> ModelInfo:
    # Hugging Face lists the hosts of each model, and routes to the first.
    hosts = entry.get("providers")
    entry = (
        as_object(hosts[0] if hosts and isinstance(hosts, list) else None)
        | as_object(entry.get("architecture"))
        | entry
    )
    capabilities, inputs = as_object(entry.get("capabilities")), entry.get("input_modalities")
    features = entry.get("supported_parameters") or entry.get("supported_features")
    has_tools = capabilities.get("function_calling", entry.get("supports_tools"))
    return ModelInfo(
        provider,
        entry["id"],
        context=whole_number(*map(entry.get, _CONTEXT_FIELDS), as_object(entry.get("meta")).get("n_ctx")),
        max_output=whole_number(entry.get("max_completion_tokens")),
        tools="tools" in features if features else has_tools,
        thinking="reasoning" in features if features else capabilities.get("reasoning"),
        images="image" in inputs if inputs else capabilities.get("vision"),
        documents=True if inputs and "file" in inputs else None,
        chats=_is_live_chat_model(entry),
        efforts=_efforts(as_object(entry.get("reasoning"))),
        price=_price(as_object(entry.get("pricing"))),
        created=whole_number(entry.get("released"), entry.get("created")),
        runs_here=True if entry.get("owned_by") in _LOCAL_OWNERS else None,
    )


def _is_live_chat_model(entry: Json) -> bool:
    retirements = filter(None, (timestamp(entry.get(field)) for field in _RETIREMENT_FIELDS))
    return bool(
        entry.get("type", "chat") in _CHAT_TYPES
        and as_object(entry.get("capabilities")).get("completion_chat", True)
        and entry.get("supports_chat", True)
        and entry.get("active", True)
        and "text" in (entry.get("output_modalities") or ["text"])
        and all(day > datetime.now(UTC).timestamp() for day in retirements)
    )


def _efforts(reasoning: Json) -> tuple[Effort, ...] | None:
    """OpenRouter's levels. It can switch thinking off wherever that is not mandatory."""
    if not (levels := reasoning.get("supported_efforts")):
        return None
    levels = levels if reasoning.get("mandatory") else ["none", *levels]
    return tuple(effort for effort in EFFORTS if effort in levels)


def _price(pricing: Json) -> Price | None:
    """Strings are dollars for one token, and numbers are dollars for a million."""
    written: tuple[Any, Any] = (
        pricing.get("prompt", pricing.get("input")),
        pricing.get("completion", pricing.get("output")),
    )
    with suppress(TypeError, ValueError):
        sent, received = (round(float(one) * (1e6 if isinstance(one, str) else 1), 6) for one in written)
        # Zero means free at OpenRouter, whose field is `prompt`, and unknown elsewhere.
        is_placeholder = min(sent, received) < 0 or (not received and "prompt" not in pricing)
        return None if is_placeholder else Price(sent, received)
    return None
