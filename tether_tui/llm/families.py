"""Completes what a provider says of a model with the facts in `families.json`."""

import re
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from tether_tui.config.providers import Provider
from tether_tui.core.request import ModelInfo

# As in `~anthropic/claude-x`, `accounts/fireworks/models/kimi-x` and `us.anthropic.claude-x`.
_VENDOR_PREFIX = re.compile(r"^(.*/)?([a-z]+\.)*")
_NOT_FOR_CHAT = re.compile(
    r"embed|rerank|moderation|guard|whisper|tts|asr|transcribe|translate|realtime|audio|captioner|tingwu"
    r"|-live|-ocr|-mt-|dall-e|gpt-image|chatgpt-image|qwen-image|z-image|imagine|sora|^wan\d|^lyria|^veo"
    r"|^davinci|^babbage|turbo-instruct|deep-research-|computer-use|robotics|antigravity"
)


class _FamilyRow(Struct, frozen=True, forbid_unknown_fields=True):
    facts: dict[str, Any]  # fields of ModelInfo
    names: tuple[str, ...] = ("*",)  # globs, for the name without its vendor
    on: tuple[str, ...] = ()  # only for a provider with one of these as its name, dialect or wire

    def applies(self, name: str, provider: Provider) -> bool:
        if self.on and {provider.name, provider.dialect, provider.wire}.isdisjoint(self.on):
            return False
        # The first letter is checked first, since compiling every glob would add to start-up.
        return any(glob[0] in (name[:1], "*") and fnmatchcase(name, glob) for glob in self.names)

    def fill(self, model: ModelInfo) -> ModelInfo:
        facts = msgspec.convert({"provider": model.provider, "name": model.name, **self.facts}, ModelInfo)
        unknown = {field: getattr(facts, field) for field in self.facts if getattr(model, field) is None}
        return replace(model, **unknown, lacks=model.lacks + facts.lacks, chats=model.chats and facts.chats)


class _Families(Struct, frozen=True, forbid_unknown_fields=True):
    models: tuple[_FamilyRow, ...]  # the first that matches applies
    servers: tuple[_FamilyRow, ...]  # all that match apply


@cache
def _families() -> _Families:
    return msgspec.json.decode(Path(__file__).with_name("families.json").read_bytes(), type=_Families)


def profile(listed: ModelInfo, provider: Provider) -> ModelInfo:
    """The config wins over the listing, and the listing over the family."""
    provider = provider.for_model(listed.name)
    name = _VENDOR_PREFIX.sub("", listed.name.lower())
    model = replace(listed, wire=provider.wire, context=provider.context or listed.context)
    if family := next((row for row in _families().models if row.applies(name, provider)), None):
        model = family.fill(model)
        if model.efforts and "none" not in family.facts.get("efforts", ["none"]):
            # Listings have the levels, but do not all say whether thinking can be switched off.
            model = replace(model, efforts=tuple(effort for effort in model.efforts if effort != "none"))
    if model.thinking is None and model.efforts:
        model = replace(model, thinking=True)
    for row in _families().servers:
        model = row.fill(model) if row.applies(name, provider) else model
    return replace(model, chats=model.chats and not _NOT_FOR_CHAT.search(name))
