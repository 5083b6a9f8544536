"""The only way that a conversation's state changes."""

from typing import Any, assert_never

from msgspec.structs import asdict, replace

from tether_tui.core import events, jsontext
from tether_tui.core.assembly import MessageEvent, begun, grown
from tether_tui.core.conversation import Activity, BranchState, ConversationState, Outcome
from tether_tui.core.messages import Message, ToolCall
from tether_tui.core.questions import Approval

_THINKING, _STREAMING = Activity("thinking"), Activity("streaming")


def reduce(state: ConversationState, event: events.Event, run: str | None = None) -> ConversationState:
    """`run` is the column of a comparison that the event belongs to."""
    if not isinstance(event, events.ConversationEvent):
        return _reduce_branch(state, event) if run is None else _reduce_column(state, event, run)
    match event:
        case events.ConversationReset():
            return ConversationState(**asdict(event))
        case events.ConversationChanged():
            return replace(state, **asdict(event))
        case events.HistoryPage(before, messages, has_older):
            if not state.messages or state.messages[0].id != before:
                return state  # the view has moved since the page was asked for
            return replace(state, messages=messages + state.messages, has_older=has_older)
        case events.TurnStarted(message=message):
            return replace(_started(state, message), is_loading_model=False)
        case events.TurnCompleted(reason, error):
            return _ended(state, Outcome(reason, error))
        case events.QuestionAsked(question):
            return replace(state, questions=(*state.questions, question))
        case events.QuestionClosed(closed):
            return replace(state, questions=tuple(one for one in state.questions if one.id != closed))
        case events.ModelLoading(is_loading):
            return replace(state, is_loading_model=is_loading)
        case events.ConnectionChanged(is_connected):
            return replace(state, is_connected=is_connected)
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


def cost_of(message: Message) -> float:
    return (message.usage and message.usage.cost) or 0


def _reduce_column(state: ConversationState, event: events.RunEvent, run_id: str) -> ConversationState:
    for place, before in enumerate(state.runs):
        if before.id == run_id:
            after = _reduce_branch(before, event)
            runs = (*state.runs[:place], after, *state.runs[place + 1 :])
            if after.approvals is not before.approvals:
                state = replace(state, approvals=tuple(one for run in runs for one in run.approvals))
            return replace(
                state, runs=runs, activity=_STREAMING, cost=state.cost + (after.cost - before.cost)
            )
    return state


def _reduce_branch[S: BranchState](state: S, event: events.RunEvent) -> S:
    match event:
        case events.TextDelta():
            return _grow(state, event, _STREAMING)
        case events.ThinkingDelta():
            return _grow(state, event, _THINKING)
        case events.ToolCallDelta() | events.ToolCallFinished() | events.ToolCallProgress():
            return _grow(state, event, state.activity)
        case events.ThinkingFinished() | events.CitationAdded():
            return _grow(state, event, state.activity)
        case events.ToolCallStarted(_, name):
            return _grow(state, event, Activity("arguments", name))
        case events.ProviderToolUpdated(call):
            return _grow(state, event, Activity("waiting") if call.result else Activity("tool", call.name))
        case events.ApprovalRequested():
            state = _grow(state, event, Activity("approval", event.name))
            return replace(state, approvals=(*_others(state, event.call_id), Approval(**asdict(event))))
        case events.ToolCallRunning(call_id) | events.ToolCallResult(call_id):
            return _after_answer(_grow(state, event, state.activity), call_id)
        case events.StructuredUpdated(value):
            return replace(state, data=value)

        case events.RunStarted(message=message):
            return _started(state, message)
        case events.RequestStarted(model):
            return replace(state, activity=Activity("connecting", model))
        case events.RequestRetrying(attempt, delay, error):
            detail = f"attempt {attempt + 1} · {error.message}"
            return replace(state, activity=Activity("retry", detail, delay))
        case events.MessageStarted():
            return replace(state, streaming=begun(event), activity=Activity("waiting", event.model))
        case events.MessageCompleted():
            if state.streaming is None:
                return state
            reply = grown(state.streaming, event)
            activity = _pending(reply.calls) or state.activity
            return _with_message(replace(state, streaming=None, activity=activity), reply)
        case events.CompactionProgress(piece, pieces):
            return replace(state, activity=Activity("compacting", f"{piece} of {pieces}"))
        case events.CompactionFinished(message) | events.MessageAdded(message):
            return _with_message(state, message)
        case events.Notice(text):
            return replace(state, notices=(*state.notices, text))
        case events.RunCompleted(reason, error):
            return _ended(state, Outcome(reason, error))
        case _:
            assert_never(event)


def _started[S: BranchState](state: S, prompt: Message | None) -> S:
    messages = (*state.messages, prompt) if prompt else state.messages
    return replace(state, messages=messages, activity=Activity("starting"), outcome=None, notices=())


def _ended[S: BranchState](state: S, outcome: Outcome) -> S:
    return replace(state, streaming=None, activity=None, approvals=(), outcome=outcome)


def _with_message[S: BranchState](state: S, message: Message) -> S:
    return replace(state, messages=(*state.messages, message), cost=state.cost + cost_of(message))


def _grow[S: BranchState](state: S, event: MessageEvent, activity: Activity | None) -> S:
    """Changes the newest message. Its calls go on changing after it is complete, but its words do not."""
    if state.streaming:
        return replace(state, streaming=grown(state.streaming, event), activity=activity)
    if state.messages and state.messages[-1].calls:
        messages = (*state.messages[:-1], grown(state.messages[-1], event))
        return replace(state, messages=messages, activity=activity)
    return state


def _others(state: BranchState, call_id: str) -> tuple[Approval, ...]:
    return tuple(approval for approval in state.approvals if approval.call_id != call_id)


def _after_answer[S: BranchState](state: S, call_id: str) -> S:
    approvals = _others(state, call_id)
    if approvals or state.streaming:
        return replace(state, approvals=approvals)
    calls = state.messages[-1].calls if state.messages else ()
    running = ", ".join(call.name for call in calls if call.phase == "running" and not call.result)
    pending = None if running else _pending(calls)
    return replace(state, approvals=(), activity=pending or Activity("tool", running))


def _pending(calls: tuple[ToolCall, ...]) -> Activity | None:
    """A call that has arrived whole may wait long to start, as behind another column's approval."""
    return next((Activity("pending", one.name) for one in calls if not (one.result or one.by_provider)), None)
