"""What `/status` says about a conversation, in the app and in the line chat."""

from tether_tui.core.conversation import ConversationState
from tether_tui.core.text import one_line, quantity


def summary_of(state: ConversationState) -> dict[str, str]:
    """Each fact by its label. What is not set, or not known, is left out."""
    options = state.options
    facts = {
        "Conversation": f"{state.id}  {one_line(state.title)}".rstrip(),
        "Model": one_line(", ".join(run.label for run in state.runs) or options.model or "none chosen"),
        "Effort": options.effort or "",
        "Temperature": "" if options.temperature is None else f"{options.temperature:g}",
        "System prompt": one_line(options.system or ""),
        "Schema": one_line(options.schema or "", 60),
        "Web search": "on" if options.web_search else "",
        "Tools off": one_line(", ".join(options.tools_off)),
        "Folder": one_line(state.folder),
        "Context": _context(state),
        "Cost": f"${state.cost:.{2 if state.cost >= 0.1 else 4}f}" if state.cost else "",
    }
    return {label: fact for label, fact in facts.items() if fact}


def _context(state: ConversationState) -> str:
    usage = next((message.usage for message in reversed(state.messages) if message.usage), None)
    used, limit = usage.input + usage.output if usage else 0, state.context_limit
    if limit and used:
        return f"{quantity(used)} of {quantity(limit)} tokens ({used / limit:.0%})"
    if limit:
        return f"{quantity(limit)} tokens at most"
    return f"{quantity(used)} tokens" if used else ""
