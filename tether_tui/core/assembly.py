"""How events make a message. The agent, the reducer and recovery all use this, so they cannot disagree."""

from collections.abc import Callable
from typing import assert_never

from msgspec.structs import replace

from tether_tui.core import events, jsontext
from tether_tui.core.messages import Citation, Message, Timing, ToolCall, ToolResult

MessageEvent = (
    events.TextDelta | events.ThinkingDelta | events.ThinkingFinished | events.CitationAdded
    | events.ToolCallStarted | events.ToolCallDelta | events.ToolCallFinished | events.ApprovalRequested
    | events.ToolCallRunning | events.ToolCallProgress | events.ToolCallResult | events.ProviderToolUpdated
    | events.MessageCompleted
)  # fmt: skip


def begun(start: events.MessageStarted) -> Message:
    return Message(start.message_id, "assistant", "", start.parent, model=start.model, branch=start.branch)


def grown(message: Message, event: MessageEvent) -> Message:
    match event:
        case events.TextDelta():
            return replace(message, text=message.text + event.content)
        case events.ThinkingDelta():
            return replace(message, thinking=message.thinking + event.content)
        case events.ThinkingFinished(_, seconds):
            return replace(message, timing=Timing(thinking=seconds))
        case events.CitationAdded(url, title):
            return replace(message, citations=(*message.citations, Citation(url, title)))
        case events.ToolCallStarted(call_id, name):
            return with_call(message, ToolCall(call_id, name, phase="receiving"))
        case events.ToolCallDelta(call_id, content):
            return _changed(message, call_id, lambda one: replace(one, received=one.received + len(content)))
        case events.ToolCallFinished(call_id, name, arguments, fault):
            return with_call(message, ToolCall(call_id, name, jsontext.dump(arguments), fault))
        case events.ApprovalRequested():
            return _changed(message, event.call_id, lambda call: replace(call, phase="awaiting_approval"))
        case events.ToolCallRunning(call_id):
            return _changed(message, call_id, lambda call: replace(call, phase="running"))
        case events.ToolCallProgress(call_id, output):
            return _changed(message, call_id, lambda call: replace(call, output=output))
        case events.ToolCallResult(call_id, content, outcome, seconds, summary, changes):
            result = ToolResult(content, outcome, seconds, summary=summary, changes=changes)
            return _changed(message, call_id, lambda call: _answered(call, result))
        case events.ProviderToolUpdated(call):
            return with_call(message, _answered(call, call.result) if call.result else call)
        case events.MessageCompleted():
            return _completed(message, event)
        case _:
            assert_never(event)


def with_call(message: Message, call: ToolCall) -> Message:
    """Adds `call`, or puts it in the place of the one that has its id."""
    calls = {known.id: known for known in message.calls}
    calls[call.id] = call
    return replace(message, calls=tuple(calls.values()))


def _changed(message: Message, call_id: str, change: Callable[[ToolCall], ToolCall]) -> Message:
    call = next((call for call in message.calls if call.id == call_id), None)
    return with_call(message, change(call)) if call else message


def _answered(call: ToolCall, result: ToolResult) -> ToolCall:
    phase = "receiving" if call.phase == "receiving" and not call.by_provider else "ready"
    return replace(call, result=result, phase=phase, output="", received=0)


def _completed(message: Message, end: events.MessageCompleted) -> Message:
    """The end has the whole text, which heals any gap. A call whose arguments never finished is no call."""
    return replace(
        message,
        text=end.text,
        thinking=end.thinking,
        calls=tuple(call for call in message.calls if call.phase != "receiving"),
        data=end.data,
        finish=end.finish,
        usage=end.usage,
        timing=end.timing,
    )
