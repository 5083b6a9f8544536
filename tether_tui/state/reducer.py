"""The only way that a conversation's state changes."""

from collections.abc import Callable
from typing import Any, assert_never

from msgspec.structs import asdict, replace

from tether_tui.core import events, jsontext
from tether_tui.core.conversation import Activity, Approval, ConversationState, Outcome
from tether_tui.core.messages import Citation, Message, Timing, ToolCall, ToolResult

_THINKING, _STREAMING = Activity("thinking"), Activity("streaming")


def reduce(state: ConversationState, event: events.Event) -> ConversationState:
    match event:
        case events.TextDelta(_, content):
            return _grow(state, _STREAMING, lambda reply: replace(reply, text=reply.text + content))
        case events.ThinkingDelta(_, content):
            return _grow(state, _THINKING, lambda reply: replace(reply, thinking=reply.thinking + content))
        case events.ThinkingFinished(_, seconds):
            return _grow(state, state.activity, lambda reply: replace(reply, timing=Timing(thinking=seconds)))
        case events.CitationAdded(url, title):
            new = (Citation(url, title),)
            return _grow(state, state.activity, lambda reply: replace(reply, citations=reply.citations + new))
        case events.StructuredUpdated(value):
            return replace(state, data=value)

        case events.ToolCallStarted(call_id, name):
            call = ToolCall(call_id, name, phase="receiving")
            return _grow(state, Activity("arguments", name), lambda reply: _with_call(reply, call))
        case events.ProviderToolUpdated(call):
            return _grow(state, Activity("tool", call.name), lambda reply: _with_call(reply, call))
        case events.ToolCallDelta(call_id, content):
            size = len(content)
            return _change_call(state, call_id, lambda call: replace(call, received=call.received + size))
        case events.ToolCallFinished(call_id, name, arguments):
            return _change_call(state, call_id, lambda _: ToolCall(call_id, name, jsontext.dump(arguments)))
        case events.ApprovalRequested(call_id, name):
            state = _change_call(state, call_id, lambda call: replace(call, phase="awaiting_approval"))
            return replace(state, approvals=(Approval(**asdict(event)),), activity=Activity("approval", name))
        case events.ToolCallRunning(call_id):
            state = _change_call(state, call_id, lambda call: replace(call, phase="running"))
            return _after_answer(state, call_id)
        case events.ToolCallProgress(call_id, output):
            return _change_call(state, call_id, lambda call: replace(call, output=output))
        case events.ToolCallResult(call_id, content, outcome, seconds, summary, changes):
            result = ToolResult(content, outcome, seconds, summary=summary, changes=changes)
            state = _change_call(state, call_id, lambda call: _answered(call, result))
            return _after_answer(state, call_id)

        case events.TurnStarted(message=message):
            messages = (*state.messages, message) if message else state.messages
            return replace(state, messages=messages, activity=Activity("starting"), outcome=None, notices=())
        case events.RequestStarted(model):
            return replace(state, activity=Activity("connecting", model))
        case events.RequestRetrying(attempt, delay, error):
            detail = f"attempt {attempt + 1} · {error.message}"
            return replace(state, activity=Activity("retry", detail, delay))
        case events.MessageStarted(message_id, parent, model, branch):
            reply = Message(message_id, "assistant", "", parent, model=model, branch=branch)
            return replace(state, streaming=reply, activity=Activity("waiting", model))
        case events.MessageCompleted():
            return _complete(state, event)
        case events.CompactionProgress(piece, pieces):
            return replace(state, activity=Activity("compacting", f"{piece} of {pieces}"))
        case events.CompactionFinished(message):
            return replace(state, messages=(*state.messages, message), cost=state.cost + _cost(message))
        case events.TurnCompleted(reason, error):
            return replace(state, streaming=None, activity=None, approvals=(), outcome=Outcome(reason, error))

        case events.ConversationReset():
            return ConversationState(**asdict(event))
        case events.ConversationChanged():
            return replace(state, **asdict(event))
        case events.HistoryPage(before, messages, has_older):
            if not state.messages or state.messages[0].id != before:
                return state  # the view has moved since the page was asked for
            return replace(state, messages=messages + state.messages, has_older=has_older)
        case events.Notice(text):
            return replace(state, notices=(*state.notices, text))
        case events.Gap():
            return state  # the completed message will heal the view
        case _:
            assert_never(event)


def latest_data(messages: tuple[Message, ...]) -> Any:
    """The structured output that a reopened conversation shows."""
    for message in reversed(messages):
        for data in (*(call.result.data for call in reversed(message.calls) if call.result), message.data):
            if data:
                return jsontext.parse(data)
    return None


def _grow(
    state: ConversationState, activity: Activity | None, change: Callable[[Message], Message]
) -> ConversationState:
    return replace(state, streaming=change(state.streaming), activity=activity) if state.streaming else state


def _with_call(message: Message, call: ToolCall) -> Message:
    calls = {known.id: known for known in message.calls}
    calls[call.id] = call
    return replace(message, calls=tuple(calls.values()))


def _answered(call: ToolCall, result: ToolResult) -> ToolCall:
    return replace(call, result=result, phase="ready", output="", received=0)


def _change_call(
    state: ConversationState, call_id: str, change: Callable[[ToolCall], ToolCall]
) -> ConversationState:
    """Calls in progress belong to the newest message."""
    for message in state.recent(1)[-1:]:
        for call in message.calls:
            if call.id == call_id:
                changed = _with_call(message, change(call))
                if state.streaming:
                    return replace(state, streaming=changed)
                return replace(state, messages=(*state.messages[:-1], changed))
    return state


def _after_answer(state: ConversationState, call_id: str) -> ConversationState:
    approvals = tuple(approval for approval in state.approvals if approval.id != call_id)
    if approvals or state.streaming:
        return replace(state, approvals=approvals)
    calls = state.messages[-1].calls if state.messages else ()
    running = (call.name for call in calls if call.phase == "running" and not call.result)
    return replace(state, approvals=(), activity=Activity("tool", ", ".join(running)))


def _complete(state: ConversationState, event: events.MessageCompleted) -> ConversationState:
    if state.streaming is None:
        return state
    reply = replace(
        state.streaming,
        text=event.text,
        thinking=event.thinking,
        finish=event.finish,
        usage=event.usage,
        timing=event.timing,
    )
    return replace(state, messages=(*state.messages, reply), streaming=None, cost=state.cost + _cost(reply))


def _cost(message: Message) -> float:
    return (message.usage and message.usage.cost) or 0
