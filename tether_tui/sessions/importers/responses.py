"""An item of OpenAI's Responses API, which is how codex and Open WebUI store a reply."""

from tether_tui.sessions.importers import content
from tether_tui.sessions.importers.chat import ForeignCall, ForeignPart, ForeignThinking, Missing, Result


def parts_of(item: object) -> list[ForeignPart]:
    if not isinstance(item, dict):
        return []
    call_id = str(item.get("call_id") or "")
    match str(item.get("type")):
        case "message":
            return content.parts_of(item.get("content"))
        case "reasoning":
            thoughts = content.parts_of(item.get("content") or item.get("summary"))
            return [ForeignThinking(thought) for thought in thoughts if isinstance(thought, str)]
        case "web_search_call":  # the provider ran it, and keeps its result to itself
            return [ForeignCall("", "web_search", item.get("action")), Result("", [])]
        case kind if kind.endswith("_call"):
            arguments = (
                item.get("arguments") or item.get("input") or item.get("action") or item.get("queries")
            )
            return [ForeignCall(call_id, str(item.get("name") or kind.removesuffix("_call")), arguments)]
        case kind if kind.endswith("_output"):
            return [Result(call_id, content.parts_of(item.get("output")), item.get("status") == "failed")]
        case kind:
            return [Missing("unknown part", kind)]
